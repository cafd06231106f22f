"""The entity index: a job's answers as arrays, and its documents' kept fields as columns.

Ranking workers add a part for each batch, and a correction adds one for the documents that it changed. Once
the job is done, `seal` merges the parts and gives the NIL mentions their ids. It also fills in from `answers`
whatever documents no part has, so the index is never needed for anything that cannot make it again.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, bindparam, case, delete, func, insert, select, update

from onomast.arrays import Array, Indexes, Pairs, pack, unpack
from onomast.records import Answer, EntityType, FieldValue
from onomast_workers.store import mentions
from onomast_workers.store.answers.rows import cluster_number, visible
from onomast_workers.store.corrections import with_merges
from onomast_workers.store.database import Store
from onomast_workers.store.mentions import UNNUMBERED, Mentions, mentions_of, merged, numbered
from onomast_workers.store.records import Job, lock_job
from onomast_workers.store.schema import (
    answers,
    collection_aliases,
    collection_documents,
    document_columns,
    documents,
    entity_indexes,
    jobs,
    mention_parts,
    nil_clusters,
    nil_members,
)
from onomast_workers.store.sql import bulk_insert, in_parts, keep_index_order, storable

Value = str | int | float | bool | tuple[str, ...] | None
"""A kept field's value, with a list as a tuple."""

BYTES_A_PART = 40_000_000
"""It bounds the memory that sealing takes. It is about a million mentions, as ranking workers write them."""
DOCUMENTS_A_COLUMN = 100_000
_BYTES_A_COLUMN = 30_000_000
_ANSWERS_A_PART = 200_000
_PREFERRED = 2**62


class PartId(NamedTuple):
    job: int
    generation: int
    """The job's complete one."""
    sequence: int


class Column(NamedTuple):
    """A kept field of a run of documents."""

    job: int
    first: int
    values: list[Value]
    value: Indexes
    """Each document's, in `values`."""


class _Answer(Struct, gc=False):
    name: str
    position: int
    confidence: float
    link: str | None = None
    title: str | None = None
    page_id: int | None = None
    wikidata_id: str | None = None
    description: str | None = None
    type: EntityType = "UKN"
    error: str | None = None


class _Document(Struct, gc=False):
    fields: dict[str, FieldValue] = {}


class _Item(Struct, gc=False):
    document: _Document


_decode_answer = msgspec.msgpack.Decoder(_Answer).decode
_decode_item = msgspec.msgpack.Decoder(_Item).decode
_decode_column = msgspec.msgpack.Decoder(tuple[list[Value], memoryview]).decode

_LAST = select(func.max(mention_parts.c.sequence)).where(
    mention_parts.c.job == bindparam("key"), mention_parts.c.sequence > 0
)
_APPEND = insert(mention_parts).values(
    job=bindparam("key"), sequence=func.coalesce(_LAST.scalar_subquery(), 0) + 1
)


def batch_part(job: Job, numbers: dict[str, int], found: Iterable[Answer]) -> bytes:
    """For `add_part`. `numbers` has the batch's documents by id."""
    return mentions.encode(mentions_of(job.key, numbers.values(), ((numbers[a.doc_id], a) for a in found)))


def add_part(connection: Connection, job: Job, content: bytes, generation: int | None = None) -> None:
    """In the transaction that stores the answers, with the job's row locked."""
    connection.execute(
        _APPEND, {"key": job.key, "generation": generation or job.generation, "content": content}
    )


def note_documents(connection: Connection, job: Job, numbers: Iterable[int]) -> None:
    """These documents' answers or NIL ids have changed in this transaction, which holds the job's lock."""
    if job.complete_generation is not None:
        for some in in_parts(sorted(set(numbers))):
            found = _from_answers(connection, job, some, answers.c.document.in_(some))
            add_part(connection, job, mentions.encode(found), job.complete_generation)


