"""Figures about the whole store. None of them reads the answers, so they cost the same at any size."""

from collections import defaultdict
from typing import Literal, NamedTuple

from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, case, exists, func, select

from onomast_workers import queues
from onomast_workers.store.endpoints import paused_until
from onomast_workers.store.records import Job
from onomast_workers.store.schema import (
    SLOT_SECONDS,
    batches,
    counters,
    jobs,
    lookup_endpoints,
    lookup_requests,
    lookups,
    stage_slots,
)

Breaker = Literal["closed", "open", "half_open"]
JOB_STATES = ("running", "paused", "cancelled", "failed", "deleting", "done")

_LISTED = jobs.c.state != "deleted"
_WORKING = (jobs.c.state == "active") & jobs.c.phase.in_(("rank", "settle", "relink", "cluster"))


class Load(NamedTuple):
    """Some of a job's work: batches, or for the lookups queue, names."""

    job: Job
    queue: str
    state: str
    """Waiting (not yet sent), queued or running."""
    size: int


class Times(NamedTuple):
    tasks: int
    wait_seconds: float
    service_seconds: float


class EndpointState(Struct, frozen=True):
    url: str
    breaker: Breaker
    paused_seconds: float
    failures: int
    error: str | None


def loads(connection: Connection, at: float) -> list[Load]:
    unfinished = jobs.c.phase.in_(("rank", "settle", "relink", "cluster"))
    by_key = {row.key: Job.of(row) for row in connection.execute(select(jobs).where(unfinished))}
    place = (batches.c.job, batches.c.stage, batches.c.state)
    found = [
        Load(by_key[key], stage, state, size)
        for key, stage, state, size in connection.execute(select(*place, func.count()).group_by(*place))
        if key in by_key and (state != "waiting" or by_key[key].state == "active")
    ]
    for job in by_key.values():
        if job.contact and job.state == "active":
            pending = select(func.count()).where(lookups.c.job == job.key, lookups.c.state == "pending")
            under_way = select(lookup_requests.c.name).where(
                lookup_requests.c.endpoint == job.lookup_url, lookup_requests.c.until > at
            )
            names = connection.scalars(under_way).all()
            running = connection.execute(pending.where(lookups.c.name.in_(names))).scalar_one()
            queued = connection.execute(pending).scalar_one() - running
            found += [Load(job, "lookups", "running", running), Load(job, "lookups", "queued", queued)]
    return [load for load in found if load.size > 0]


def latest_times(connection: Connection, at: float) -> dict[str, Times]:
    """Sums over each queue's latest minute of work, if it had any in the last day."""
    slot = stage_slots.c.slot
    times = {}
    for queue in queues.QUEUES:
        its = stage_slots.c.stage == queue
        last = connection.scalar(
            select(slot).where(its, slot > int(at) - 86_400).order_by(slot.desc()).limit(1)
        )
        if last is not None:
            sums = select(*(func.sum(stage_slots.c[name]) for name in Times._fields))
            tasks, *seconds = connection.execute(sums.where(its, slot > last - 60)).one()
            times[queue] = Times(int(tasks), *seconds)
    return times


def answered_since(connection: Connection, start: int, step: int = SLOT_SECONDS) -> dict[int, int]:
    """Answers in each step of seconds that has any, by its number from `start`."""
    steps = (
        select(((stage_slots.c.slot - start) // step).label("step"), stage_slots.c.queries)
        .where(stage_slots.c.slot >= start, stage_slots.c.stage == queues.LINK_STAGES[-1])
        .subquery()
    )
    query = select(steps.c.step, func.sum(steps.c.queries)).group_by(steps.c.step)
    return {int(number): int(size) for number, size in connection.execute(query)}


def totals(connection: Connection) -> dict[str, dict[str, float]]:
    """The durable counters, by name and label. One that has counted nothing reads 0."""
    found: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for name, label, value in connection.execute(select(counters)):
        found[name][label] = value
    return found


def jobs_by_state(connection: Connection) -> dict[str, int]:
    counts = dict.fromkeys(JOB_STATES, 0)
    for state, phase, size in connection.execute(
        select(jobs.c.state, jobs.c.phase, func.count()).where(_LISTED).group_by(jobs.c.state, jobs.c.phase)
    ):
        counts[state if state != "active" else "done" if phase == "done" else "running"] += size
    return counts


def longest_idle(connection: Connection, at: float) -> float:
    """Seconds since a running job last finished work. The wait for lookups that it was given is not idle."""
    since = jobs.c.progress_at + case((jobs.c.phase == "settle", jobs.c.lookup_wait), else_=0)
    earliest = connection.scalar(select(func.min(since)).where(_WORKING))
    return 0.0 if earliest is None else max(at - float(earliest), 0.0)


def dead_letter_count(connection: Connection) -> int:
    return int(connection.scalar(select(func.sum(jobs.c.dead_letters))) or 0)


def newest_jobs(connection: Connection, limit: int, before: int | None = None) -> list[Job]:
    return _newest(connection, limit, *([] if before is None else [jobs.c.key < before]))


def troubled_jobs(connection: Connection, limit: int) -> tuple[list[Job], int]:
    """The newest of those that failed, lost some input or have unsettled lookups, and how many there are."""
    unsettled = select(lookups.c.job).where(
        lookups.c.job == jobs.c.key, lookups.c.state.in_(("failed", "unasked"))
    )
    # A scalar subquery, which PostgreSQL cannot turn into a scan of every job's names as it can an EXISTS.
    has_unsettled = jobs.c.contact.is_not(None) & unsettled.limit(1).scalar_subquery().is_not(None)
    troubled = (jobs.c.state != "deleting") & (
        (jobs.c.state == "failed") | (jobs.c.dead_letters > 0) | (jobs.c.rejected > 0) | has_unsettled
    )
    total = connection.execute(select(func.count()).select_from(jobs).where(troubled)).scalar_one()
    return _newest(connection, limit, troubled), total


def endpoints(connection: Connection, at: float) -> list[EndpointState]:
    """Those that some job in the store names."""
    named = exists().where(jobs.c.lookup_url == lookup_endpoints.c.endpoint, jobs.c.contact.is_not(None))
    found = []
    for row in connection.execute(select(lookup_endpoints).where(named).order_by("endpoint")).all():
        pause = max(paused_until(connection, row.endpoint) - at, 0.0)
        breaker: Breaker = "closed" if row.opened_at is None else "open" if pause else "half_open"
        found.append(EndpointState(row.endpoint, breaker, pause, row.failures, row.error))
    return found


def _newest(connection: Connection, limit: int, *conditions: ColumnElement[bool]) -> list[Job]:
    query = select(jobs).where(_LISTED, *conditions).order_by(jobs.c.key.desc()).limit(limit)
    return [Job.of(row) for row in connection.execute(query)]
