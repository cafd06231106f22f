"""Which of a job's documents a collection has already, under the same id or another, or with an older text.

Neither an id nor a text says so alone: feeds number their rows from 1 each day, and a corpus may hold copies.
"""

from collections import defaultdict
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from sqlalchemy import Connection, exists, func, select

from onomast_workers.store.records import Job
from onomast_workers.store.schema import collection_documents, documents, texts
from onomast_workers.store.sketches import BYTES_READ, is_edit, sketch

DOCUMENTS_A_PAGE = 500
"""The most that `recognise` is given at once."""
_IDS_SAMPLED = 2000
_LATEST_OF_AN_ID = 8


class Entry(NamedTuple):
    """A row of `collection_documents`."""

    holder: int
    document: int
    collection: str
    doc_id: str
    text: bytes
    sketch: bytes


class Difference(Enum):
    NONE = auto()
    EDITED = auto()
    REPLACED = auto()


class Recognised(NamedTuple):
    entry: Entry
    """The document as this job has it."""
    former: Entry | None = None
    difference: Difference = Difference.NONE


class _Document(NamedTuple):
    number: int
    doc_id: str
    text: bytes


def has_lasting_ids(connection: Connection, job: Job) -> bool:
    """Whether at least half of the ids that the collection knows come with the text that it knows."""
    entries = collection_documents
    known = exists().where(entries.c.collection == job.collection, entries.c.doc_id == documents.c.doc_id)
    query = select(known.where(entries.c.text == documents.c.text))
    query = query.select_from(documents).where(documents.c.job == job.key, known)
    unchanged = connection.scalars(query.limit(_IDS_SAMPLED)).all()
    return 2 * sum(unchanged) >= max(len(unchanged), 1)


def recognise(connection: Connection, job: Job, numbers: Sequence[int]) -> list[Recognised]:
    assert job.collection is not None
    ours = documents.c.job == job.key
    query = select(documents.c.number, documents.c.doc_id, documents.c.text)
    page = sorted(
        _Document(*row) for row in connection.execute(query.where(ours, documents.c.number.in_(numbers)))
    )
    by_text = _by_text(connection, job, page)
    new = [each for each in page if each.number not in by_text]
    sketches, namesakes = _sketches(connection, new), _outdated(connection, job, new)
    found = []
    for number, doc_id, text in page:
        former = by_text.get(number)
        entry = Entry(
            job.key, number, job.collection, doc_id, text, former.sketch if former else sketches[text]
        )
        found.append(Recognised(entry, former) if former else _by_id(job, entry, namesakes[doc_id]))
    return found


def _by_text(connection: Connection, job: Job, page: Sequence[_Document]) -> dict[int, Entry]:
    """Under its own id, or else under one that the job no longer has for that text."""
    entries = collection_documents
    query = select(entries).where(entries.c.text.in_({each.text for each in page}))
    query = query.where(entries.c.collection == job.collection)
    # `concat` keeps the search on the index of texts, since a feed may use each id every day.
    same = query.where(entries.c.doc_id.concat("").in_([each.doc_id for each in page]))
    known = {(row.doc_id, row.text): Entry(*row) for row in connection.execute(same)}
    found = {number: known[doc_id, text] for number, doc_id, text in page if (doc_id, text) in known}
    if not (rest := [each for each in page if each.number not in found]):
        return found
    still_there = exists().where(
        documents.c.job == job.key, documents.c.doc_id == entries.c.doc_id, documents.c.text == entries.c.text
    )
    vacated = defaultdict(list)
    for row in sorted(connection.execute(query.where(entries.c.holder != job.key, ~still_there))):
        vacated[row.text].append(Entry(*row))
    return found | {each.number: vacated[each.text].pop() for each in rest if vacated[each.text]}


def _sketches(connection: Connection, page: Sequence[_Document]) -> dict[bytes, bytes]:
    head = func.substr(texts.c.content, 1, BYTES_READ, type_=texts.c.content.type)
    query = select(texts.c.hash, head).where(texts.c.hash.in_({each.text for each in page}))
    return {digest: sketch(content or b"") for digest, content in connection.execute(query)}


def _outdated(connection: Connection, job: Job, page: Sequence[_Document]) -> dict[str, list[Entry]]:
    """The latest entries under each id, if their texts are nowhere in the job."""
    entries, others = collection_documents, collection_documents.alias()
    oldest = (
        select(others.c.holder)
        .where(others.c.doc_id == documents.c.doc_id, others.c.collection == job.collection)
        .order_by(others.c.holder.desc())
        .offset(_LATEST_OF_AN_ID - 1)
        .limit(1)
        .correlate(documents)
    )
    query = select(entries).where(
        documents.c.job == job.key,
        documents.c.number.in_([each.number for each in page]),
        entries.c.doc_id == documents.c.doc_id,
        entries.c.collection == job.collection,
        entries.c.holder >= func.coalesce(oldest.scalar_subquery(), 0),
    )
    latest = sorted((Entry(*row) for row in connection.execute(query)), reverse=True)
    moved = select(documents.c.text).where(documents.c.job + 0 == job.key)
    present = set(connection.scalars(moved.where(documents.c.text.in_({each.text for each in latest}))))
    found = defaultdict(list)
    for entry in latest:
        if entry.text not in present:
            found[entry.doc_id].append(entry)
    return found


def _by_id(job: Job, entry: Entry, namesakes: Sequence[Entry]) -> Recognised:
    for former in namesakes:
        if is_edit(former.sketch, entry.sketch):
            return Recognised(entry, former, Difference.EDITED)
    if job.lasting_ids and len(namesakes) == 1:
        return Recognised(entry, namesakes[0], Difference.REPLACED)
    return Recognised(entry)
