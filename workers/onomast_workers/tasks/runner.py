"""What a worker does around each task: the claim, the deadline, retries during outages, and blame."""

import os
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NamedTuple, ParamSpec, TypeVar

import structlog

from onomast.errors import InputError, TooManyNames
from onomast.kb.base import KnowledgeBase
from onomast.linking.pipeline import Pipeline
from onomast.wire import encode
from onomast_workers.brokers.base import Broker
from onomast_workers.outages import EXIT_DAMAGED, EXIT_DISK_FULL, Damaged, DiskFull, Outage
from onomast_workers.queues import LINK_STAGES, Ticket, is_embedded
from onomast_workers.store.database import Store
from onomast_workers.store.queue import claims
from onomast_workers.store.queue.blame import Blame, blame_sending, fail_job
from onomast_workers.store.queue.claims import Claim, Stale
from onomast_workers.store.queue.processes import Process, live_processes
from onomast_workers.store.records import Job, UnknownJob, load_model
from onomast_workers.tasks.deadlines import deadline
from onomast_workers.timing import Every, Timing

log = structlog.get_logger()

_P = ParamSpec("_P")
_T = TypeVar("_T")
_PIPELINES_KEPT = 3
_LARGEST_MESSAGE = 64_000_000
_MOST_SENDINGS_BY_BROKER = 2


class NextTask(NamedTuple):
    queue: str
    output: Any
    """Of the stage that has just run."""
    notes: tuple[Any, ...]
    """The rest of the next task's payload, in plain values."""


Task = Callable[..., NextTask | None]
"""It takes the runner, its claim and the message's payload."""


class JobFailure(Exception):
    """The job as a whole cannot be run."""


class TaskRunner:
    """One for each worker process."""

    def __init__(
        self,
        owner: str,
        store: Store,
        broker: Broker,
        kbs: Mapping[str, KnowledgeBase],
        timing: Timing,
        *,
        queues: Collection[str] = (),
        cores: int = 1,
    ) -> None:
        """`queues` are those that this worker serves, and `cores` is how many processes a task may use."""
        self.store = store
        self.timing = timing
        self.cores = cores
        self._owner = owner
        self._broker = broker
        self._kbs = kbs
        self._queues = queues
        self._pipelines: dict[Any, Pipeline] = {}
        self._peers: list[Process] = []
        self._peer_check = Every(timing.heartbeat)

    def run(self, task: Task, queue: str, ticket: Ticket, *payload: Any) -> None:
        """Run a message's task, and then the batch's next stages until one is better sent to its queue."""
        bound = log.bind(batch=ticket.batch, epoch=ticket.epoch)
        try:
            claim: Claim | None = self._claim(ticket, queue)
            while claim:
                queue, started = claim.stage, time.monotonic()
                bound = bound.bind(job=claim.job.id, documents=claim.documents)
                following = task(self, claim, *payload)
                done = bound.bind(stage=queue, seconds=round(time.monotonic() - started, 3))
                if queue == LINK_STAGES[-1]:
                    done.info("batch.ranked")
                else:
                    done.debug("task.done")
                if following is None:
                    break
                claim, payload = self._hand_on(claim, following), (following.output, *following.notes)
        except (Stale, UnknownJob):
            bound.debug("message.stale", stage=queue)
        except JobFailure as error:
            self.retrying(fail_job, self.store, ticket.job, str(error))
            bound.error("job.failed", stage=queue, error=str(error))
        except TooManyNames as error:
            outcome = self.retrying(blame_sending, self.store, ticket, queue, str(error), Blame.REFUSAL)
            bound.info("batch.failed", stage=queue, error=str(error), outcome=outcome)
        except Exception as error:
            said = f"{type(error).__name__} in {queue}: {error}".encode(errors="replace").decode()
            outcome = self.retrying(blame_sending, self.store, ticket, queue, said)
            final = outcome in ("dead", "job failed")
            bound.warning("batch.failed", stage=queue, error=said, outcome=outcome, exc_info=final)

    @contextmanager
    def linking(self, claim: Claim) -> Iterator[Pipeline]:
        """The job's pipeline, under the batch's deadline."""
        pipeline = self.pipeline(claim.job)
        with self.deadline(queries=claim.queries, characters=claim.characters):
            yield pipeline

    def deadline(self, *, queries: int, characters: int = 0) -> AbstractContextManager[None]:
        return deadline(self.timing.deadline_for(queries=queries, characters=characters))

    def retrying(self, call: Callable[_P, _T], *args: _P.args, **kwargs: _P.kwargs) -> _T:
        """Outlast an outage of the store. The supervisor keeps the lease meanwhile, if it can."""
        pause = 0.1
        while True:
            try:
                return call(*args, **kwargs)
            except Outage as error:
                self._report(error, "store.unavailable")
            time.sleep(pause)
            pause = min(pause * 2, self.timing.heartbeat)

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

    def _claim(self, ticket: Ticket, queue: str) -> Claim:
        return self.retrying(claims.claim, self.store, ticket, queue, self._owner, self.timing.lease)

    def _hand_on(self, claim: Claim, following: NextTask) -> Claim | None:
        """Send the batch to its next queue. Or keep it, and return the claim for that stage.

        A batch that the broker refuses, or has lost twice, is kept whichever queues this worker serves.
        Sending it again would meet the same fate for ever.
        """
        ticket, queue = claim.ticket, following.queue
        keeps = ticket.epoch > _MOST_SENDINGS_BY_BROKER or not self._is_worth_sending(claim, queue)
        if keeps or len(content := encode(following.output)) > _LARGEST_MESSAGE:
            return self.retrying(claims.carry_on, self.store, claim, queue)
        # The next stage may run on another host, whose copy of the KB is whole. The last stage checks ours.
        self.check_kb(claim.job)
        self.retrying(claims.pass_on, self.store, claim, queue)
        try:
            self._broker.send_batch(queue, claim.job.route, ticket, content, *following.notes)
        except Outage as error:
            self._report(error, "broker.unavailable")
            return self._claim(ticket, queue)
        return None

    def _is_worth_sending(self, claim: Claim, queue: str) -> bool:
        """A message costs kilobytes for each query. It is needed if this worker does not serve the queue,
        or if a worker that does would otherwise be left without work.
        """
        if queue not in self._queues:
            return True
        if self._peer_check.due():
            self._peers = self.retrying(live_processes, self.store)
        near = (each for each in self._peers if each.broker == self._broker.name)
        return any(
            queue in each.queues and LINK_STAGES[0] not in each.queues
            for each in near
            if claim.job.route in each.routes
        )

    def _report(self, error: Outage, event: str) -> None:
        if isinstance(error, Damaged):
            os._exit(EXIT_DAMAGED)
        if isinstance(error, DiskFull) and is_embedded(self._broker.name):
            # Someone is at the terminal, and should be told rather than kept waiting.
            os._exit(EXIT_DISK_FULL)
        log.warning(event, error=str(error))
