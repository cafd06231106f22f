"""When the wiki may be asked: one token bucket, concurrency limit and circuit breaker for all workers."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct

from onomast.wikimedia import UNKNOWN_CLIENT_RATE, is_reachable, is_wikimedia
from onomast_workers.lookups.policy import Policy
from onomast_workers.lookups.protocol import Endpoint, Reply
from onomast_workers.store import endpoints, lookups
from onomast_workers.store.counters import count_task
from onomast_workers.store.database import Store
from onomast_workers.store.endpoints import Request, site_of
from onomast_workers.store.records import UnknownJob, lock_job
from onomast_workers.store.sql import clock

_POLL_SECONDS = 0.1


class Permit(Struct, frozen=True):
    """Leave to send one request, now."""

    job: int
    request: Request
    attempt: int
    at: float
    waited: float


def acquire(
    store: Store, job: int, endpoint: Endpoint, policy: Policy, among: Sequence[str] | None = None
) -> Permit | float | None:
    """A permit for the job's most mentioned name, or the seconds to wait for one. None if no name is due."""
    url, host = endpoint.url, site_of(endpoint.url)
    with store.write() as connection:
        if lock_job(connection, job).state != "active":
            return None
        bucket, breaker = (endpoints.lock_limits(connection, each) for each in (host, url))
        at = clock(connection)
        if (pause := max(bucket.paused_until, breaker.paused_until) - at) > 0:
            return pause
        under_way = [
            each for each in endpoints.requests_under_way(connection, at) if site_of(each.endpoint) == host
        ]
        if len(under_way) >= (1 if breaker.opened_at else policy.concurrency):
            return _POLL_SECONDS
        interval = 60 / _rate(endpoint, policy)
        tokens = min(policy.concurrency, bucket.tokens + max(at - bucket.refilled_at, 0) / interval)
        if tokens < 1:
            return (1 - tokens) * interval
        due = lookups.next_due(connection, job, at, among=among, but=[each.name for each in under_way])
        if due is None:
            return None
        if lookups.take_cached(connection, job, url, [due.name]):
            return 0.0
        permit = Permit(job, Request(url, due.name, at + policy.lease), due.attempts + 1, at, at - due.due_at)
        endpoints.change_limits(connection, host, tokens=tokens - 1, refilled_at=at)
        lookups.change_pending(connection, job, due.name, attempts=permit.attempt)
        endpoints.begin_request(connection, permit.request, at)
        return permit


def release(store: Store, permit: Permit, reply: Reply, policy: Policy, seconds: float) -> None:
    """Record the reply, which took so many seconds, and what it means for later requests."""
    url, name, _ = permit.request
    host = site_of(url)
    with store.write() as connection:
        # A deleted job has no lookup left to change, but the endpoint's state still counts.
        with suppress(UnknownJob):
            lock_job(connection, permit.job)
        bucket, breaker = (endpoints.lock_limits(connection, each) for each in (host, url))
        at = clock(connection)
        endpoints.end_request(connection, permit.request)
        pause = max(reply.pause, policy.slow_pause if seconds > policy.slow_reply else 0)
        if reply.error is None:
            lookups.cache(connection, url, name, reply.suggestion)
            lookups.take_cached(connection, permit.job, url, [name])
            endpoints.change_limits(connection, url, failures=0, opened_at=None, error=None, paused_until=0)
        else:
            again = reply.outcome != "refused" and permit.attempt < policy.attempts
            state, due_at = "pending" if again else "failed", at + policy.delay(permit.attempt)
            lookups.change_pending(
                connection, permit.job, name, state=state, due_at=due_at, error=reply.error
            )
            endpoints.change_limits(connection, url, failures=breaker.failures + 1, error=reply.error)
            if breaker.failures + 1 >= policy.breaker_failures:
                opened = {"opened_at": breaker.opened_at or at, "paused_until": at + policy.breaker_pause}
                endpoints.change_limits(connection, url, **opened)
        endpoints.change_limits(connection, host, paused_until=max(bucket.paused_until, at + pause))
        outcome = {("lookups", str(reply.outcome)): 1}
        count_task(
            connection, "lookups", at=at, queries=0, wait=permit.waited, service=at - permit.at, also=outcome
        )


def _rate(endpoint: Endpoint, policy: Policy) -> float:
    """New jobs are refused such a contact, but a job that 0.1.0 stored may have one."""
    unknown = is_wikimedia(endpoint.url) and not is_reachable(endpoint.contact)
    return min(policy.rate, UNKNOWN_CLIENT_RATE) if unknown else policy.rate
