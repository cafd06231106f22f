"""The task of every stage that the pipeline lists."""

from typing import Any

from onomast.linking.pipeline import STAGES, Expanded
from onomast.wire import decode
from onomast_workers.lookups import asking
from onomast_workers.queues import LINK_STAGES
from onomast_workers.store.documents import load_batch
from onomast_workers.store.queue.claims import Claim
from onomast_workers.tasks.answers import store_answers
from onomast_workers.tasks.lookups import endpoint_of
from onomast_workers.tasks.runner import NextTask, TaskRunner
from onomast_workers.timing import work_clock


def run(
    runner: TaskRunner,
    claim: Claim,
    batch: Any = None,
    numbers: dict[str, int] | None = None,
    seconds: float = 0.0,
) -> NextTask | None:
    """The first stage reads its documents from the store. The others get three things from the one before:
    its output, the numbers of the batch's documents by id, and the seconds of work so far. The output is
    bytes if it has come through the broker.
    """
    pipeline = runner.pipeline(claim.job)
    began = work_clock()
    index = LINK_STAGES.index(claim.stage)
    stage = STAGES[index]
    if numbers is None:
        numbered = runner.retrying(load_batch, runner.store, claim.ticket.batch)
        if len(numbered) != claim.documents:
            # It was split after this claim expired, and then the blame falls on nobody.
            raise LookupError(f"The batch has {len(numbered)} of its {claim.documents} documents.")
        numbers = {item.document.id: number for number, item in numbered}
        batch = [item for _, item in numbered]
    elif isinstance(batch, bytes):
        batch = decode(batch, STAGES[index - 1].output)
    suggestions = _suggestions(runner, claim, batch) if stage.uses_suggestions else {}
    with runner.linking(claim):
        output = stage.run(pipeline, batch, suggestions)
    seconds += work_clock() - began
    if stage is STAGES[-1]:
        store_answers(runner, claim, output, numbers, seconds)
        return None
    return NextTask(LINK_STAGES[index + 1], output, (numbers, seconds))


def _suggestions(runner: TaskRunner, claim: Claim, expanded: Expanded) -> dict[str, str]:
    """What the web has suggested so far for the names that the dictionary lacks."""
    job = claim.job
    with runner.linking(claim) as pipeline:
        misses = pipeline.misses(expanded)
    return runner.retrying(
        asking.suggestions, runner.store, job.key, endpoint_of(job), misses, ask=job.phase != "relink"
    )
