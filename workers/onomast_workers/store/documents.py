"""A job's documents and the batches that hold them. A text is kept once, however many jobs have it."""

from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256

import msgspec
from msgspec.structs import replace
from sqlalchemy import ColumnElement, Connection, insert, select, update

from onomast.records import Item
from onomast_workers import queues
from onomast_workers.batching import Size
from onomast_workers.store.database import Store
from onomast_workers.store.records import Job, UnknownJob
from onomast_workers.store.schema import batches, documents, texts
from onomast_workers.store.sql import bulk_insert, in_parts, is_sqlite

_TEXTS_LOCK = 0x6F6E6F02
_NO_BATCH = 0
_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Item).decode


def size_of(numbered: tuple[int, Item]) -> Size:
    number, item = numbered
    return Size(number, len(item.queries or ()), len(item.document.text))


def lock_texts(connection: Connection, *, shared: bool) -> None:
    """Keeps a delete from removing a text or a model that a submit has just found in place."""
    if not is_sqlite(connection):
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock{'_shared' * shared}({_TEXTS_LOCK})")


def add_documents(
    connection: Connection,
    job: int,
    groups: Iterable[Sequence[tuple[int, Item]]],
    answered: Sequence[tuple[int, Item]] = (),
) -> None:
    """Store each group as a waiting batch, and the documents that are answered already in none."""
    contents, rows = {}, []
    batched = [(_add_batch(connection, job, list(map(size_of, group))), group) for group in groups]
    for batch, group in (*batched, (_NO_BATCH, answered)):
        for (number, item), size in zip(group, map(size_of, group), strict=True):
            content = item.document.text.encode()
            digest = sha256(content).digest()
            contents[digest] = content
            bare = _encode(replace(item, document=replace(item.document, text="")))
            rows.append((job, number, item.document.id, digest, bare, size.queries, size.characters, batch))
    # Sorted, so that two submits that share texts cannot deadlock.
    bulk_insert(connection, texts, sorted(contents.items()), on_conflict="DO NOTHING")
    bulk_insert(connection, documents, rows)


def regroup(connection: Connection, job: int, groups: Iterable[Sequence[Size]]) -> None:
    """Make a new waiting batch of each group of stored documents."""
    for group in groups:
        batch = _add_batch(connection, job, group)
        for part in in_parts([size.number for size in group]):
            chosen = (documents.c.job == job) & documents.c.number.in_(part)
            connection.execute(update(documents).where(chosen).values(batch=batch))


def sizes(connection: Connection, where: ColumnElement[bool]) -> Iterator[tuple[str, Size]]:
    """With each document's id."""
    query = select(documents.c.doc_id, documents.c.number, documents.c.queries, documents.c.characters)
    query = query.where(where).order_by(documents.c.number).execution_options(yield_per=5000)
    for doc_id, *size in connection.execute(query):
        yield doc_id, Size(*size)


def items(connection: Connection, where: ColumnElement[bool]) -> list[tuple[int, Item]]:
    content = select(texts.c.content).where(texts.c.hash == documents.c.text).scalar_subquery()
    found = []
    for number, bare, text in connection.execute(
        select(documents.c.number, documents.c.item, content).where(where).execution_options(binary=True)
    ):
        item = _decode(bare)
        found.append((number, replace(item, document=replace(item.document, text=text.decode()))))
    return sorted(found, key=lambda numbered: numbered[0])


def load_batch(store: Store, batch: int) -> list[tuple[int, Item]]:
    with store.read() as connection:
        return items(connection, documents.c.batch == batch)


def load_item(store: Store, job: Job, number: int) -> Item:
    with store.read() as connection:
        found = items(connection, (documents.c.job == job.key) & (documents.c.number == number))
    if not found:
        raise UnknownJob(f"Job {job.id} has no document number {number}.")
    return found[0][1]


def _add_batch(connection: Connection, job: int, group: Sequence[Size]) -> int:
    values = {
        "job": job,
        "kind": "link",
        "state": "waiting",
        "stage": queues.LINK_STAGES[0],
        "documents": len(group),
        "queries": sum(size.queries for size in group),
        "characters": sum(size.characters for size in group),
    }
    batch: int = connection.execute(insert(batches).returning(batches.c.id), values).scalar_one()
    return batch
