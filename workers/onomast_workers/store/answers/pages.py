"""Pages of a job's answers and NIL clusters. They go by cursor, so the last costs what the first does."""

import time
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec.structs import astuple
from sqlalchemy import Column, ColumnElement, Connection, Row, Select, bindparam, select, tuple_

from onomast.clustering import nil_id
from onomast.errors import InputError
from onomast.records import Answer
from onomast_workers.store.answers.rows import decode, visible, with_clusters
from onomast_workers.store.records import Job
from onomast_workers.store.schema import answers, nil_clusters, nil_members
from onomast_workers.store.sql import keep_index_order, storable

Kind = Literal["linked", "nil", "failed"]
Order = Literal["position", "confidence"]

SEARCH_SECONDS = 0.08
SEARCH_STEP = 4000
"""Rows between two looks at the clock."""

_KINDS: dict[Kind, ColumnElement[bool]] = {
    "linked": answers.c.link.is_not(None),
    "nil": answers.c.link.is_(None) & ~answers.c.failed,
    "failed": answers.c.failed,
}
_ORDERS = {"position": (answers.c.position,), "confidence": (answers.c.confidence, answers.c.position)}


class Found(NamedTuple):
    answer: Answer
    document: int | None


class Page(NamedTuple):
    found: list[Found]
    next: str | None
    searched: int = 0


class Cluster(NamedTuple):
    key: int
    id: str
    name: str
    size: int


class _Span(msgspec.Struct):
    start: int | None


class _Shown(msgspec.Struct, gc=False):
    query_id: str
    doc_id: str
    name: str
    link: str | None = None
    title: str | None = None
    kb_id: str | None = None
    wikidata_id: str | None = None


_decode_shown = msgspec.msgpack.Decoder(_Shown).decode
_decode_span = msgspec.msgpack.Decoder(_Span).decode


def answer_page(
    connection: Connection,
    job: Job,
    *,
    limit: int,
    after: str | None = None,
    order: Order = "position",
    kind: Kind | None = None,
    search: str = "",
) -> Page:
    """No index could find any piece of a name without taxing every insert, so a filter reads rows in turn.

    It stops after SEARCH_SECONDS. Its page may then be short, and `next` says where to go on.
    """
    keep_index_order(connection)
    key = _ORDERS[order]
    matches = _matcher(search)
    query = _answers(job).add_columns(*key).where(*([_KINDS[kind]] if kind else [])).order_by(*key)
    at = _read_cursor(after, key)
    deadline = time.monotonic() + SEARCH_SECONDS
    rows: list[Row[*tuple[Any, ...]]] = []
    searched = 0
    while True:
        ahead = [answers.c.job == job.key, *([tuple_(*key) > at] if at else [])]
        step = select(*key).where(*ahead).order_by(*key).offset(SEARCH_STEP - 1).limit(1)
        end = connection.execute(step).first() if kind or matches else None
        some = query.where(*ahead, *([tuple_(*key) <= tuple(end)] if end else []))
        if matches:
            rows += filter(matches, connection.execute(some).all())
        else:
            rows += connection.execute(some.limit(limit + 1 - len(rows))).all()
        if len(rows) > limit:
            return Page(_found(rows[:limit]), _cursor(rows[limit - 1][3:]), searched)
        if end is None:
            return Page(_found(rows), None, searched)
        at = tuple(end)
        searched += SEARCH_STEP
        if time.monotonic() >= deadline:
            return Page(_found(rows), _cursor(at), searched)


def mentions_between(connection: Connection, job: Job, document: int, start: int, end: int) -> list[Found]:
    """The document's answers that start in this part of it, in the text's order."""
    rows = connection.execute(_answers(job).where(answers.c.document == document))
    found = _found([row for row in rows if start <= (_decode_span(row[0]).start or 0) < end])
    return sorted(found, key=lambda each: (each.answer.start, -(each.answer.end or 0), each.answer.position))


