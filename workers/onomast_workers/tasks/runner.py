"""What a worker does around each task: the claim, the deadline, retries during outages, and blame."""

import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NamedTuple, ParamSpec, TypeVar

import structlog

from onomast.errors import InputError
from onomast.kb.base import KnowledgeBase
from onomast.linking.pipeline import Pipeline
from onomast_workers.brokers.base import Broker
from onomast_workers.outages import EXIT_DAMAGED, EXIT_DISK_FULL, Damaged, DiskFull, Outage
from onomast_workers.queues import LINK_STAGES, Ticket, is_embedded
from onomast_workers.store import claims
from onomast_workers.store.blame import blame_sending, fail_job
from onomast_workers.store.claims import Claim, Stale
from onomast_workers.store.database import Store
from onomast_workers.store.jobs import Job, UnknownJob, load_model
from onomast_workers.tasks.deadlines import deadline
from onomast_workers.timing import Timing

log = structlog.get_logger()

_P = ParamSpec("_P")
_T = TypeVar("_T")
_PIPELINES_KEPT = 3
_LARGEST_MESSAGE = 64_000_000
_MOST_SENDINGS_BY_BROKER = 2


class NextTask(NamedTuple):
    """The store has the batch queued for it already."""

    queue: str
    route: str
    payload: tuple[bytes, dict[str, int], float]


Task = Callable[..., NextTask | None]
"""It takes the runner, its claim and the message's payload."""


class JobFailure(Exception):
    """The job as a whole cannot be run."""


class TaskRunner:
    """One for each worker process."""

    def __init__(
        self, owner: str, store: Store, broker: Broker, kbs: Mapping[str, KnowledgeBase], timing: Timing
    ) -> None:
        self.store = store
        self._owner = owner
        self._broker = broker
        self._kbs = kbs
        self._timing = timing
        self._pipelines: dict[Any, Pipeline] = {}

    def run(self, task: Task, queue: str, ticket: Ticket, *payload: Any) -> None:
        """Run a message's task, and queue the next stage.

        Where the broker will not carry the batch, or has lost it twice, the remaining stages run here.
        Sending it again would meet the same fate for ever.
        """
        by_broker = ticket.epoch <= _MOST_SENDINGS_BY_BROKER
        while following := self._run_one(task, queue, ticket, payload):
            if by_broker and self._publish(following, ticket):
                return
            by_broker, queue, payload = False, following.queue, following.payload

    @contextmanager
    def linking(self, claim: Claim) -> Iterator[Pipeline]:
        """The job's pipeline, under the batch's deadline."""
        pipeline = self.pipeline(claim.job)
        with self.deadline(queries=claim.queries, characters=claim.characters):
            yield pipeline

    def deadline(self, *, queries: int, characters: int = 0) -> AbstractContextManager[None]:
        return deadline(self._timing.deadline_for(queries=queries, characters=characters))

    def retrying(self, call: Callable[_P, _T], *args: _P.args, **kwargs: _P.kwargs) -> _T:
        """Outlast an outage of the store. The supervisor keeps the lease meanwhile, if it can."""
        pause = 0.1
        while True:
            try:
                return call(*args, **kwargs)
            except Outage as error:
                self._report(error, "store.unavailable")
            time.sleep(pause)
            pause = min(pause * 2, self._timing.heartbeat)

    def pipeline(self, job: Job) -> Pipeline:
        key = (job.kb_fingerprint, job.settings, job.model)
        if (pipeline := self._pipelines.pop(key, None)) is None:
            model = self.retrying(load_model, self.store, job)
            try:
                pipeline = Pipeline(self._kbs[job.kb_fingerprint], job.settings, model)
            except InputError as error:
                raise JobFailure(str(error)) from None
        self._pipelines[key] = pipeline
        if len(self._pipelines) > _PIPELINES_KEPT:
            del self._pipelines[next(iter(self._pipelines))]
        return pipeline

    def check_kb(self, job: Job) -> None:
        """A file that is overwritten while it is mapped would give wrong answers under a good fingerprint."""
        try:
            self._kbs[job.kb_fingerprint].check_unchanged()
        except InputError as error:
            raise JobFailure(str(error)) from None

    def _run_one(self, task: Task, queue: str, ticket: Ticket, payload: tuple[Any, ...]) -> NextTask | None:
        bound = log.bind(batch=ticket.batch, epoch=ticket.epoch, stage=queue)
        started = time.monotonic()
        try:
            claim = self.retrying(claims.claim, self.store, ticket, queue, self._owner, self._timing.lease)
            bound = bound.bind(job=claim.job.id)
            following = task(self, claim, *payload)
        except (Stale, UnknownJob):
            bound.debug("message.stale")
        except JobFailure as error:
            self.retrying(fail_job, self.store, ticket.job, str(error))
            bound.error("job.failed", error=str(error))
        except Exception as error:
            said = f"{type(error).__name__} in {queue}: {error}".encode(errors="replace").decode()
            outcome = self.retrying(blame_sending, self.store, ticket, queue, said)
            final = outcome in ("dead", "job failed")
            bound.warning("batch.failed", error=said, outcome=outcome, exc_info=final)
        else:
            bound = bound.bind(documents=claim.documents, seconds=round(time.monotonic() - started, 3))
            if queue == LINK_STAGES[-1]:
                bound.info("batch.ranked")
            else:
                bound.debug("task.done")
            return following
        return None

    def _publish(self, following: NextTask, ticket: Ticket) -> bool:
        if len(following.payload[0]) > _LARGEST_MESSAGE:
            return False
        try:
            self._broker.send_batch(following.queue, following.route, ticket, *following.payload)
        except Outage as error:
            self._report(error, "broker.unavailable")
            return False
        return True

    def _report(self, error: Outage, event: str) -> None:
        if isinstance(error, Damaged):
            os._exit(EXIT_DAMAGED)
        if isinstance(error, DiskFull) and is_embedded(self._broker.name):
            # Someone is at the terminal, and should be told rather than kept waiting.
            os._exit(EXIT_DISK_FULL)
        log.warning(event, error=str(error))
