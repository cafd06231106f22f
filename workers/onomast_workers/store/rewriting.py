"""Changing some answers and NIL clusters of a job in place. It costs what those documents do."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, delete, select, update

from onomast.records import Answer
from onomast_workers.store.answers.rows import GIVEN_ID, Tally, as_row, cluster_number, decode, put_answers
from onomast_workers.store.clusters import commonest_name
from onomast_workers.store.collections import Counted, lock_collection, resize, survivors
from onomast_workers.store.records import Job, change_job
from onomast_workers.store.schema import (
    answers,
    collection_documents,
    collection_mentions,
    collections,
    dead_letters,
    documents,
    nil_clusters,
    nil_members,
)
from onomast_workers.store.sql import bulk_insert, in_parts, storable

_NAMES_SAMPLED = 200
"""A changed cluster is named after so many of its first members."""


class Stored(NamedTuple):
    answer: Answer
    """With a `nil_cluster` only if a correction gave it."""
    document: int
    number: int | None
    """Of the NIL id that it is exported with."""


class Member(NamedTuple):
    """A mention's place in a NIL cluster."""

    position: int
    number: int
    name: str


def _live(job: Job) -> ColumnElement[bool]:
    return (answers.c.job == job.key) & answers.c.retired.is_(None)


def _members(job: Job) -> ColumnElement[bool]:
    return (nil_members.c.job == job.key) & (nil_members.c.generation == job.generation)


def _stored(
    connection: Connection, job: Job, which: ColumnElement[bool], limit: int | None = None
) -> list[Stored]:
    query = select(answers.c.body, answers.c.document, cluster_number(job, job.generation))
    rows = connection.execute(query.where(_live(job), which).limit(limit))
    return [Stored(decode((body, None)), document, number) for body, document, number in rows]


def stored_in(connection: Connection, job: Job, numbers: Sequence[int]) -> dict[int, list[Stored]]:
    """The answers of those documents, in order."""
    found = defaultdict(list)
    rows = _stored(connection, job, answers.c.document.in_(numbers))
    for each in sorted(rows, key=lambda each: each.answer.position):
        found[each.document].append(each)
    return found


def stored_at(connection: Connection, job: Job, position: int) -> Stored | None:
    return next(iter(_stored(connection, job, answers.c.position == position)), None)


def stored_in_block(connection: Connection, job: Job, block: str, most: int) -> list[Stored]:
    return _stored(connection, job, answers.c.block == block, limit=most)


def documents_with_ids(connection: Connection, job: Job, doc_ids: Iterable[str]) -> set[int]:
    query = select(documents.c.number).where(documents.c.job == job.key)
    return {
        number
        for part in in_parts(list(map(storable, doc_ids)))
        for number in connection.scalars(query.where(documents.c.doc_id.in_(part)))
    }


def documents_given_ids(connection: Connection, job: Job) -> set[int]:
    """Those in which a correction gives some mention a NIL id."""
    return set(connection.scalars(select(answers.c.document).where(_live(job), answers.c.block == GIVEN_ID)))


def dead_documents(connection: Connection, job: Job) -> set[int]:
    query = select(dead_letters.c.document).where(dead_letters.c.job == job.key)
    return set(connection.scalars(query)) if job.dead_letters else set()


def cluster_of(connection: Connection, job: Job, number: int) -> tuple[int, int] | None:
    """The key and the size of the cluster with that number."""
    table = nil_clusters
    query = select(table.c.first, table.c.size).where(
        table.c.job == job.key, table.c.number == number, table.c.generation + 0 == job.generation
    )
    row = connection.execute(query).first()
    return None if row is None else (row.first, row.size)


def documents_in_cluster(connection: Connection, job: Job, number: int) -> set[int]:
    if (cluster := cluster_of(connection, job, number)) is None:
        return set()
    document = select(answers.c.document).where(_live(job), answers.c.position == nil_members.c.position)
    query = select(document.scalar_subquery()).where(_members(job), nil_members.c.first == cluster[0])
    return {number for number in connection.scalars(query) if number is not None}


def highest_number(connection: Connection, job: Job) -> int:
    table = nil_clusters
    query = select(table.c.number).where(table.c.job == job.key, table.c.number.is_not(None))
    return connection.scalar(query.order_by(table.c.number.desc()).limit(1)) or 0


def last_number(connection: Connection, collection: str) -> int:
    """The collection's highest NIL number, or 0 if it does not exist yet."""
    return connection.scalar(select(collections.c.last_number).filter_by(name=collection)) or 0


def set_last_number(connection: Connection, collection: str, number: int) -> None:
    connection.execute(update(collections).filter_by(name=collection).values(last_number=number))


