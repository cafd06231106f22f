"""The corrections that jobs and collections hold, and what a job keeps so that each can be undone."""

from collections.abc import Collection, Iterable, Sequence
from hashlib import blake2b
from typing import Literal

import msgspec
from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, Table, delete, select, update

from onomast.corrections.applying import Outcome
from onomast.corrections.clusters import survivors
from onomast.corrections.rows import Correction
from onomast.records import Answer
from onomast_workers.store.records import Job
from onomast_workers.store.schema import (
    collection_aliases,
    collection_corrections,
    corrected_names,
    job_corrections,
    jobs,
    uncorrected,
)
from onomast_workers.store.sql import bulk_insert, in_parts, storable

Kind = Literal["file", "link", "merge", "move_out"]
Owner = int | str
"""A job's key or a collection's name."""
NaturalNumbers = dict[str, int]
"""The NIL numbers that clustering gave a document's mentions, before any merge, by a key for each mention."""

_BOOKKEEPING = ""
"""The id of the row of `job_corrections` that holds no correction."""


class Entry(Struct, frozen=True, omit_defaults=True):
    """One thing that a user did, and that one undo takes back. A job's file is one too, and stays."""

    id: str
    """It starts with its kind, so that the merges can be read without the rest."""
    kind: Kind
    rows: tuple[Correction, ...]
    """The first is what the user asked for. Any others are needed for that to hold."""
    job: str
    """The id of the job on which it was made."""
    made_at: float
    summary: str = ""
    mentions: int = 0
    documents: int = 0
    """How many it changed when it was made."""


class Bookkeeping(Struct, frozen=True):
    version: int = 0
    """Raised by every change, so that two cannot both build on what they read."""
    last_number: int = 0
    """Outside a collection. No NIL number up to this goes to a new cluster, as an undo may bring it back."""
    aliases: dict[int, int] = {}
    """What the numbers in the job's corrections stood for in the collection when the job was clustered."""


class Held(Struct, frozen=True):
    """A job's corrections."""

    entries: list[Entry]
    """The oldest first, and so the weakest."""
    bookkeeping: Bookkeeping

    @property
    def rows(self) -> list[Correction]:
        return rows_of(self.entries)

    @property
    def merged(self) -> dict[int, int]:
        """The NIL number that is shown in place of each that was merged away."""
        return survivors([*self.bookkeeping.aliases.items(), *(row.merge for row in self.rows if row.merge)])


class Original(Struct, frozen=True):
    """What the ranker gave a document that corrections have changed."""

    document: int
    answers: bytes
    names: Collection[str]

    @classmethod
    def of(cls, document: int, outcome: Outcome) -> "Original":
        return cls(document, _encode(outcome.uncorrected), outcome.names)


_encode = msgspec.msgpack.Encoder().encode
_decode_entry = msgspec.msgpack.Decoder(Entry).decode
_decode_bookkeeping = msgspec.msgpack.Decoder(Bookkeeping).decode
_decode_answers = msgspec.msgpack.Decoder(list[Answer]).decode
_decode_numbers = msgspec.msgpack.Decoder(NaturalNumbers).decode


def rows_of(entries: Iterable[Entry]) -> list[Correction]:
    return [row for entry in entries for row in entry.rows]


def by_age(entries: Iterable[Entry]) -> list[Entry]:
    return sorted(entries, key=lambda entry: (entry.made_at, entry.id))


def _owned(owner: Owner) -> tuple[Table, ColumnElement[bool]]:
    if isinstance(owner, int):
        return job_corrections, job_corrections.c.job == owner
    return collection_corrections, collection_corrections.c.collection == storable(owner)


def entries_of(connection: Connection, owner: Owner, kind: Kind | None = None) -> list[Entry]:
    table, theirs = _owned(owner)
    query = select(table.c.body).where(theirs, table.c.id.startswith(kind) if kind else table.c.id != "")
    return by_age(map(_decode_entry, connection.scalars(query)))


def entry_of(connection: Connection, owner: Owner, id: str) -> Entry | None:
    body = _body(connection, owner, storable(id)) if id != _BOOKKEEPING else None
    return _decode_entry(body) if body else None


def bookkeeping_of(connection: Connection, job: int) -> Bookkeeping | None:
    """None for a job outside a collection that has never had a correction."""
    body = _body(connection, job, _BOOKKEEPING)
    return _decode_bookkeeping(body) if body else None


def _body(connection: Connection, owner: Owner, id: str) -> bytes | None:
    table, theirs = _owned(owner)
    body: bytes | None = connection.scalar(select(table.c.body).where(theirs, table.c.id == id))
    return body


def held_by(connection: Connection, job: int) -> Held:
    return Held(entries_of(connection, job), bookkeeping_of(connection, job) or Bookkeeping())


def collection_ids(connection: Connection, name: str) -> frozenset[str]:
    """They change whenever the collection's corrections do, and cost far less to read."""
    table, theirs = _owned(name)
    return frozenset(connection.scalars(select(table.c.id).where(theirs)))