def seal(store: Store, key: int) -> None:
    """Make the index whole for the job's complete generation. It may be killed, or run twice at once."""
    with store.read() as connection:
        if (row := connection.execute(select(jobs).where(jobs.c.key == key)).first()) is None:
            return
        job = Job.of(row)
        sealed = connection.execute(select(entity_indexes).where(entity_indexes.c.job == key)).first()
    if job.complete_generation is None:
        return
    covered = np.zeros(job.documents, bool)
    for run in _runs(store, job):
        covered[_merge(store, job, run)] = True
    _fill_in(store, job, np.flatnonzero(~covered))
    fields = sealed.fields if sealed else _add_columns(store, job)
    with store.write() as connection:
        if lock_job(connection, key).complete_generation == job.complete_generation:
            connection.execute(delete(entity_indexes).where(entity_indexes.c.job == key))
            values = {"job": key, "generation": job.complete_generation, "fields": fields}
            connection.execute(insert(entity_indexes), values)


def ensure(store: Store, job: Job) -> None:
    """Seal a finished job unless it is sealed."""
    with store.read() as connection:
        unsealed = finished_jobs(connection, jobs.c.key == job.key).get(job.key, []) is None
    if unsealed:
        seal(store, job.key)


def edition(connection: Connection, job: Job) -> int:
    """It grows whenever the job's answers change, as by a correction."""
    return connection.scalar(_LAST, {"key": job.key}) or 0


def finished_jobs(connection: Connection, chosen: ColumnElement[bool]) -> dict[int, list[str] | None]:
    """The kept fields of those that have answers to export, by key. None if a job is yet to be sealed."""
    current = (entity_indexes.c.job == jobs.c.key) & (
        entity_indexes.c.generation == jobs.c.complete_generation
    )
    query = select(jobs.c.key, entity_indexes.c.fields).outerjoin(entity_indexes, current)
    return dict(connection.execute(query.where(*_finished(chosen)).order_by(jobs.c.key)).all())


def of_job(job_id: str) -> ColumnElement[bool]:
    return jobs.c.id == storable(job_id)


def of_collection(name: str) -> ColumnElement[bool]:
    return jobs.c.collection == storable(name)


def part_ids(connection: Connection, chosen: ColumnElement[bool]) -> list[PartId]:
    """Each job's are in the order in which they override each other."""
    query = select(jobs.c.key, jobs.c.complete_generation, mention_parts.c.sequence).where(
        *_finished(chosen),
        mention_parts.c.job == jobs.c.key,
        mention_parts.c.generation <= jobs.c.complete_generation,
    )
    return sorted(PartId(*row) for row in connection.execute(query))


def read_parts(connection: Connection, ids: Sequence[PartId]) -> list[Mentions]:
    """Each job's ids must be consecutive among its parts."""
    wanted: dict[int, list[int]] = {}
    for each in ids:
        wanted.setdefault(each.job, []).append(each.sequence)
    found = {
        (job, sequence): content
        for job, sequences in wanted.items()
        for sequence, content in _contents(connection, job, sequences[0], sequences[-1])
    }
    return [mentions.decode(found[each.job, each.sequence]) for each in ids]


def read_columns(connection: Connection, chosen: ColumnElement[bool], field: str) -> Iterator[Column]:
    table = document_columns
    query = select(table.c.job, table.c.first, table.c.content).where(
        table.c.job.in_(select(jobs.c.key).where(*_finished(chosen))), table.c.name == storable(field)
    )
    for job, first, content in connection.execute(query):
        values, value = _decode_column(content)
        yield Column(job, first, values, np.frombuffer(value, "<i4"))


def counted_documents(connection: Connection, collection: str, sizes: dict[int, int]) -> Pairs | None:
    """The one job and number that stand for each of a collection's documents. None is all.

    `sizes` has the number of documents in each of its finished jobs.
    """
    held = collection_documents
    query = select(held.c.holder, func.count()).where(held.c.collection == storable(collection))
    holders = dict(connection.execute(query.group_by(held.c.holder)).all())
    if not (short := [key for key, size in sizes.items() if holders.get(key) != size]):
        return None
    found = [pack(np.full(size, key), np.arange(size)) for key, size in sizes.items() if key not in short]
    theirs = select(held.c.holder, held.c.document).where(held.c.holder.in_(short))
    found.append(pack(*_integers(connection, theirs).T))
    if absent := list(holders.keys() - sizes.keys()):
        # Their latest job is deleted or unfinished, so the latest other copy counts, by the same id if any.
        same_id = case((documents.c.doc_id == held.c.doc_id, _PREFERRED), else_=0)
        copy = select(func.max(same_id + documents.c.job * 2**32 + documents.c.number)).where(
            documents.c.text == held.c.text, (documents.c.job + 0).in_(short)
        )
        copies = connection.scalars(
            select(copy.scalar_subquery()).select_from(held).where(held.c.holder.in_(absent))
        )
        found.append(np.array([each % _PREFERRED for each in copies if each is not None], np.int64))
    return np.concatenate(found)


