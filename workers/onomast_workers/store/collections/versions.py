"""The current version of each of a collection's documents, and the order in which they changed.

A version is a document of a job. It stays, whatever becomes of that job, until another takes its place.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace
from sqlalchemy import Connection, bindparam, func, select, update

from onomast.clustering import nil_id
from onomast.corrections.rows import nil_number
from onomast.records import Answer
from onomast_workers.store.answers import nil_ids
from onomast_workers.store.answers.rows import shown_in
from onomast_workers.store.documents import bare_items, doc_keys, remove_documents
from onomast_workers.store.records import Job, jobs_where
from onomast_workers.store.schema import collection_documents as held
from onomast_workers.store.schema import correction_uses, documents, jobs
from onomast_workers.store.scopes import add_to, jobs_of, next_editions
from onomast_workers.store.sql import keep_index_order, where_in

DOCUMENTS_A_PAGE = 500


class Version(NamedTuple):
    """Part of a row of `schema.collection_documents`."""

    key: int
    doc_id: str
    holder: int | None
    document: int | None
    settled: int
    job_id: str | None
    changed: int

    @property
    def is_shown(self) -> bool:
        return self.holder is not None and self.holder > 0


_VERSIONS = select(*(held.c[name] for name in Version._fields))


def versions_of(connection: Connection, scope: int, keys: Iterable[int]) -> dict[int, Version]:
    rows = where_in(connection, _VERSIONS.filter_by(scope=scope), held.c.key, keys)
    return {row.key: Version(*row) for row in rows}


def current_among(
    connection: Connection, scope: int, places: Collection[tuple[int, int]]
) -> dict[tuple[int, int], Version]:
    """Of documents given by job and number, those that are current versions."""
    keys = [
        key for job, numbers in by_job(places).items() for key in doc_keys(connection, job, numbers).values()
    ]
    found = versions_of(connection, scope, filter(None, keys)).values()
    wanted = set(places)
    return {place: each for each in found if (place := (each.holder or 0, each.document or 0)) in wanted}


def by_job(places: Iterable[tuple[Any, Any]]) -> dict[int, list[int]]:
    numbers = defaultdict(list)
    for job, number in sorted(places):
        numbers[job].append(number)
    return numbers


def in_pages(
    connection: Connection, scope: int, since: int | None, size: int = DOCUMENTS_A_PAGE
) -> Iterator[list[Version]]:
    """Those that are shown, by key. With `since`, all that changed after that edition, in that order."""
    keep_index_order(connection)
    order = held.c.key if since is None else held.c.changed
    query = _VERSIONS.filter_by(scope=scope).order_by(order).limit(size)
    last = since or 0
    while page := [Version(*row) for row in connection.execute(query.where(order > last))]:
        last = getattr(page[-1], order.name)
        yield [each for each in page if each.is_shown] if since is None else page


def holders_of(connection: Connection, versions: Iterable[Version]) -> Iterator[tuple[Job, list[int]]]:
    numbers = by_job((each.holder, each.document) for each in versions if each.is_shown)
    return ((job, numbers[key]) for key, job in jobs_where(connection, jobs.c.key.in_(numbers)).items())


def as_shown(
    connection: Connection, job: Job, numbers: Sequence[int], generation: int | None = None
) -> dict[int, list[Answer]]:
    """The documents' answers as the job's collection shows them, which is with its latest NIL ids."""
    found = shown_in(connection, job, numbers, generation)
    ids = {answer.nil_cluster for its in found.values() for answer in its if answer.nil_cluster}
    current = nil_ids.current_numbers(connection, job.scope, filter(None, map(nil_number, ids)))
    if new := {nil_id(then): nil_id(now) for then, now in current.items() if then != now}:
        for its in found.values():
            its[:] = (replace(a, nil_cluster=new[a.nil_cluster]) if a.nil_cluster in new else a for a in its)
    return found


def take_over(connection: Connection, job: Job, numbers: Sequence[int]) -> None:
    """Make these documents the current versions, unless a later feed has decided otherwise."""
    keys = doc_keys(connection, job.key, numbers)
    versions = versions_of(connection, job.scope, keys.values())
    old = {number: versions[key] for number, key in keys.items() if versions[key].settled <= job.feed.number}
    known = {number: each for number, each in old.items() if each.is_shown}
    theirs = {
        (holder.key, number): content
        for holder, its in holders_of(connection, known.values())
        for number, content in _contents(connection, holder, its).items()
    }
    ours = _contents(connection, job, list(known), job.generation)
    same = {n for n, each in known.items() if theirs[each.holder or 0, each.document or 0] == ours[n]}
    editions = iter(next_editions(connection, job.scope, len(old) - len(same)))
    new = [each._replace(holder=job.key, document=n, settled=job.feed.number) for n, each in old.items()]
    new = [
        each if each.document in same else each._replace(job_id=job.id, changed=next(editions))
        for each in new
    ]
    added = nil_ids.shown_numbers(nil_ids.numbers_in(connection, job.key, job.generation, old).values())
    _replace(connection, job.scope, list(old.values()), new, added)


def _contents(
    connection: Connection, job: Job, numbers: Sequence[int], generation: int | None = None
) -> dict[int, object]:
    """All that an export shows of each document."""
    answers = as_shown(connection, job, numbers, generation)
    return {
        number: (
            item.document,
            text,
            [replace(each, position=0, nil=None, chain=None) for each in answers[number]],
        )
        for number, (item, text) in bare_items(connection, job.key, numbers).items()
    }


def withdraw(connection: Connection, scope: int, old: Sequence[Version], feed: int) -> None:
    """The documents are shown no more. Only a feed with this number or a higher one brings them back."""
    editions = iter(next_editions(connection, scope, sum(each.is_shown for each in old)))
    new = [
        Version(
            each.key, each.doc_id, None, None, feed, None, next(editions) if each.is_shown else each.changed
        )
        for each in old
    ]
    _replace(connection, scope, old, new, Counter())


def lacking(connection: Connection, scope: int, feed: int) -> list[Version]:
    """The documents that neither this feed nor a later one has."""
    query = _VERSIONS.filter_by(scope=scope).where(held.c.fed < feed, held.c.settled < feed)
    return [Version(*row) for row in connection.execute(query)]


def _replace(
    connection: Connection, scope: int, old: Sequence[Version], new: Sequence[Version], added: Counter[int]
) -> None:
    left = by_job((each.holder, each.document) for each in old if each.holder)
    holders = jobs_where(connection, jobs.c.key.in_(left))
    gone: Counter[int] = Counter()
    for key, numbers in left.items():
        generation = holders[key].shown_generation if key > 0 else 1
        gone += nil_ids.shown_numbers(nil_ids.numbers_in(connection, key, generation, numbers).values())
        if key < 0 or holders[key].state in ("deleting", "deleted"):
            remove_documents(connection, key, numbers)
    nil_ids.resize(connection, scope, added, gone)
    _write(connection, scope, new)
    add_to(
        connection, scope, documents=sum(each.is_shown for each in new) - sum(each.is_shown for each in old)
    )


def _write(connection: Connection, scope: int, versions: Sequence[Version]) -> None:
    if versions:
        change = update(held).where(held.c.scope == scope, held.c.key == bindparam("its"))
        connection.execute(
            change, [{"its": v.key, **dict(zip(v._fields[2:], v[2:], strict=True))} for v in versions]
        )


def note_changes(connection: Connection, scope: int, versions: Collection[Version]) -> None:
    """What these show has changed, though they are the same versions."""
    editions = next_editions(connection, scope, len(versions))
    _write(
        connection,
        scope,
        [each._replace(changed=n) for each, n in zip(sorted(versions), editions, strict=True)],
    )


def note_merges(connection: Connection, scope: int, numbers: Iterable[int]) -> None:
    """The collection shows other ids for these numbers from now on."""
    places = nil_ids.documents_numbered(connection, jobs_of(connection, scope), numbers)
    note_changes(connection, scope, current_among(connection, scope, places).values())


def reach(connection: Connection, scope: int, rules: Iterable[int]) -> dict[int, tuple[int, int]]:
    """The mentions and the documents, in the current versions, of each rule that has any."""
    uses = correction_uses
    key = select(documents.c.doc_key).where(
        documents.c.job == uses.c.job, documents.c.number == uses.c.document
    )
    holder = (
        select(held.c.holder)
        .where(held.c.scope == scope, held.c.key == key.correlate(uses).scalar_subquery())
        .correlate(uses)
    )
    query = select(uses.c.rule, func.sum(uses.c.mentions), func.count()).group_by(uses.c.rule)
    query = query.where(uses.c.job.in_(jobs_of(connection, scope)), holder.scalar_subquery() == uses.c.job)
    rows = where_in(connection, query, uses.c.rule, rules)
    return {rule: (int(mentions), count) for rule, mentions, count in rows}