def finished_holders(connection: Connection, collection: str, id: str) -> list[Job]:
    """The collection's finished jobs in which that correction is in force, the oldest first."""
    query = select(jobs).join(job_corrections, job_corrections.c.job == jobs.c.key)
    query = query.where(jobs.c.collection == collection, job_corrections.c.id == id)
    query = query.where(jobs.c.phase == "done", jobs.c.state != "deleting")
    return list(map(Job.of, connection.execute(query.order_by(jobs.c.key))))


def with_merges(connection: Connection, name: str, aliases: dict[int, int] | None = None) -> dict[int, int]:
    """A collection's aliases, by number, with those that the user's merges add. By default only those.

    Such clusters stay apart in the collection's tables, so that each goes on taking in its own names, and
    so that a merge can be undone.
    """
    merges = [row.merge for row in rows_of(entries_of(connection, name, "merge")) if row.merge]
    if not merges:
        return aliases or {}
    if aliases is None:
        table = collection_aliases
        query = select(table.c.number, table.c.survivor).where(table.c.collection == name)
        aliases = {
            number: survivor
            for part in in_parts([number for merge in merges for number in merge])
            for number, survivor in connection.execute(query.where(table.c.number.in_(part)))
        }
    return survivors([*aliases.items(), *merges])


def put(connection: Connection, owner: Owner, entries: Sequence[Entry]) -> None:
    _put(connection, owner, [(entry.id, entry.made_at, _encode(entry)) for entry in entries])


def put_bookkeeping(connection: Connection, job: int, bookkeeping: Bookkeeping) -> None:
    _put(connection, job, [(_BOOKKEEPING, 0.0, _encode(bookkeeping))])


def _put(connection: Connection, owner: Owner, rows: list[tuple[str, float, bytes]]) -> None:
    table, _ = _owned(owner)
    conflict = f"({table.columns[0].name}, id) DO UPDATE SET body = excluded.body"
    bulk_insert(connection, table, [(owner, *row) for row in rows], on_conflict=conflict)


def remove(connection: Connection, owner: Owner, ids: Sequence[str]) -> None:
    table, theirs = _owned(owner)
    for part in in_parts(ids):
        connection.execute(delete(table).where(theirs, table.c.id.in_(part)))


def _hash(key: str) -> int:
    return int.from_bytes(blake2b(key.encode(errors="surrogatepass"), digest_size=8).digest()) >> 1


def documents_corrected(connection: Connection, job: int, key: str) -> list[int]:
    """Where corrections of the name with this key were ever used."""
    table = corrected_names
    query = select(table.c.document).where(table.c.job == job, table.c.name == _hash(key))
    return list(connection.scalars(query))


def unused_names(connection: Connection, job: int, keys: Iterable[str]) -> set[str]:
    """The keys of those whose corrections have changed no answer."""
    table, hashes = corrected_names, {_hash(key): key for key in keys}
    query = select(table.c.name).distinct().where(table.c.job == job)
    return {hashes[each] for each in hashes.keys() - set(connection.scalars(query))} if hashes else set()


def original_answers(connection: Connection, job: int, documents: Sequence[int]) -> dict[int, list[Answer]]:
    """Of those that corrections have ever changed. No `min_confidence` has cut them."""
    rows = _saved(connection, job, documents, "answers")
    return {document: _decode_answers(body) for document, body in rows}


def natural_numbers(connection: Connection, job: int, documents: Sequence[int]) -> dict[int, NaturalNumbers]:
    """Of those whose NIL mentions corrections have ever changed."""
    rows = _saved(connection, job, documents, "numbers")
    return {document: _decode_numbers(body) for document, body in rows}


def _saved(
    connection: Connection, job: int, documents: Sequence[int], column: str
) -> list[tuple[int, bytes]]:
    query = select(uncorrected.c.document, uncorrected.c[column]).where(uncorrected.c.job == job)
    return [
        (document, body)
        for part in in_parts(documents)
        for document, body in connection.execute(query.where(uncorrected.c.document.in_(part)))
        if body is not None
    ]


def put_originals(
    connection: Connection, job: int, originals: Sequence[Original], relinked: Sequence[int] = ()
) -> None:
    """Those of an earlier ranking of the `relinked` documents are forgotten."""
    for part in in_parts(relinked):
        theirs = (uncorrected.c.job == job) & uncorrected.c.document.in_(part)
        connection.execute(update(uncorrected).where(theirs).values(answers=None))
    _save(connection, "answers", [(job, each.document, each.answers) for each in originals])
    names = {(job, _hash(name), each.document) for each in originals for name in each.names}
    bulk_insert(connection, corrected_names, sorted(names), on_conflict="DO NOTHING")


def put_numbers(connection: Connection, job: int, numbers: dict[int, NaturalNumbers]) -> None:
    _save(connection, "numbers", [(job, document, _encode(its)) for document, its in numbers.items()])


def _save(connection: Connection, column: str, rows: Sequence[tuple[int, int, bytes]]) -> None:
    conflict = f"(job, document) DO UPDATE SET {column} = excluded.{column}"
    bulk_insert(connection, uncorrected, rows, columns=("job", "document", column), on_conflict=conflict)
