"""The end of a batch: storing the answers of the last stage."""

from collections.abc import Sequence

from onomast.records import Answer
from onomast_workers.store.answers import as_row
from onomast_workers.store.claims import Claim, commit_answers
from onomast_workers.store.indexing import batch_part
from onomast_workers.tasks.runner import TaskRunner


def store_answers(
    runner: TaskRunner, claim: Claim, answers: Sequence[Answer], numbers: dict[str, int], seconds: float
) -> None:
    """`numbers` are those of the batch's documents, by id. `seconds` is what all its stages took."""
    rows = [as_row(claim.job, numbers[answer.doc_id], answer) for answer in answers]
    part = batch_part(claim.job, numbers, answers)
    runner.check_kb(claim.job)
    runner.retrying(commit_answers, runner.store, claim, rows, list(numbers.values()), part, seconds)
