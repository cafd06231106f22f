"""A job's documents and the batches that hold them. A text is kept once, however many jobs have it."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from operator import itemgetter

from msgspec.structs import astuple
from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from onomast.formats.packing import PackedItem, unpacked
from onomast.records import Item
from onomast_workers import queues
from onomast_workers.batching import Size
from onomast_workers.store.database import Store
from onomast_workers.store.records import Job, UnknownJob
from onomast_workers.store.schema import (
    answers,
    batches,
    correction_uses,
    dead_letters,
    documents,
    misses,
    nil_ids,
    texts,
)
from onomast_workers.store.sql import bulk_insert, in_parts, is_sqlite, storable, where_in

_TEXTS_LOCK, _MODELS_LOCK = 0x6F6E6F02, 0x6F6E6F03
_NO_BATCH = 0

Numbered = tuple[int, PackedItem]
"""With its number in its job."""


def size_of(numbered: Numbered) -> Size:
    number, item = numbered
    return Size(number, item.queries, item.characters)


def lock_texts(connection: Connection, *, shared: bool) -> None:
    """Keeps a delete from removing a text that a submit has just found in place. Lock the job first."""
    _lock(connection, _TEXTS_LOCK, shared)


def lock_models(connection: Connection, *, shared: bool) -> None:
    """The same for a model. Lock the job afterwards."""
    _lock(connection, _MODELS_LOCK, shared)


def _lock(connection: Connection, lock: int, shared: bool) -> None:
    if not is_sqlite(connection):
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock{'_shared' * shared}({lock})")


def add_documents(
    connection: Connection, job: Job, groups: Iterable[Sequence[Numbered]], answered: Sequence[Numbered] = ()
) -> None:
    """Store each group as a waiting batch, and the documents that are answered already in none."""
    contents, rows, groups = {}, [], list(groups)
    ids = _add_batches(connection, job.key, [list(map(size_of, group)) for group in groups])
    for batch, group in zip((*ids, _NO_BATCH), (*groups, answered), strict=True):
        for number, item in group:
            doc_id, queries, characters, bare, digest, text = astuple(item)
            contents[digest] = text
            key = None if job.collection else number
            rows.append((job.key, number, doc_id, digest, bare, queries, characters, batch, key, 0))
    # Sorted, so that two submits that share texts cannot deadlock.
    bulk_insert(connection, texts, sorted(contents.items()), on_conflict="DO NOTHING")
    bulk_insert(connection, documents, rows)


def regroup(connection: Connection, job: int, groups: Iterable[Sequence[Size]]) -> None:
    """Make a new waiting batch of each group of stored documents."""
    for group in groups:
        [batch] = _add_batches(connection, job, [group])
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
    query = select(documents.c.number, documents.c.item, content).where(where)
    rows = connection.execute(query.execution_options(binary=True))
    return [(number, unpacked(bare, text)) for number, bare, text in sorted(rows, key=itemgetter(0))]


def bare_items(connection: Connection, job: int, numbers: Iterable[int]) -> dict[int, tuple[Item, bytes]]:
    """Each without its text, and with the hash of that."""
    query = select(documents.c.number, documents.c.item, documents.c.text).where(documents.c.job == job)
    rows = where_in(connection, query.execution_options(binary=True), documents.c.number, numbers)
    return {number: (unpacked(bare), text) for number, bare, text in rows}


def doc_keys(connection: Connection, job: int, numbers: Iterable[int]) -> dict[int, int]:
    query = select(documents.c.number, documents.c.doc_key).where(documents.c.job == job)
    return dict(where_in(connection, query, documents.c.number, numbers))


def items_of(connection: Connection, job: int, numbers: Collection[int]) -> dict[int, Item]:
    """Give it no more than an IN list holds."""
    return (
        dict(items(connection, (documents.c.job == job) & documents.c.number.in_(numbers))) if numbers else {}
    )


def document_with_id(connection: Connection, job: int, doc_id: str) -> int | None:
    query = select(documents.c.number).filter_by(job=job, doc_id=storable(doc_id))
    return connection.scalars(query.limit(1)).first()


def documents_keyed(
    connection: Connection, jobs: Collection[int], keys: Iterable[int]
) -> set[tuple[int, int]]:
    """The key of each one's job, and its number."""
    query = select(documents.c.job, documents.c.number).where(documents.c.job.in_(jobs))
    return {(job, number) for job, number in where_in(connection, query, documents.c.doc_key, keys)}


def copies_of(connection: Connection, jobs: Collection[int], hashes: Iterable[bytes]) -> Counter[bytes]:
    """How many different documents of these jobs have each text."""
    query = select(documents.c.text, documents.c.doc_key).distinct().where((documents.c.job + 0).in_(jobs))
    return Counter(text for text, _ in where_in(connection, query, documents.c.text, hashes))


def note_edition(connection: Connection, job: int, numbers: Collection[int], edition: int) -> None:
    connection.execute(
        update(documents).filter_by(job=job).where(documents.c.number.in_(numbers)).values(changed=edition)
    )


def remove_documents(connection: Connection, job: int, numbers: Sequence[int]) -> None:
    """With their answers, and the texts that no other document has. The job's counts are left as they are."""
    lock_texts(connection, shared=False)
    for part in in_parts(numbers):
        for table in (answers, nil_ids, correction_uses, dead_letters):
            connection.execute(delete(table).where(table.c.job == job, table.c.document.in_(part)))
        gone = delete(documents).where(documents.c.job == job, documents.c.number.in_(part))
        rows = connection.execute(gone.returning(documents.c.text, documents.c.doc_id)).all()
        connection.execute(
            delete(misses).filter_by(job=job).where(misses.c.doc_id.in_({r.doc_id for r in rows}))
        )
        hashes = {row.text for row in rows}
        used = connection.scalars(select(documents.c.text).distinct().where(documents.c.text.in_(hashes)))
        connection.execute(delete(texts).where(texts.c.hash.in_(hashes - set(used))))


def load_batch(store: Store, batch: int) -> list[tuple[int, Item]]:
    with store.read() as connection:
        return items(connection, documents.c.batch == batch)


def load_item(store: Store, job: Job, number: int) -> Item:
    with store.read() as connection:
        found = items_of(connection, job.key, [number])
    if not found:
        raise UnknownJob(f"Job {job.id} has no document number {number}.")
    return found[number]


def _add_batches(connection: Connection, job: int, groups: Sequence[Sequence[Size]]) -> Sequence[int]:
    values = [
        {
            "job": job,
            "kind": "link",
            "state": "waiting",
            "stage": queues.LINK_STAGES[0],
            "documents": len(group),
            "queries": sum(size.queries for size in group),
            "characters": sum(size.characters for size in group),
        }
        for group in groups
    ]
    adding = insert(batches).returning(batches.c.id, sort_by_parameter_order=True)
    return connection.scalars(adding, values).all() if values else ()
