"""The end of a batch: storing the answers of the last stage."""

from collections.abc import Sequence

from onomast.corrections.applying import Corrector
from onomast.records import Answer
from onomast_workers.store.answers.rows import as_row
from onomast_workers.store.corrections import Original
from onomast_workers.store.documents import load_batch
from onomast_workers.store.indexing import batch_part
from onomast_workers.store.queue.claims import Claim, Stale, commit_answers
from onomast_workers.tasks.runner import TaskRunner


def store_answers(
    runner: TaskRunner,
    claim: Claim,
    answers: Sequence[Answer],
    numbers: dict[str, int],
    seconds: float,
    corrector: Corrector | None,
) -> None:
    """`numbers` are those of the batch's documents, by id. `seconds` is what all its stages took.

    With a corrector, no `min_confidence` has cut the answers yet.
    """
    originals = []
    if corrector:
        items = [item for _, item in runner.retrying(load_batch, runner.store, claim.ticket.batch)]
        if len(items) != claim.documents:
            raise Stale
        with runner.linking(claim):
            answers, outcomes = corrector.correct(items, answers)
        originals = [Original.of(numbers[each.doc_id], each) for each in outcomes]
    rows = [as_row(claim.job, numbers[answer.doc_id], answer) for answer in answers]
    part = batch_part(claim.job, numbers, answers)
    runner.check_kb(claim.job)
    runner.retrying(
        commit_answers, runner.store, claim, rows, list(numbers.values()), part, seconds, originals
    )
