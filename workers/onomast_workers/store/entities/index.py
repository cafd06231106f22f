"""The entity index: what a scope shows, as arrays. It is a cache, which no writer of answers touches.

A part holds the documents that changed up to some edition of the scope, and overrides the parts before it.
A reader takes the parts, and then reads what has changed since from the answers themselves.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import msgspec
import numpy as np
from sqlalchemy import Connection, delete, func, select

from onomast.arrays import Array, Indexes
from onomast.records import FieldValue
from onomast_workers.store.answers.nil_ids import current_numbers
from onomast_workers.store.answers.rows import shown_answers
from onomast_workers.store.collections import versions
from onomast_workers.store.database import Store
from onomast_workers.store.documents import bare_items
from onomast_workers.store.entities import mentions
from onomast_workers.store.entities.mentions import Indexed, Mentions, mentions_of, merged, numbered
from onomast_workers.store.parallel import open_readers
from onomast_workers.store.records import Job, job_by_key
from onomast_workers.store.schema import answers, documents, index_parts
from onomast_workers.store.scopes import add_to, change_scope, read_scope
from onomast_workers.store.sql import bulk_insert, in_parts, storable, where_in

Value = str | int | float | bool | tuple[str, ...] | None
"""A kept field's value, with a list as a tuple."""

MOST_UNINDEXED = 500
"""Documents that may change before a part is made of them."""
_DOCUMENTS_A_READ, _DOCUMENTS_A_COLUMN = 500, 10_000
_PAGES_A_MERGE = 16
_BYTES_A_PART = 200_000_000
_MENTIONS = ""

_Holders = list[tuple[Job, dict[int, int]]]
_Pages = Iterator[tuple[dict[int, bool], _Holders]]
"""For each page of documents: whether each key's is shown, and the keys by number in each job."""

_decode_answer = msgspec.msgpack.Decoder(Indexed).decode
_decode_column = msgspec.msgpack.Decoder(tuple[memoryview, list[Value], memoryview]).decode


class Index(NamedTuple):
    edition: int
    mentions: Mentions


def load(connection: Connection, scope: int, cached: Index | None = None) -> Index:
    """The scope as this snapshot has it. `cached` is an earlier result."""
    row = read_scope(connection, scope)
    if cached and cached.edition == row.edition:
        return cached
    since: int | None
    if cached and max(row.indexed_from, row.edition - MOST_UNINDEXED) <= cached.edition < row.edition:
        since, parts = cached.edition, [cached.mentions]
    else:
        since, parts = (
            _indexed(connection, scope),
            list(map(mentions.decode, _parts(connection, scope, _MENTIONS))),
        )
    if since != row.edition:
        pages = _changed(connection, scope, since, _DOCUMENTS_A_READ)
        parts.append(_as_one(_mentions_in(connection, scope, *page) for page in pages))
    return Index(row.edition, mentions.without_the_gone(merged(parts)))


def column(connection: Connection, scope: int, field: str, keys: Array) -> tuple[list[Value], Indexes]:
    """A kept field's values, and for each of the documents the index of its own."""
    values: list[Value] = [None]
    value = np.zeros(len(keys), np.int32)
    recent = _read_columns(connection, scope, _indexed(connection, scope), [field])
    for content in (*_parts(connection, scope, f":{field}"), *(content for _, content in recent)):
        its_keys, its_values, its_value = _decode_column(content)
        wanted = np.frombuffer(its_keys, "<i8")
        at = np.searchsorted(keys, wanted)
        there = np.append(keys, -1)[at] == wanted
        value[at[there]] = len(values) + np.frombuffer(its_value, "<i4")[there]
        values += its_values
    return values, value


def fields_of(connection: Connection, scope: int) -> list[str]:
    return list(
        read_scope(connection, scope).kept if scope < 0 else job_by_key(connection, scope).reading.kept
    )


