"""The end of a batch: storing the answers of the last stage."""

from collections import defaultdict
from collections.abc import Sequence

from onomast.corrections.corrector import Corrector
from onomast.records import Answer
from onomast_workers.corrections.rules import file_rules
from onomast_workers.store.answers.rows import as_row, as_rows
from onomast_workers.store.corrections import counted
from onomast_workers.store.documents import load_batch
from onomast_workers.store.queue.claims import Claim, Stale, commit_answers
from onomast_workers.store.records import Job
from onomast_workers.tasks.runner import TaskRunner


def store_answers(
    runner: TaskRunner, claim: Claim, ranked: Sequence[Answer], numbers: dict[str, int], seconds: float
) -> None:
    """`numbers` are those of the batch's documents, by id. `seconds` is what all its stages took."""
    job, uses = claim.job, {}
    corrector = runner.retrying(_corrector, runner, job)
    if corrector.rows or job.settings.min_confidence or job.settings.only_own:
        if len(items := runner.retrying(load_batch, runner.store, claim.ticket.batch)) != claim.documents:
            raise Stale
        rows, by_document = [], defaultdict(list)
        for answer in sorted(ranked, key=lambda answer: answer.position):
            by_document[answer.doc_id].append(answer)
        with runner.linking(claim):
            for number, item in items:
                outcome = corrector.correct(item, by_document[item.document.id])
                rows += as_rows(job, number, outcome.ranked, outcome.shown)
                uses[number] = counted(outcome.uses)
    else:
        rows = [as_row(job, numbers[answer.doc_id], answer) for answer in ranked]
    runner.check_kb(job)
    runner.retrying(commit_answers, runner.store, claim, rows, list(numbers.values()), seconds, uses)


def _corrector(runner: TaskRunner, job: Job) -> Corrector:
    with runner.store.read() as connection:
        return file_rules(connection, job, runner.pipeline(job)).corrector
