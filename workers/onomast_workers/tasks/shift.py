"""What a worker does around each task: the claim, the deadline, patience with the store, and blame."""

import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import Any, ParamSpec, TypeVar

import structlog

from onomast.errors import InputError
from onomast.kb.base import KnowledgeBase
from onomast.linking.pipeline import Pipeline
from onomast_workers.brokers.base import Broker
from onomast_workers.outages import DiskFull, Outage
from onomast_workers.processes.children import EXIT_DISK_FULL
from onomast_workers.queues import LINK_STAGES, Ticket, is_embedded
from onomast_workers.store import claims
from onomast_workers.store.blame import Blame, blame_sending, fail_job
from onomast_workers.store.claims import Claim, Stale
from onomast_workers.store.database import Store
from onomast_workers.store.jobs import Job, UnknownJob, load_model
from onomast_workers.tasks.deadlines import deadline
from onomast_workers.timing import Timing

log = structlog.get_logger()

_P = ParamSpec("_P")
_T = TypeVar("_T")
_PIPELINES_KEPT = 3


class Unfit(Exception):
    """The job as a whole cannot be run."""


class Shift:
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

    def run(self, stage: str, ticket: Ticket, task: Callable[..., None], *payload: Any) -> None:
        bound = log.bind(batch=ticket.batch, epoch=ticket.epoch, stage=stage)
        try:
            claim = self.patiently(claims.claim, self.store, ticket, stage, self._owner, self._timing.lease)
            bound = bound.bind(job=claim.job.id)
            started = time.monotonic()
            try:
                task(self, claim, *payload)
            except Unfit as error:
                self.patiently(fail_job, self.store, ticket.job, str(error))
                bound.error("job.failed", error=str(error))
            except (Stale, UnknownJob):
                raise
            except Exception as error:
                said = f"{type(error).__name__} in {stage}: {error}".encode(errors="replace").decode()
                outcome = self.patiently(
                    blame_sending, self.store, ticket.batch, ticket.epoch, Blame.FAILURE, said
                )
                bound.warning(
                    "batch.failed", error=said, outcome=outcome, exc_info=outcome in ("dead", "job failed")
                )
            else:
                say = bound.info if stage == "ranking" else bound.debug
                event = "batch.ranked" if stage == "ranking" else "task.done"
                say(event, documents=claim.documents, seconds=round(time.monotonic() - started, 3))
        except (Stale, UnknownJob):
            bound.debug("message.stale")

    @contextmanager
    def linking(self, claim: Claim) -> Iterator[Pipeline]:
        """The job's pipeline, under the batch's deadline."""
        pipeline = self._pipeline(claim.job)
        with self.deadline(queries=claim.queries, characters=claim.characters):
            yield pipeline

    def deadline(self, *, queries: int, characters: int = 0) -> AbstractContextManager[None]:
        return deadline(self._timing.deadline_for(queries=queries, characters=characters))

    def patiently(self, call: Callable[_P, _T], *args: _P.args, **kwargs: _P.kwargs) -> _T:
        """Outlast an outage of the store. The supervisor keeps the lease meanwhile, if it can."""
        pause = 0.1
        while True:
            try:
                return call(*args, **kwargs)
            except Outage as error:
                self._note(error, "store.unavailable")
            time.sleep(pause)
            pause = min(pause * 2, self._timing.heartbeat)

    def pass_on(self, claim: Claim, payload: bytes, documents: Any) -> None:
        """Queue the stage's output, with the numbers of the batch's documents by their ids."""
        stage = LINK_STAGES[LINK_STAGES.index(claim.stage) + 1]
        self.patiently(claims.pass_on, self.store, claim, stage, claim.queries)
        try:
            self._broker.send_batch(stage, claim.job.route, claim.ticket, payload, documents)
        except Outage as error:
            # The coordinator will find the message missing.
            self._note(error, "broker.unavailable")

    def _note(self, error: Outage, event: str) -> None:
        if isinstance(error, DiskFull) and is_embedded(self._broker.name):
            # Someone is at the terminal, and should be told rather than kept waiting.
            os._exit(EXIT_DISK_FULL)
        log.warning(event, error=str(error))

    def _pipeline(self, job: Job) -> Pipeline:
        key = (job.kb_fingerprint, job.settings, job.model)
        if (pipeline := self._pipelines.pop(key, None)) is None:
            model = self.patiently(load_model, self.store, job)
            try:
                pipeline = Pipeline(self._kbs[job.kb_fingerprint], job.settings, model)
            except InputError as error:
                raise Unfit(str(error)) from None
        self._pipelines[key] = pipeline
        if len(self._pipelines) > _PIPELINES_KEPT:
            del self._pipelines[next(iter(self._pipelines))]
        return pipeline