def read_aliases(connection: Connection, collection: str) -> dict[int, int]:
    """The number of the surviving NIL id, by that of each id which was merged into it."""
    table = collection_aliases
    query = select(table.c.number, table.c.survivor).where(table.c.collection == storable(collection))
    return with_merges(connection, collection, dict(connection.execute(query).all()))


def _finished(chosen: ColumnElement[bool]) -> tuple[ColumnElement[bool], ...]:
    return chosen, jobs.c.complete_generation.is_not(None), jobs.c.state != "deleting"


def _contents(connection: Connection, job: int, first: int, last: int) -> list[Any]:
    """Past SQLAlchemy, since PostgreSQL would otherwise send tens of megabytes as hexadecimal text."""
    driver: Any = connection.connection.driver_connection
    query = "SELECT sequence, content FROM mention_parts "
    query += f"WHERE job = {job:d} AND sequence BETWEEN {first:d} AND {last:d}"
    options = {"binary": True} if connection.dialect.name == "postgresql" else {}
    return list(driver.execute(query, **options))


def _runs(store: Store, job: Job) -> Iterator[list[int]]:
    """The sequence numbers of the parts, in runs that are small enough to merge."""
    query = select(mention_parts.c.sequence, func.length(mention_parts.c.content)).where(
        mention_parts.c.job == job.key, mention_parts.c.generation <= job.complete_generation
    )
    with store.read() as connection:
        sizes = sorted(connection.execute(query))
    run: list[int] = []
    held = 0
    for sequence, size in sizes:
        if run and held + size > BYTES_A_PART:
            yield run
            run, held = [], 0
        run.append(sequence)
        held += size
    if run:
        yield run


def _merge(store: Store, job: Job, run: list[int]) -> Indexes:
    """Replace the parts by one with NIL ids. Returns the numbers of its documents."""
    with store.snapshot() as connection:
        found = dict(_contents(connection, job.key, run[0], run[-1]))
        whole = merged([mentions.decode(found.pop(sequence)) for sequence in run if sequence in found])
        content = mentions.encode(_with_nil_ids(connection, job, whole))
    theirs = (mention_parts.c.job == job.key) & mention_parts.c.sequence.between(run[0], run[-1])
    theirs &= mention_parts.c.generation <= job.complete_generation
    with store.write() as connection:
        current = lock_job(connection, job.key).complete_generation == job.complete_generation
        # Fewer parts mean that another seal has been quicker.
        if current and connection.scalar(select(func.count()).where(theirs)) == len(run):
            connection.execute(delete(mention_parts).where(theirs, mention_parts.c.sequence < run[-1]))
            connection.execute(update(mention_parts).where(theirs).values(content=content))
    return unpack(whole.documents)[1]


def _with_nil_ids(connection: Connection, job: Job, found: Mentions) -> Mentions:
    nils = np.flatnonzero(found.entity < 0)
    if not len(nils):
        return found
    positions, entity = found.position[nils], found.entity.copy()
    ours = {"job": job.key, "generation": job.complete_generation}
    among = nil_members.c.position.between(int(positions.min()), int(positions.max()))
    members = _integers(
        connection, select(nil_members.c.position, nil_members.c.first).filter_by(**ours).where(among)
    )
    clusters = _integers(connection, select(nil_clusters.c.first, nil_clusters.c.number).filter_by(**ours))
    entity[nils] = UNNUMBERED - _look_up(clusters, _look_up(members, positions, -1), 0)
    return found._replace(entity=entity)