def replace_answers(
    connection: Connection, job: Job, removed: Sequence[Answer], added: Sequence[tuple[int, Answer]]
) -> None:
    """Each added answer comes with its document's number. The job is locked."""
    if not removed and not added:
        return
    old = Tally()
    for answer in removed:
        old.add(answer.link, answer.confidence, answer.error is not None)
    if removed:
        at = _live(job) & (answers.c.position == bindparam("at"))
        connection.execute(delete(answers).where(at), [{"at": answer.position} for answer in removed])
    _, counts = put_answers(connection, job, [as_row(job, *each) for each in added], replacing=())
    for outcome, count in old.outcomes.items():
        counts[outcome] -= count
    counts["histogram"] = [a - b for a, b in zip(counts["histogram"], old.histogram, strict=True)]
    change_job(connection, job.key, queries=job.queries + len(added) - len(removed), **counts)


def move_members(connection: Connection, job: Job, leaving: set[Member], joining: set[Member]) -> None:
    """Clusters are made, dropped, named and keyed anew as they need."""
    if leaving:
        at = _members(job) & (nil_members.c.position == bindparam("at"))
        connection.execute(delete(nil_members).where(at), [{"at": each.position} for each in leaving])
    left = Counter(each.number for each in leaving)
    joined: Mapping[int, list[Member]] = defaultdict(list)
    for each in joining:
        joined[each.number].append(each)
    gone, clusters, members = list[int](), [], list[tuple[int, int]]()
    for number in sorted({*left, *joined}):
        key, size = cluster_of(connection, job, number) or (None, 0)
        gone += [] if key is None else [key]
        if size := size - left[number] + len(joined[number]):
            first, name, positions = _rekey(connection, job, key, joined[number])
            clusters.append((job.key, first, job.generation, number, size, name))
            members += ((position, first) for position in positions)
    if gone:
        ours = (nil_clusters.c.job == job.key) & (nil_clusters.c.generation == job.generation)
        at = ours & (nil_clusters.c.first == bindparam("at"))
        connection.execute(delete(nil_clusters).where(at), [{"at": first} for first in gone])
    bulk_insert(connection, nil_clusters, sorted(clusters))
    bulk_insert(connection, nil_members, [(job.key, at, job.generation, key) for at, key in sorted(members)])
    change_job(connection, job.key, clusters=job.clusters + len(clusters) - len(gone))


def _rekey(
    connection: Connection, job: Job, key: int | None, joining: list[Member]
) -> tuple[int, str, list[int]]:
    """A cluster's key is its first member's position. Returns it, the name, and the positions to enter."""
    table = nil_members
    named = [(each.position, each.name) for each in joining]
    positions = [each.position for each in joining]
    theirs = _members(job) & (table.c.first == key)
    if key is not None:
        name = select(answers.c.name).where(_live(job), answers.c.position == table.c.position)
        query = select(table.c.position, name.scalar_subquery()).where(theirs)
        in_index_order = query.order_by(table.c.first, table.c.generation, table.c.position)
        named += ((at, written) for at, written in connection.execute(in_index_order.limit(_NAMES_SAMPLED)))
    first = min(named)[0]
    if key is not None and key != first:
        positions += connection.scalars(delete(table).where(theirs).returning(table.c.position))
    return first, commonest_name([name for _, name in sorted(named)[:_NAMES_SAMPLED]]), positions


def recount(connection: Connection, job: Job, mentions: Mapping[int, list[Counted]]) -> None:
    """These are now the NIL mentions of those documents. A later job that has one of them keeps its own."""
    assert job.collection is not None
    entries, table = collection_documents, collection_mentions
    before, after = set[Counted](), set[Counted]()
    for part in in_parts(list(mentions)):
        held = select(entries.c.document).where(entries.c.holder == job.key, entries.c.document.in_(part))
        after.update(each for document in connection.scalars(held) for each in mentions[document])
        counted = select(table).where(table.c.holder == job.key, table.c.document.in_(part))
        before.update(Counted(*row) for row in connection.execute(counted) if row.position >= 0)
    withdrawn, added = before - after, after - before
    if not withdrawn and not added:
        return
    lock_collection(connection, job.collection)
    if withdrawn:
        its = (table.c.document == bindparam("of")) & (table.c.position == bindparam("at"))
        places = [{"of": each.document, "at": each.position} for each in withdrawn]
        connection.execute(delete(table).where(table.c.holder == job.key, its), places)
    bulk_insert(connection, table, sorted(added))
    current = survivors(connection, job.collection, (each.number for each in withdrawn | added))
    changes = Counter((current[each.number], each.name) for each in added)
    changes.subtract((current[each.number], each.name) for each in withdrawn)
    resize(connection, job.collection, changes)
