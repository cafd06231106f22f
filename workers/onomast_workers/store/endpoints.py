"""What all workers know of each wiki's API: its rate limit, its circuit breaker, and the requests under way.

Locks are taken in the order job, endpoint, counters.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from sqlalchemy import Connection, delete, insert, select, update

from onomast.wikimedia import is_wikimedia
from onomast_workers.store.counters import count
from onomast_workers.store.schema import lookup_endpoints, lookup_requests
from onomast_workers.store.sql import upsert

_SENT = "lookups_sent"


class Limits(NamedTuple):
    """A row of `schema.lookup_endpoints`."""

    tokens: float
    refilled_at: float
    paused_until: float
    failures: int
    opened_at: float | None
    error: str | None


class Request(NamedTuple):
    endpoint: str
    name: str
    until: float
    """After this it no longer counts as under way, as its worker must have died."""


_LIMITS = select(*(lookup_endpoints.c[name] for name in Limits._fields))


def limits_of(connection: Connection, endpoint: str) -> Limits | None:
    row = connection.execute(_LIMITS.filter_by(endpoint=endpoint)).first()
    return None if row is None else Limits(*row)


def site_of(endpoint: str) -> str:
    """The row that holds its rate limit and the pauses that it asked for. Its own row holds its breaker.

    Wikimedia counts a client's requests to all its wikis together.
    """
    return "wikimedia" if is_wikimedia(endpoint) else urlsplit(endpoint).netloc


def paused_until(connection: Connection, endpoint: str) -> float:
    rows = (limits_of(connection, each) for each in (endpoint, site_of(endpoint)))
    return max((row.paused_until for row in rows if row), default=0.0)


def lock_limits(connection: Connection, endpoint: str) -> Limits:
    connection.execute(
        upsert(connection, lookup_endpoints).values(endpoint=endpoint).on_conflict_do_nothing()
    )
    return Limits(*connection.execute(_LIMITS.filter_by(endpoint=endpoint).with_for_update()).one())


def change_limits(connection: Connection, endpoint: str, **values: Any) -> None:
    connection.execute(update(lookup_endpoints).filter_by(endpoint=endpoint).values(values))


def requests_under_way(connection: Connection, at: float) -> list[Request]:
    """To every endpoint."""
    query = select(*(lookup_requests.c[name] for name in Request._fields))
    return [Request(*row) for row in connection.execute(query.where(lookup_requests.c.until > at))]


def begin_request(connection: Connection, request: Request, at: float) -> None:
    """Last in its transaction. It is counted before it is sent, so that no crash can hide it."""
    expired = (lookup_requests.c.endpoint == request.endpoint) & (lookup_requests.c.until <= at)
    connection.execute(delete(lookup_requests).where(expired))
    connection.execute(insert(lookup_requests).values(request._asdict()))
    count(connection, {(_SENT, ""): 1})


def end_request(connection: Connection, request: Request) -> None:
    connection.execute(delete(lookup_requests).filter_by(**request._asdict()))


def requests_sent(totals: Mapping[str, Mapping[str, float]]) -> int:
    """Requests that ever left for any wiki, from `reports.totals`. Deleting jobs does not lower it."""
    # A store that 0.1.0 used has counted only the requests that ended.
    return int(max(totals[_SENT][""], sum(totals["lookups"].values())))
