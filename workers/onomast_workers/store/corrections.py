"""The list of corrections of each job and collection, and where each correction is used."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Literal

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, delete, func, select

from onomast.corrections.corrector import Use
from onomast.corrections.names import name_key
from onomast.corrections.rows import Correction
from onomast_workers.store.records import Job
from onomast_workers.store.schema import correction_uses, corrections
from onomast_workers.store.scopes import jobs_of
from onomast_workers.store.sql import bulk_insert, in_parts, short_hash, storable, where_in

Kind = Literal["file", "link", "merge", "move_out"]
Uses = Counter[int]
"""A document's mentions, by the `rule` of the rows that decide them."""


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


_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Entry).decode


def rows_of(entries: Iterable[Entry]) -> list[Correction]:
    return [row for entry in entries for row in entry.rows]


def entries_of(
    connection: Connection, scope: int, kind: Kind | None = None, *, unanchored: bool = False
) -> list[Entry]:
    """The oldest first, and so the weakest."""
    query = select(corrections.c.body).where(corrections.c.scope == scope)
    query = query.where(corrections.c.id.startswith(kind)) if kind else query
    query = query.where(corrections.c.unanchored) if unanchored else query
    return _by_age(map(_decode, connection.scalars(query.execution_options(binary=True))))


def entry_of(connection: Connection, scope: int, id: str) -> Entry | None:
    body = connection.scalar(select(corrections.c.body).filter_by(scope=scope, id=storable(id)))
    return _decode(body) if body else None


def in_force(connection: Connection, job: Job) -> list[Entry]:
    """The job's list: its collection's, under its own."""
    shared = entries_of(connection, job.collection_scope) if job.collection_scope else ()
    return _by_age({entry.id: entry for entry in (*shared, *entries_of(connection, job.key))}.values())


def _by_age(entries: Iterable[Entry]) -> list[Entry]:
    return sorted(entries, key=lambda entry: (entry.made_at, entry.id))


def with_unanchored(connection: Connection, scopes: Collection[int]) -> set[int]:
    query = select(corrections.c.scope).where(corrections.c.scope.in_(scopes), corrections.c.unanchored)
    return set(connection.scalars(query))


def ids_of(connection: Connection, scope: int) -> frozenset[str]:
    """They change whenever the list does, and cost far less to read."""
    return frozenset(connection.scalars(select(corrections.c.id).where(corrections.c.scope == scope)))


def put(
    connection: Connection, scope: int, entries: Sequence[Entry], *, unanchored: bool | None = False
) -> None:
    """With `unanchored` None, an entry that is replaced stays as it was in that."""
    rows = [(scope, entry.id, bool(unanchored), _encode(entry)) for entry in entries]
    replacing = "(scope, id) DO UPDATE SET body = excluded.body"
    replacing += ", unanchored = excluded.unanchored" * (unanchored is not None)
    bulk_insert(connection, corrections, rows, on_conflict=replacing)


def remove(connection: Connection, scope: int, entry: Entry) -> None:
    """From a job, or from a collection and all its jobs."""
    keys = [scope, *jobs_of(connection, scope)]
    connection.execute(delete(corrections).where(corrections.c.scope.in_(keys), corrections.c.id == entry.id))
    uses = correction_uses
    connection.execute(delete(uses).where(uses.c.job.in_(keys), uses.c.rule == rule(entry.rows[0])))


def rule(row: Correction) -> int:
    """What the row's uses are counted under: its correction, or in a file its name."""
    return short_hash(row.id or f"file {name_key(row.name)}")


def counted(uses: Iterable[Use]) -> Uses:
    return Counter(rule(use.row) for use in uses)


def uses_in(connection: Connection, job: int, numbers: Iterable[int]) -> dict[int, Uses]:
    table, found = correction_uses, defaultdict[int, Uses](Counter)
    for row in where_in(connection, select(table).where(table.c.job == job), table.c.document, numbers):
        found[row.document][row.rule] = row.mentions
    return found


def put_uses(connection: Connection, job: int, uses: Mapping[int, Uses], replacing: Iterable[int]) -> None:
    table = correction_uses
    for part in in_parts(list(replacing)):
        connection.execute(delete(table).where(table.c.job == job, table.c.document.in_(part)))
    rows = [(job, document, *each) for document, its in uses.items() for each in its.items()]
    bulk_insert(connection, table, rows)


def documents_using(
    connection: Connection, jobs: Collection[int], rows: Sequence[Correction]
) -> set[tuple[int, int]]:
    """The key of each one's job, and its number."""
    table = correction_uses
    query = select(table.c.job, table.c.document).where(table.c.job.in_(jobs))
    return {(job, number) for job, number in where_in(connection, query, table.c.rule, map(rule, rows))}


def reach_in_job(connection: Connection, job: int, rules: Iterable[int]) -> dict[int, tuple[int, int]]:
    """The mentions and the documents of each rule that has any."""
    table = correction_uses
    query = select(table.c.rule, func.sum(table.c.mentions), func.count()).where(table.c.job == job)
    rows = where_in(connection, query.group_by(table.c.rule), table.c.rule, rules)
    return {each: (int(mentions), documents) for each, mentions, documents in rows}