def refresh(store: Store, scope: int, cores: int = 1) -> None:
    """Make a part of what has changed, if that is much. It may be killed, or run twice at once.

    A job's pages are read by `cores` processes, in later snapshots, as each change to a job has an edition.
    A collection's document may pass to another job with none.
    """
    with open_readers(store, cores) as readers, store.snapshot() as connection:
        edition, since = read_scope(connection, scope).edition, _indexed(connection, scope)
        if since is not None and edition - since <= MOST_UNINDEXED:
            return
        pages = ((scope, *page) for page in _changed(connection, scope, since, _DOCUMENTS_A_READ))
        if scope > 0:
            new = mentions.encode(_as_one(map(mentions.decode, readers(_encoded_mentions, pages))))
        else:
            new = mentions.encode(_as_one(_mentions_in(connection, *page) for page in pages))
        columns = list(_read_columns(connection, scope, since, fields_of(connection, scope)))
        ours = index_parts.c.scope == scope, index_parts.c.field == _MENTIONS
        sizes = connection.execute(
            select(index_parts.c.sequence, func.length(index_parts.c.content)).where(*ours)
        )
        absorbed = []
        # As in a log-structured merge tree, so that the parts stay few and each mention is rewritten seldom.
        for sequence, size in sorted(sizes, reverse=True):
            if size > min(4 * len(new), _BYTES_A_PART - len(new)):
                break
            [older] = _parts(connection, scope, _MENTIONS, sequence)
            new = mentions.encode(merged([mentions.decode(older), mentions.decode(new)]))
            absorbed.append(sequence)
    with store.write() as connection:
        if (
            read_scope(connection, scope, lock=True).indexed_from <= edition
            and _indexed(connection, scope) == since
        ):
            first = (
                connection.scalar(select(func.max(index_parts.c.sequence)).filter_by(scope=scope)) or 0
            ) + 1
            connection.execute(delete(index_parts).where(*ours, index_parts.c.sequence.in_(absorbed)))
            parts = enumerate(
                [(_MENTIONS, new), *((storable(f":{name}"), each) for name, each in columns)], first
            )
            bulk_insert(
                connection, index_parts, [(scope, field, n, edition, each) for n, (field, each) in parts]
            )


def drop(connection: Connection, scope: int) -> None:
    """For a change that no document's edition records. Lock the scope first."""
    connection.execute(delete(index_parts).filter_by(scope=scope))
    change_scope(connection, scope, indexed_from=add_to(connection, scope, edition=1))


def _indexed(connection: Connection, scope: int) -> int | None:
    query = select(func.max(index_parts.c.edition)).filter_by(scope=scope, field=_MENTIONS)
    return connection.scalars(query).first()


def _parts(connection: Connection, scope: int, field: str, sequence: int | None = None) -> Sequence[bytes]:
    query = select(index_parts.c.content).filter_by(scope=scope, field=storable(field))
    query = query.order_by(index_parts.c.sequence) if sequence is None else query.filter_by(sequence=sequence)
    return connection.scalars(query.execution_options(binary=True)).all()


def _changed(connection: Connection, scope: int, since: int | None, size: int) -> _Pages:
    """The documents that changed after an edition, or all."""
    if scope > 0:
        query = select(documents.c.number).filter_by(job=scope)
        numbers = sorted(
            connection.scalars(query if since is None else query.where(documents.c.changed > since))
        )
        for part in in_parts(numbers, size):
            yield dict.fromkeys(part, True), [(job_by_key(connection, scope), {each: each for each in part})]
        return
    for page in versions.in_pages(connection, scope, since, size):
        keys = {(each.holder, each.document): each.key for each in page}
        holders = versions.holders_of(connection, page)
        shown = {each.key: each.is_shown for each in page}
        yield shown, [(job, {number: keys[job.key, number] for number in its}) for job, its in holders]


def _as_one(pages: Iterator[Mentions]) -> Mentions:
    """A few at a time, since each page has its own copy of the commoner names and entities."""
    return merged([merged(some) for some in iter(lambda: list(islice(pages, _PAGES_A_MERGE)), [])])


def _encoded_mentions(store: Store, scope: int, shown: dict[int, bool], holders: _Holders) -> bytes:
    with store.snapshot() as connection:
        return mentions.encode(_mentions_in(connection, scope, shown, holders))


def _mentions_in(connection: Connection, scope: int, shown: dict[int, bool], holders: _Holders) -> Mentions:
    found = [
        (keys[document], _decode_answer(body), number)
        for job, keys in holders
        for body, number, document in where_in(connection, shown_answers(job), answers.c.document, keys)
    ]
    if scope < 0:
        current = current_numbers(connection, scope, {number for *_, number in found if number})
        found = [(key, answer, number and current[number]) for key, answer, number in found]
    return mentions_of(shown, found)


def _read_columns(
    connection: Connection, scope: int, since: int | None, fields: Sequence[str]
) -> Iterator[tuple[str, bytes]]:
    for _, holders in _changed(connection, scope, since, _DOCUMENTS_A_COLUMN) if fields else ():
        kept: dict[int, dict[str, FieldValue]] = {}
        for job, keys in holders:
            kept |= {
                keys[n]: item.document.fields
                for n, (item, _) in bare_items(connection, job.key, keys).items()
            }
        for field in fields:
            found = (each.get(field) for each in kept.values())
            values, value = numbered([tuple(each) if isinstance(each, list) else each for each in found])
            yield (
                field,
                msgspec.msgpack.encode((np.array(list(kept), "<i8").data, values, value.astype("<i4").data)),
            )