def cluster_page(
    connection: Connection, job: Job, *, limit: int, after: str | None = None
) -> tuple[list[Cluster], str | None]:
    """The largest first."""
    keep_index_order(connection)
    key = (nil_clusters.c.size, nil_clusters.c.first)
    query = select(nil_clusters).filter_by(job=job.key, generation=job.complete_generation or 0)
    if at := _read_cursor(after, key):
        query = query.where(tuple_(*key) < at)
    rows = connection.execute(query.order_by(*(column.desc() for column in key)).limit(limit + 1))
    clusters = [Cluster(row.first, nil_id(row.number), row.name, row.size) for row in rows]
    last = clusters[limit - 1] if len(clusters) > limit else None
    return clusters[:limit], last and _cursor((last.size, last.key))


def member_page(
    connection: Connection, job: Job, cluster: int, *, limit: int, after: str | None = None
) -> Page:
    keep_index_order(connection)
    (start,) = _read_cursor(after, [nil_members.c.position]) or (-1,)
    found = _found(connection.execute(_members(job, limit + 1, start), {"cluster": cluster}).all())
    return Page(found[:limit], _cursor([found[limit - 1].answer.position]) if len(found) > limit else None)


def first_members(
    connection: Connection, job: Job, clusters: Sequence[Cluster], most: int
) -> dict[int, list[Found]]:
    """By each cluster's key."""
    query = _members(job, most)
    return {each.key: _found(connection.execute(query, {"cluster": each.key}).all()) for each in clusters}


def _members(job: Job, most: int, after: int = -1) -> Select[Any, Any, Any]:
    """Each answer is looked up by its key. For a list of keys, PostgreSQL would scan a new job whole."""
    generation, cluster = job.complete_generation or 0, bindparam("cluster", type_=nil_members.c.first.type)
    its_answer = (answers.c.job == job.key, answers.c.position == nil_members.c.position, visible(generation))
    body, document = (select(answers.c[name]).where(*its_answer) for name in ("body", "document"))
    number = select(nil_clusters.c.number).filter_by(job=job.key, generation=generation, first=cluster)
    return (
        select(body.scalar_subquery(), number.scalar_subquery(), document.scalar_subquery())
        .where(nil_members.c.job == job.key, nil_members.c.generation == generation)
        .where(
            nil_members.c.first == cluster, nil_members.c.position >= cluster, nil_members.c.position > after
        )
        .order_by(nil_members.c.position)
        .limit(most)
    )


def _answers(job: Job) -> Select[Any, Any, Any]:
    """What an export would give, or until there is one, the answers so far."""
    return with_clusters(job, job.complete_generation or job.generation).add_columns(answers.c.document)


def _found(rows: Sequence[Row[*tuple[Any, ...]]]) -> list[Found]:
    """A job that is being deleted loses its answers before its clusters' members."""
    return [Found(decode(row), row[2]) for row in rows if row[0] is not None]


def _matcher(search: str) -> Callable[[Sequence[Any]], bool] | None:
    """For rows of `_answers`. It looks in all that a page shows of an answer, so it reads the body."""
    if not (wanted := folded(storable(search))):
        return None

    def matches(row: Sequence[Any]) -> bool:
        shown = (*astuple(_decode_shown(row[0])), row[1] and nil_id(row[1]))
        return wanted in folded("\0".join(filter(None, shown)))

    return matches


def folded(text: str) -> str:
    """As searches compare it."""
    return " ".join(text.replace("_", " ").split()).casefold()


def _cursor(values: Sequence[float]) -> str:
    return "_".join(map(repr, values))


def _read_cursor(cursor: str | None, key: Sequence[Column[Any]]) -> tuple[Any, ...] | None:
    if not cursor:
        return None
    try:
        values = tuple(c.type.python_type(text) for c, text in zip(key, cursor.split("_"), strict=True))
        if all(0 <= value < 2**63 for value in values):
            return values
    except ValueError:
        pass
    raise InputError("`after` must be the `next` of an earlier page in the same order.")
