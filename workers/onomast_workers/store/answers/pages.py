"""Pages of a job's answers and NIL clusters. They go by cursor, so the last costs what the first does."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec.structs import astuple
from sqlalchemy import Column, ColumnElement, Connection, Row, select, tuple_

from onomast.clustering import nil_id
from onomast.errors import InputError
from onomast.records import Answer
from onomast_workers.store.answers.rows import NO_DOCUMENT, decode, shown_answers
from onomast_workers.store.documents import document_with_id
from onomast_workers.store.records import Job
from onomast_workers.store.schema import answers, nil_ids, nil_sizes
from onomast_workers.store.sql import keep_index_order, storable

Kind = Literal["linked", "nil", "failed"]
Order = Literal["position", "confidence"]

SEARCH_SECONDS = 0.08
SEARCH_STEP = 4000
"""Rows between two looks at the clock."""
_EXACT, _REST = "id_", "rest"
"""Cursors of a search for a document's id."""
_MEMBERS_SHOWN = 4
_NAMES_SAMPLED = 50
"""A cluster is named after so many of its first members."""

_KINDS: dict[Kind, ColumnElement[bool]] = {
    "linked": answers.c.link.is_not(None),
    "nil": answers.c.link.is_(None) & ~answers.c.failed,
    "failed": answers.c.failed,
}
_ORDERS = {"position": (answers.c.position,), "confidence": (answers.c.confidence, answers.c.position)}


class UnknownAnswer(InputError):
    pass


class Listed(NamedTuple):
    answer: Answer
    document: int | None


class Page(NamedTuple):
    found: list[Listed]
    next: str | None
    searched: int = 0


class Cluster(NamedTuple):
    key: int
    """Its number."""
    id: str
    name: str
    size: int
    members: list[Listed]
    """The first few."""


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
    own_id: str | None = None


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
    only_own: bool = False,
) -> Page:
    """No index could find any piece of a name without taxing every insert, so a filter reads rows in turn.

    It stops after SEARCH_SECONDS. Its page may then be short, and `next` says where to go on.
    """
    keep_index_order(connection)
    key = _ORDERS[order]
    matches = _matcher(search, only_own)
    query = shown_answers(job).add_columns(*key).where(*([_KINDS[kind]] if kind else [])).order_by(*key)
    if search and (exact := document_with_id(connection, job.key, search.strip())) is not None:
        # The document with that very id comes first, on pages of its own.
        if not after or after.startswith(_EXACT):
            at = _read_cursor(after and after.removeprefix(_EXACT), key)
            its = query.where(answers.c.document == exact, *([tuple_(*key) > at] if at else [])).order_by(
                None
            )
            listed = sorted(filter(matches, connection.execute(its)), key=lambda row: row[3:])
            return Page(
                _found(listed[:limit]),
                _EXACT + _cursor(listed[limit - 1][3:]) if len(listed) > limit else _REST,
            )
        query, after = query.where(answers.c.document.is_distinct_from(exact)), after.removeprefix(_REST)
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


def mentions_between(connection: Connection, job: Job, document: int, start: int, end: int) -> list[Listed]:
    """The document's answers that start in this part of it, in the text's order."""
    rows = connection.execute(shown_answers(job).where(answers.c.document == document))
    found = _found([row for row in rows if start <= (_decode_span(row[0]).start or 0) < end])
    return sorted(found, key=lambda each: (each.answer.start, -(each.answer.end or 0), each.answer.position))


def cluster_page(
    connection: Connection, job: Job, *, limit: int, after: str | None = None
) -> tuple[list[Cluster], str | None]:
    """The largest first."""
    keep_index_order(connection)
    key = (nil_sizes.c.size, nil_sizes.c.number)
    query = select(*key).filter_by(scope=job.key).order_by(*(column.desc() for column in key))
    if at := _read_cursor(after, key):
        query = query.where(tuple_(*key) < at)
    rows = connection.execute(query.limit(limit + 1)).all()
    clusters = []
    for size, number in rows[:limit]:
        members = member_page(connection, job, number, limit=_NAMES_SAMPLED).found
        names = Counter(each.answer.name for each in members)
        name = min(names, key=lambda name: (-names[name], -len(name), name), default="")
        clusters.append(Cluster(number, nil_id(number), name, size, members[:_MEMBERS_SHOWN]))
    return clusters, _cursor(rows[limit - 1]) if len(rows) > limit else None


def member_page(
    connection: Connection, job: Job, cluster: int, *, limit: int, after: str | None = None
) -> Page:
    """Each answer is looked up by its key. For a list of keys, PostgreSQL would scan a new job whole."""
    keep_index_order(connection)
    key = (nil_ids.c.document, nil_ids.c.position)
    body = (
        shown_answers(job).with_only_columns(answers.c.body).where(answers.c.position == nil_ids.c.position)
    )
    query = select(body.correlate(nil_ids).scalar_subquery(), nil_ids.c.number, *key).where(
        nil_ids.c.job == job.key,
        nil_ids.c.number == cluster,
        nil_ids.c.generation + 0 == job.shown_generation,
    )
    if at := _read_cursor(after, key):
        query = query.where(tuple_(*key) > at)
    rows = connection.execute(query.order_by(*key).limit(limit + 1)).all()
    return Page(_found(rows[:limit]), _cursor(rows[limit - 1][2:]) if len(rows) > limit else None)


def answers_at(connection: Connection, job: Job, document: int, places: Sequence[int]) -> list[Answer]:
    """By their places among the document's answers that did not fail, as the entity index counts them."""
    its = shown_answers(job).where(answers.c.document == document, ~answers.c.failed)
    positions = sorted(connection.scalars(its.with_only_columns(answers.c.position)))
    return [answer_at(connection, job, positions[place]).answer for place in places]


def answer_at(connection: Connection, job: Job, position: int) -> Listed:
    if not (
        found := _found(connection.execute(shown_answers(job).where(answers.c.position == position)).all())
    ):
        raise UnknownAnswer(f"Job {job.id} has no answer at position {position}.")
    return found[0]


def _found(rows: Sequence[Row[*tuple[Any, ...]]]) -> list[Listed]:
    return [Listed(decode(row), None if row[2] == NO_DOCUMENT else row[2]) for row in rows]


def _matcher(search: str, only_own: bool) -> Callable[[Sequence[Any]], bool] | None:
    """For rows of `shown_answers`. It looks in all that a page shows of an answer, so it reads the body."""
    if not (wanted := folded(storable(search))) and not only_own:
        return None

    def matches(row: Sequence[Any]) -> bool:
        answer = _decode_shown(row[0])
        shown = (*astuple(answer), row[1] and nil_id(row[1]))
        return (not only_own or answer.own_id is not None) and wanted in folded(
            "\0".join(filter(None, shown))
        )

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
        if all(-1 <= value < 2**63 for value in values):
            return values
    except ValueError:
        pass
    raise InputError("`after` must be the `next` of an earlier page in the same order.")
