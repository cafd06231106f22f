"""A job's web lookups: the names to ask for, their replies, and the documents that they bear on.

Every write here is made under the lock on the job's row.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from msgspec import Struct
from sqlalchemy import Connection, bindparam, case, delete, exists, func, select, update

from onomast.records import Miss
from onomast_workers.store.endpoints import change_limits, limits_of
from onomast_workers.store.schema import jobs, lookup_cache, lookups, misses
from onomast_workers.store.sql import bulk_insert, clock, in_parts, now, storable, upsert

_OF_MISS = (lookups.c.job == misses.c.job) & (lookups.c.name == misses.c.name)


class Tally(Struct, frozen=True):
    """Distinct names."""

    names: int = 0
    pending: int = 0
    suggested: int = 0
    no_suggestion: int = 0
    failed: int = 0
    unasked: int = 0


class Unsettled(NamedTuple):
    name: str
    state: str
    attempts: int
    error: str | None


class Due(NamedTuple):
    name: str
    attempts: int
    due_at: float


def note_names(connection: Connection, job: int, names: Collection[str]) -> None:
    """For a job without a contact, whose summary says how many names a lookup might have helped."""
    rows = [(job, name, "off") for name in names]
    bulk_insert(connection, lookups, rows, columns=("job", "name", "state"), on_conflict="DO NOTHING")


def note_misses(connection: Connection, job: int, found: Sequence[Miss], *, pending: bool) -> None:
    """A batch that runs twice counts once."""
    seen: set[tuple[str, str]] = set()
    for doc_ids in in_parts(list({storable(miss.doc_id) for miss in found})):
        query = select(misses.c.doc_id, misses.c.name).where(
            misses.c.job == job, misses.c.doc_id.in_(doc_ids)
        )
        seen.update((doc_id, name) for doc_id, name in connection.execute(query))
    new = [miss for miss in found if (storable(miss.doc_id), miss.name) not in seen]
    mentions: Counter[str] = Counter()
    for miss in new:
        mentions[miss.name] += miss.count
    at = clock(connection)
    bulk_insert(connection, misses, [(job, storable(miss.doc_id), miss.name, False) for miss in new])
    bulk_insert(
        connection,
        lookups,
        [(job, name, "pending" if pending else "unasked", count, at) for name, count in mentions.items()],
        columns=("job", "name", "state", "mentions", "due_at"),
        on_conflict="(job, name) DO UPDATE SET mentions = lookups.mentions + excluded.mentions",
    )


def next_due(
    connection: Connection, job: int, at: float, *, among: Sequence[str] | None, but: Sequence[str]
) -> Due | None:
    """The most mentioned of the pending names that may be asked for now."""
    query = (
        select(lookups.c.name, lookups.c.attempts, lookups.c.due_at)
        .where(lookups.c.job == job, lookups.c.state == "pending", lookups.c.due_at <= at)
        .where(lookups.c.name.not_in(but))
        .order_by(lookups.c.mentions.desc(), lookups.c.name.desc())
    )
    if among is not None:
        query = query.where(lookups.c.name.in_(among))
    row = connection.execute(query.limit(1)).first()
    return None if row is None else Due(*row)


def change_pending(connection: Connection, job: int, name: str, **values: Any) -> None:
    connection.execute(update(lookups).filter_by(job=job, name=name, state="pending").values(values))


def cache(connection: Connection, endpoint: str, name: str, suggestion: str | None) -> None:
    row = {"endpoint": endpoint, "name": name, "suggestion": suggestion, "at": now()}
    connection.execute(upsert(connection, lookup_cache).values(row).on_conflict_do_nothing())


def take_cached(connection: Connection, job: int, endpoint: str, names: Sequence[str] | None = None) -> int:
    """Settle those of the pending names that the endpoint has answered before, and say how many."""
    cached = select(lookup_cache.c.suggestion).where(
        lookup_cache.c.endpoint == endpoint, lookup_cache.c.name == lookups.c.name
    )
    suggestion = cached.correlate(lookups).scalar_subquery()
    state = case((suggestion.is_(None), "no_suggestion"), else_="suggested")
    change = (
        update(lookups)
        .where(lookups.c.job == job, lookups.c.state == "pending", cached.correlate(lookups).exists())
        .values(state=state, suggestion=suggestion, error=None)
    )
    if names is None:
        return connection.execute(change).rowcount
    return sum(
        connection.execute(change.where(lookups.c.name.in_(some))).rowcount for some in in_parts(names)
    )


def hand_out(connection: Connection, job: int, found: Sequence[Miss]) -> dict[str, str]:
    """The suggestions so far. A document that must go without one is marked, whichever of its runs wins."""
    suggestions: dict[str, str] = {}
    for names in in_parts(list({miss.name for miss in found})):
        query = select(lookups.c.name, lookups.c.suggestion).where(
            lookups.c.job == job, lookups.c.name.in_(names), lookups.c.suggestion.is_not(None)
        )
        suggestions |= dict(connection.execute(query).all())
    bulk_insert(
        connection,
        misses,
        [(job, storable(miss.doc_id), miss.name, True) for miss in found if miss.name not in suggestions],
        on_conflict="(job, doc_id, name) DO UPDATE SET lacking = excluded.lacking",
    )
    return suggestions


def has_pending(connection: Connection, job: int) -> bool:
    return bool(connection.scalar(select(exists().where(lookups.c.job == job, lookups.c.state == "pending"))))


def close(connection: Connection, job: int) -> None:
    """Stop waiting. A reply that comes later reaches the cache only, where a retry finds it."""
    wiki = limits_of(connection, _endpoint_of(connection, job))
    not_asked = f"Not asked, as the wiki was failing: {wiki.error}" if wiki and wiki.error else None
    asked = lookups.c.attempts > 0
    cause = case((asked, "No reply before the job stopped waiting."), else_=not_asked)
    connection.execute(
        update(lookups)
        .where(lookups.c.job == job, lookups.c.state == "pending")
        .values(state=case((asked, "failed"), else_="unasked"), error=func.coalesce(lookups.c.error, cause))
    )


def reopen(connection: Connection, job: int) -> int:
    """Make the failed and the unasked pending again, and say how many they are.

    Each keeps its cause until it has a reply. An open breaker probes at once: the wiki may be mended.
    """
    change_limits(connection, _endpoint_of(connection, job), paused_until=0)
    return connection.execute(
        update(lookups)
        .where(lookups.c.job == job, lookups.c.state.in_(("failed", "unasked")))
        .values(state="pending", attempts=0, due_at=now())
    ).rowcount


def _endpoint_of(connection: Connection, job: int) -> str:
    endpoint: str = connection.execute(select(jobs.c.lookup_url).where(jobs.c.key == job)).scalar_one()
    return endpoint


def take_stale_documents(connection: Connection, job: int) -> list[str]:
    """Ids of the documents linked without a suggestion that has come since. The caller relinks them."""
    query = (
        select(misses.c.doc_id, misses.c.name)
        .join(lookups, _OF_MISS)
        .where(misses.c.job == job, misses.c.lacking, lookups.c.state == "suggested")
    )
    stale = connection.execute(query).all()
    if stale:
        connection.execute(
            update(misses)
            .where(misses.c.job == job, misses.c.doc_id == bindparam("d"), misses.c.name == bindparam("n"))
            .values(lacking=False),
            [{"d": row.doc_id, "n": row.name} for row in stale],
        )
    return sorted({row.doc_id for row in stale})


def suggestions_of(connection: Connection, job: int, doc_id: str) -> dict[str, str]:
    """The suggestions that the document was linked with."""
    query = (
        select(lookups.c.name, lookups.c.suggestion)
        .join_from(misses, lookups, _OF_MISS)
        .where(misses.c.job == job, misses.c.doc_id == storable(doc_id))
        .where(~misses.c.lacking, lookups.c.suggestion.is_not(None))
    )
    return dict(connection.execute(query).all())


def tally(connection: Connection, job: int) -> Tally:
    query = select(lookups.c.state, func.count()).where(lookups.c.job == job).group_by(lookups.c.state)
    counts = dict(connection.execute(query).all())
    return Tally(names=sum(counts.values()), **{state: n for state, n in counts.items() if state != "off"})


def unsettled(connection: Connection, job: int, limit: int) -> list[Unsettled]:
    """The failed, then the unasked, each with the most mentioned first."""
    found: list[Unsettled] = []
    for state in ("failed", "unasked"):
        query = (
            select(lookups.c.name, lookups.c.state, lookups.c.attempts, lookups.c.error)
            .where(lookups.c.job == job, lookups.c.state == state)
            .order_by(lookups.c.mentions.desc(), lookups.c.name.desc())
            .limit(limit - len(found))
        )
        found += [Unsettled(*row) for row in connection.execute(query)]
    return found


def forget(connection: Connection, job: int) -> None:
    for table in (misses, lookups):
        connection.execute(delete(table).where(table.c.job == job))


def expire(connection: Connection, before: float) -> None:
    connection.execute(delete(lookup_cache).where(lookup_cache.c.at < before))


def expire_unused(connection: Connection) -> None:
    """The cached replies for names that no job has."""
    connection.execute(delete(lookup_cache).where(lookup_cache.c.name.not_in(select(lookups.c.name))))
