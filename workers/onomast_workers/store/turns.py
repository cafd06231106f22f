"""Whose turn it is to ask the wiki: one token bucket, concurrency limit and breaker for all workers.

Locks are taken in the order job, endpoint, counters.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from msgspec import Struct
from sqlalchemy import Connection, Row, delete, insert, select, update

from onomast_workers.lookups.policy import Policy
from onomast_workers.lookups.protocol import Reply
from onomast_workers.store.jobs import UnknownJob, lock_job
from onomast_workers.store.lookups import take_cached
from onomast_workers.store.schema import lookup_cache, lookup_endpoints, lookup_requests, lookups
from onomast_workers.store.sql import now, upsert
from onomast_workers.store.tallies import count_task

POLL_SECONDS = 0.1


class Turn(Struct, frozen=True):
    """Leave to send one request, now."""

    job: int
    endpoint: str
    name: str
    attempt: int
    at: float
    until: float
    waited: float


def take_turn(
    connection: Connection, job: int, endpoint: str, policy: Policy, among: Sequence[str] | None = None
) -> Turn | float | None:
    """A turn for the job's most mentioned name, or the seconds to wait for one. None if no name is due."""
    if lock_job(connection, job).state != "active":
        return None
    gate = _lock_endpoint(connection, endpoint)
    at = connection.execute(select(now())).scalar_one()
    if gate.paused_until > at:
        return float(gate.paused_until - at)
    here = lookup_requests.c.endpoint == endpoint
    connection.execute(delete(lookup_requests).where(here, lookup_requests.c.until <= at))
    under_way = connection.scalars(select(lookup_requests.c.name).where(here)).all()
    if len(under_way) >= (1 if gate.opened_at else policy.concurrency):
        return POLL_SECONDS
    tokens = min(policy.concurrency, gate.tokens + max(at - gate.refilled_at, 0) / policy.interval)
    if tokens < 1:
        return float((1 - tokens) * policy.interval)

    query = (
        select(lookups.c.name, lookups.c.attempts, lookups.c.due_at)
        .where(lookups.c.job == job, lookups.c.state == "pending", lookups.c.due_at <= at)
        .where(lookups.c.name.not_in(under_way))
        .order_by(lookups.c.mentions.desc(), lookups.c.name.desc())
    )
    if among is not None:
        query = query.where(lookups.c.name.in_(among))
    due = connection.execute(query.limit(1)).first()
    if due is None:
        return None
    if take_cached(connection, job, endpoint, [due.name]):
        return 0.0
    turn = Turn(job, endpoint, due.name, due.attempts + 1, at, at + policy.lease, at - due.due_at)
    connection.execute(insert(lookup_requests).values(endpoint=endpoint, name=turn.name, until=turn.until))
    _change_endpoint(connection, endpoint, tokens=tokens - 1, refilled_at=at)
    _change_pending(connection, turn, attempts=turn.attempt)
    return turn


def end_turn(connection: Connection, turn: Turn, reply: Reply, policy: Policy) -> None:
    # A deleted job has no lookup left to change, but the endpoint's state still counts.
    with suppress(UnknownJob):
        lock_job(connection, turn.job)
    gate = _lock_endpoint(connection, turn.endpoint)
    at = connection.execute(select(now())).scalar_one()
    connection.execute(
        delete(lookup_requests).filter_by(endpoint=turn.endpoint, name=turn.name, until=turn.until)
    )
    if reply.error is None:
        row = {"endpoint": turn.endpoint, "name": turn.name, "suggestion": reply.suggestion, "at": at}
        connection.execute(upsert(connection, lookup_cache).values(row).on_conflict_do_nothing())
        take_cached(connection, turn.job, turn.endpoint, [turn.name])
        _change_endpoint(connection, turn.endpoint, failures=0, opened_at=None, error=None)
    else:
        again = reply.outcome != "refused" and turn.attempt < policy.attempts
        due_at = at + policy.delay(turn.attempt)
        _change_pending(
            connection, turn, state="pending" if again else "failed", due_at=due_at, error=reply.error
        )
        opens = gate.failures + 1 >= policy.breaker_failures
        _change_endpoint(
            connection,
            turn.endpoint,
            failures=gate.failures + 1,
            opened_at=gate.opened_at or (at if opens else None),
            paused_until=max(gate.paused_until, at + reply.pause, at + opens * policy.breaker_pause),
            error=reply.error,
        )
    also = {("lookups", str(reply.outcome)): 1}
    count_task(connection, "lookups", at=at, queries=0, wait=turn.waited, service=at - turn.at, also=also)


def _lock_endpoint(connection: Connection, endpoint: str) -> Row[Any]:
    connection.execute(
        upsert(connection, lookup_endpoints).values(endpoint=endpoint).on_conflict_do_nothing()
    )
    return connection.execute(select(lookup_endpoints).filter_by(endpoint=endpoint).with_for_update()).one()


def _change_endpoint(connection: Connection, endpoint: str, **values: Any) -> None:
    connection.execute(update(lookup_endpoints).filter_by(endpoint=endpoint).values(values))


def _change_pending(connection: Connection, turn: Turn, **values: Any) -> None:
    connection.execute(
        update(lookups).filter_by(job=turn.job, name=turn.name, state="pending").values(values)
    )