def _integers(connection: Connection, query: Any) -> Array:
    """The two columns as an (n, 2) array. One text from the database is much quicker than rows."""
    rows = query.subquery()
    pair = rows.c[0].cast(answers.c.name.type) + " " + rows.c[1].cast(answers.c.name.type)
    text = connection.scalar(select(func.aggregate_strings(pair, " ")))
    return np.fromstring(text or "", np.int64, sep=" ").reshape(-1, 2)


def _look_up(pairs: Array, keys: Array, default: int) -> Array:
    if not len(pairs):
        return np.full(len(keys), default)
    known, values = pairs[np.argsort(pairs[:, 0], kind="stable")].T
    at = np.minimum(np.searchsorted(known, keys), len(known) - 1)
    return np.where(known[at] == keys, values[at], default)


def _fill_in(store: Store, job: Job, missing: Indexes) -> None:
    """These parts have negative numbers, so that a correction made meanwhile overrides them."""
    step = max(job.documents * _ANSWERS_A_PART // max(job.answered, 1), 1)
    for start in range(0, len(missing), step):
        some = missing[start : start + step].tolist()
        unbroken = some[-1] - some[0] < len(some)
        with store.snapshot() as connection:
            if unbroken:
                found = _from_answers(connection, job, some, answers.c.document.between(some[0], some[-1]))
            else:
                found = merged(
                    [
                        _from_answers(connection, job, part, answers.c.document.in_(part))
                        for part in in_parts(some)
                    ]
                )
        with store.write() as connection:
            lock_job(connection, job.key)
            row = (job.key, -1 - some[0], job.complete_generation, mentions.encode(found))
            bulk_insert(connection, mention_parts, [row], on_conflict="DO NOTHING")


def _from_answers(
    connection: Connection, job: Job, numbers: Sequence[int], theirs: ColumnElement[bool]
) -> Mentions:
    generation = job.complete_generation or job.generation
    query = select(answers.c.document, answers.c.body, cluster_number(job, generation))
    query = query.where(answers.c.job == job.key, theirs, visible(generation))
    nil_numbers: list[tuple[int, int]] = []

    def read() -> Iterator[tuple[int, _Answer]]:
        for rows in connection.execute(query.execution_options(yield_per=5000)).partitions():
            for document, body, number in rows:
                answer = _decode_answer(body)
                if number is not None:
                    nil_numbers.append((answer.position, number))
                yield document, answer

    found = mentions_of(job.key, numbers, read())
    nils = np.flatnonzero(found.entity < 0)
    found.entity[nils] -= _look_up(np.array(nil_numbers, np.int64), found.position[nils], 0)
    return found


def _add_columns(store: Store, job: Job) -> list[str]:
    """Returns the names of the kept fields."""
    first = 0
    while job.reading.kept and (kept := _kept_fields(store, job, first)):
        rows = []
        for field in job.reading.kept:
            found = (each.get(field) for each in kept)
            values, value = numbered([tuple(each) if isinstance(each, list) else each for each in found])
            content = msgspec.msgpack.encode((values, value.astype("<i4").data))
            rows.append((job.key, storable(field), first, content))
        with store.write() as connection:
            lock_job(connection, job.key)
            bulk_insert(connection, document_columns, rows, on_conflict="DO NOTHING")
        first += len(kept)
    return list(job.reading.kept)


def _kept_fields(store: Store, job: Job, first: int) -> list[dict[str, FieldValue]]:
    """Of a run of documents."""
    among = documents.c.number.between(first, first + DOCUMENTS_A_COLUMN - 1)
    query = select(documents.c.item).where(documents.c.job == job.key, among).order_by(documents.c.number)
    kept, held = [], 0
    with store.snapshot() as connection:
        keep_index_order(connection)
        with connection.execute(query.execution_options(yield_per=2000)) as rows:
            for (item,) in rows:
                kept.append(_decode_item(item).document.fields)
                if (held := held + len(item)) > _BYTES_A_COLUMN:
                    break
    return kept
