"""What a coordinator reads and writes to keep batches flowing."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, case, exists, select, tuple_, update

from onomast.versions import BEHAVIOUR
from onomast_workers import queues
from onomast_workers.queues import Ticket
from onomast_workers.store.counters import count
from onomast_workers.store.database import Store
from onomast_workers.store.records import Job, change_job, lock_job
from onomast_workers.store.schema import batches, jobs
from onomast_workers.store.sql import clock, keep_index_order, now


class SentBatch(NamedTuple):
    """A batch that is queued or running."""

    id: int
    job: int
    kind: str
    state: str
    stage: str
    epoch: int
    sent_at: float
    queued_at: float
    lease_until: float | None


class OpenJob(NamedTuple):
    job: Job
    waiting: bool
    """Some batch of it is yet to be sent."""


_OPEN = jobs.c.phase.in_(("rank", "settle", "relink", "cluster"))
_WAITING = exists().where(
    batches.c.job == jobs.c.key,
    batches.c.kind == case((jobs.c.phase == "cluster", "nil"), else_="link"),
    batches.c.state == "waiting",
)
_JOBS = (
    select(jobs, _WAITING.label("waiting"))
    .where(_OPEN, jobs.c.broker == bindparam("broker"), jobs.c.state.in_(("active", "paused")))
    .order_by(jobs.c.key)
)
_SENT = select(*(batches.c[name] for name in SentBatch._fields)).where(
    batches.c.state.in_(("queued", "running"))
)
_NEXT = (
    select(batches.c.id)
    .where(
        batches.c.job == bindparam("its_job"),
        batches.c.kind == bindparam("its_kind"),
        batches.c.state == "waiting",
    )
    .order_by(batches.c.id)
    .limit(bindparam("most"))
)
_SEND = (
    update(batches)
    .where(batches.c.id.in_(bindparam("chosen", expanding=True)))
    .values(state="queued", epoch=batches.c.epoch + 1, sent_at=now(), queued_at=now())
    .returning(batches.c.job, batches.c.id, batches.c.epoch, batches.c.sent_at)
)


def survey(store: Store, broker: str) -> tuple[list[OpenJob], list[SentBatch], float]:
    """A broker's unfinished jobs, their batches in flight, and the time."""
    with store.read() as connection:
        open_jobs = [
            OpenJob(Job.of(row), row.waiting) for row in connection.execute(_JOBS, {"broker": broker})
        ]
        if not open_jobs:
            return [], [], 0.0
        keys = {each.job.key for each in open_jobs}
        at = clock(connection)
        return open_jobs, [SentBatch(*row) for row in connection.execute(_SENT) if row.job in keys], at


def send(store: Store, job: Job, kind: str, most: int) -> list[Ticket]:
    """Mark the next waiting batches as queued, in a new epoch. The caller then publishes them."""
    with store.write() as connection:
        current = lock_job(connection, job.key)
        if current.state != "active" or current.broker != job.broker:
            return []
        keep_index_order(connection)
        chosen = connection.scalars(_NEXT, {"its_job": job.key, "its_kind": kind, "most": most}).all()
        if current.started_at is None:
            change_job(connection, job.key, started_at=now())
        tickets = [Ticket(*row) for row in connection.execute(_SEND, {"chosen": chosen})]
    return sorted(tickets, key=lambda ticket: ticket.batch)


def recall(connection: Connection, which: ColumnElement[bool], **values: Any) -> int:
    """Take batches out of flight. Their messages and claims are stale from now on, and they start afresh."""
    first_stage = case((batches.c.kind == "nil", "nil"), else_=queues.LINK_STAGES[0])
    statement = update(batches).where(which, batches.c.state != "waiting")
    reset = statement.values(state="waiting", stage=first_stage, owner=None, lease_until=None, **values)
    return connection.execute(reset).rowcount


def recall_unsent(store: Store, tickets: Sequence[Ticket]) -> None:
    """The broker did not take their messages."""
    sendings = tuple_(batches.c.id, batches.c.epoch).in_([(each.batch, each.epoch) for each in tickets])
    with store.write() as connection:
        recall(connection, sendings & (batches.c.state == "queued"))


def recall_lost(store: Store, batch: SentBatch) -> bool:
    unmoved = (
        (batches.c.epoch == batch.epoch) & (batches.c.stage == batch.stage) & (batches.c.state == "queued")
    )
    with store.write() as connection:
        recalled = recall(connection, (batches.c.id == batch.id) & unmoved)
        count(connection, {("resends", "lost"): recalled})
    return bool(recalled)


def move_job(store: Store, job: Job, broker: str) -> bool:
    """Hand a job to another broker, unless someone else just did. What was in flight is sent again."""
    with store.write() as connection:
        current = lock_job(connection, job.key)
        if current.broker != job.broker:
            return False
        if not current.done:
            recall(connection, batches.c.job == job.key)
            change_job(connection, job.key, broker=broker, phase_at=now(), progress_at=now())
        return True


def jobs_elsewhere(store: Store, broker: str) -> list[Job]:
    """Active jobs that this broker does not drive, the oldest first."""
    query = select(jobs).where(_OPEN, jobs.c.state == "active", jobs.c.broker != broker).order_by(jobs.c.key)
    with store.read() as connection:
        return [Job.of(row) for row in connection.execute(query)]


def wanted_fingerprints(store: Store) -> set[str]:
    """The KB revisions that running jobs started with."""
    current = jobs.c.code_version.endswith(f"+{BEHAVIOUR}")
    query = select(jobs.c.kb_fingerprint).distinct().where(_OPEN, jobs.c.state == "active", current)
    with store.read() as connection:
        return set(connection.scalars(query))
