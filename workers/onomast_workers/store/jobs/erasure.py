"""Taking documents out of a collection and out of every job, with all that only they had brought."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from itertools import chain
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection, delete, select, update

from onomast.clustering import profiles as signatures
from onomast.corrections.matching import as_doc_hash
from onomast.corrections.names import name_key
from onomast.corrections.rows import Correction
from onomast.errors import InputError
from onomast.records import Answer
from onomast_workers.store import corrections, schema
from onomast_workers.store.answers import nil_ids, rows
from onomast_workers.store.answers.problems import dead_among
from onomast_workers.store.answers.rows import Tally, decode_body, name_hash
from onomast_workers.store.collections import profiles, versions
from onomast_workers.store.collections.profiles import Known
from onomast_workers.store.collections.records import Collection as Record
from onomast_workers.store.documents import doc_keys, remove_documents
from onomast_workers.store.entities import index
from onomast_workers.store.lookups import expire_unused
from onomast_workers.store.records import Job, change_job, jobs_where
from onomast_workers.store.schema import answers, documents, jobs, lookups
from onomast_workers.store.schema import collection_documents as held
from onomast_workers.store.scopes import add_to, jobs_of, read_scope
from onomast_workers.store.sql import in_parts, storable, where_in

_MEMBERS_SAMPLED = 200


class Holding(NamedTuple):
    """Where some of a collection's documents are."""

    doc_ids: dict[int, str]
    """By key."""
    copies: list[Any]
    """Rows of `documents`: their versions, and their like in jobs that are in no collection."""
    twins: Counter[str]
    """By collection, the other documents that have one of their texts. Those stay."""


def keys_with_ids(
    connection: Connection, collection: Record, doc_ids: Collection[str]
) -> dict[str, set[int]]:
    """The documents that have each id, or had it in an earlier version."""
    now = select(held.c.doc_id, held.c.key).filter_by(scope=collection.scope)
    earlier = select(documents.c.doc_id, documents.c.doc_key).where(
        documents.c.job.in_(jobs_of(connection, collection.scope))
    )
    found, wanted = defaultdict(set), [storable(each) for each in doc_ids if each]
    for doc_id, key in chain(
        *(where_in(connection, query, query.selected_columns[0], wanted) for query in (now, earlier))
    ):
        if key is not None:
            found[doc_id].add(key)
    return found


def keys_mentioning(
    connection: Connection, scope: int, links: Collection[str], numbers: Collection[int], name: str
) -> set[int]:
    """The documents of which any version has one of the links or NIL numbers, or a NIL of that name.

    An answer counts although `min_confidence` or a correction hides it.
    """
    holders, ids = [scope, *jobs_of(connection, scope)], schema.nil_ids
    named = answers.c.link.is_(None) & (answers.c.name_hash == name_hash(name))
    linked = select(answers.c.job, answers.c.document).where(
        answers.c.job.in_(holders), answers.c.link.in_(links) | named
    )
    numbered = select(ids.c.job, ids.c.document).where(
        ids.c.job.in_(holders), ids.c.number.in_(numbers) | ids.c.ranked.in_(numbers)
    )
    places = {
        (job, number)
        for query in (linked, numbered)
        for job, number in connection.execute(query)
        if number is not None
    }
    keys: set[int] = set()
    for job, its in versions.by_job(places).items():
        keys.update(its if job == scope else doc_keys(connection, job, its).values())
    return keys


def holding(connection: Connection, collection: Record, keys: Collection[int]) -> Holding:
    its_jobs = jobs_of(connection, collection.scope)
    query = select(
        *(documents.c[name] for name in ("job", "number", "doc_id", "text", "doc_key", "characters"))
    )
    copies = list(where_in(connection, query.where(documents.c.job.in_(its_jobs)), documents.c.doc_key, keys))
    named, ours = {(each.doc_id, each.text) for each in copies}, {(each.job, each.number) for each in copies}
    alike = [
        each
        for each in where_in(connection, query, documents.c.text, (text for _, text in named))
        if each[:2] not in ours
    ]
    others = jobs_where(connection, jobs.c.key.in_({each.job for each in alike}))
    copies += (each for each in alike if not others[each.job].collection)
    twins = {(name, each.doc_key) for each in alike if (name := others[each.job].collection)}
    for job in {**its_jobs, **{each.job: others[each.job] for each in copies if each.job in others}}.values():
        if not job.done or job.state == "deleting":
            raise InputError(
                f"Job {job.id} has not finished, and may hold these documents. Wait for it with "
                f"`onomast status {job.id} --wait`, or remove it with `onomast delete {job.id}`."
            )
    doc_ids = {
        key: each.doc_id
        for key, each in sorted(versions.versions_of(connection, collection.scope, keys).items())
    }
    return Holding(doc_ids, copies, Counter(name for name, _ in twins))


def erase(connection: Connection, collection: Record, found: Holding) -> None:
    """With the collection locked. Of each document only its key stays, for the change feed."""
    scope, keys = collection.scope, list(found.doc_ids)
    copies = versions.by_job(each[:2] for each in found.copies)
    its_jobs = jobs_where(connection, jobs.c.key.in_(copies) | (jobs.c.collection_scope == scope))
    touched: set[int | None] = set()
    names: set[int] = set()
    for key, numbers in {**copies, scope: keys}.items():
        generation = its_jobs[key].generation if key > 0 else 1
        numbered = nil_ids.numbers_in(connection, key, generation, numbers).values()
        names.update(name for _, name, _ in rows.names_in(connection, key, generation, numbers))
        if key < 0 or its_jobs[key].collection:
            touched.update(each.ranked for its in numbered for each in its.values())
        if key > 0:
            _uncount(connection, its_jobs[key], [each for each in found.copies if each.job == key], numbered)
    versions.withdraw(
        connection, scope, list(versions.versions_of(connection, scope, keys).values()), collection.feeds + 1
    )
    for key, numbers in copies.items():
        remove_documents(connection, key, numbers)
    for part in in_parts(keys):
        blank = update(held).filter_by(scope=scope).where(held.c.key.in_(part))
        connection.execute(blank.values(doc_id="", text=b"", fields=msgspec.msgpack.encode({})))
    index.drop(connection, scope)
    _erase_profiles(connection, collection, touched)
    for job in its_jobs.values():
        _erase_in_job(connection, job, found, names)
    _erase_corrections(connection, scope, found, names, [scope, *jobs_of(connection, scope)])
    expire_unused(connection)


def _uncount(connection: Connection, job: Job, gone: list[Any], numbered: Iterable[nil_ids.Numbered]) -> None:
    read_scope(connection, job.key, lock=True)
    stored = rows.stored_rows(connection, job.key, job.generation, [each.number for each in gone])
    rows.recount(connection, job.key, Tally(), Tally(chain.from_iterable(stored.values())))
    dead = len(dead_among(connection, job, [each.number for each in gone]))
    counts = {"documents": -len(gone), "documents_done": -len(gone), "dead_letters": -dead}
    add_to(
        connection, job.key, forgotten=len(gone), characters=-sum(each.characters for each in gone), **counts
    )
    if job.state != "deleted":
        nil_ids.resize(connection, job.key, Counter(), nil_ids.shown_numbers(numbered))
    index.drop(connection, job.key)


def _erase_in_job(connection: Connection, job: Job, found: Holding, names: set[int]) -> None:
    """What a job keeps beside its documents: their rejected queries, lookups, and rows of its corrections."""
    doc_ids = {*found.doc_ids.values(), *(each.doc_id for each in found.copies)}
    doc_ids -= {
        row.doc_id
        for row in where_in(
            connection, select(documents.c.doc_id).filter_by(job=job.key), documents.c.doc_id, doc_ids
        )
    }
    if job.rejected:
        rejections = schema.rejections
        for part in in_parts(list(doc_ids)):
            gone = connection.execute(
                delete(rejections).filter_by(job=job.key).where(rejections.c.doc_id.in_(part))
            )
            add_to(connection, job.key, rejected=-gone.rowcount)
        for row in connection.execute(select(answers).filter_by(job=job.key, document=None)).all():
            if decode_body(row.body).doc_id in doc_ids:
                its = {"job": job.key, "position": row.position}
                connection.execute(delete(answers).filter_by(**its))
                numbers = (
                    delete(schema.nil_ids)
                    .filter_by(document=rows.NO_DOCUMENT, **its)
                    .returning(schema.nil_ids.c.number)
                )
                nil_ids.resize(connection, job.key, Counter(), Counter(connection.scalars(numbers)))
                rows.recount(connection, job.key, Tally(), Tally([row]))
    left_out = tuple(
        each._replace(first="a forgotten document") if any(id in each.first for id in doc_ids) else each
        for each in job.reading.left_out
    )
    if left_out != job.reading.left_out:
        change_job(connection, job.key, reading=msgspec.to_builtins(replace(job.reading, left_out=left_out)))
    if job.feed.now_articles:
        change_job(connection, job.key, feed=msgspec.to_builtins(replace(job.feed, now_articles={})))
    if any(each.job == job.key for each in found.copies):
        looked_up = connection.scalars(select(lookups.c.name).filter_by(job=job.key)).all()
        for part in in_parts(list(_unnamed(connection, [job.key], looked_up))):
            connection.execute(delete(lookups).filter_by(job=job.key).where(lookups.c.name.in_(part)))
    _erase_corrections(connection, job.key, found, names, list(jobs_of(connection, job.scope)))


def _unnamed(connection: Connection, holders: list[int], names: Collection[str]) -> set[str]:
    """Those that no answer of these jobs has."""
    query = select(answers.c.name_hash).distinct().where(answers.c.job.in_(holders))
    present = {each for (each,) in where_in(connection, query, answers.c.name_hash, map(name_hash, names))}
    return {name for name in names if name_hash(name) not in present}


def _erase_corrections(
    connection: Connection, scope: int, found: Holding, names: set[int], holders: list[int]
) -> None:
    """Those that were made for the documents, and those whose name only the documents had."""
    standalone = scope > 0 and not read_scope(connection, scope).collection
    ours = [each for each in found.copies if each.job == scope]
    keys = {each.doc_key for each in ours} if standalone else found.doc_ids.keys()
    places = {mark for each in ours for mark in (each.doc_id, as_doc_hash(each.text))}
    entries = corrections.entries_of(connection, scope)
    theirs = {row.name for row in corrections.rows_of(entries) if name_hash(row.name) in names}
    unnamed = _unnamed(connection, holders, theirs)

    def stays(row: Correction) -> bool:
        if row.doc_key is not None:
            return row.doc_key not in keys
        return (row.doc_hash or row.doc_id) not in places and row.name not in unnamed

    for entry in entries:
        if (kept := tuple(filter(stays, entry.rows))) == entry.rows:
            continue
        if kept:
            corrections.put(connection, scope, [replace(entry, rows=kept)], unanchored=None)
        else:
            corrections.remove(connection, scope, entry)


def _erase_profiles(connection: Connection, collection: Record, touched: set[int | None]) -> None:
    """A profile is made anew from the mentions that are left, if the documents may have added to it.

    Their earlier versions may be gone already, so that holds for each one with a name that no answer has.
    """
    scope, holders = collection.scope, [collection.scope, *jobs_of(connection, collection.scope)]
    stale = {}
    for page in profiles.every_profile(connection, collection):
        unnamed = _unnamed(connection, holders, {name for each in page for name in each.names})
        sizes = nil_ids.sizes_of(connection, scope, (each.number for each in page))
        for each in page:
            # One that has a size and no answers at all is from a job that 0.1.0 deleted.
            is_ancient = (
                each.number in sizes and unnamed.issuperset(each.names) and each.number not in touched
            )
            if each.number in touched or (not unnamed.isdisjoint(each.names) and not is_ancient):
                stale[each.number] = each
    survivors = nil_ids.without_aliases(connection, scope, filter(None, touched))
    stale |= profiles.profiles_of(connection, scope, survivors.values())
    parts = {number: number for number in stale} | nil_ids.aliases_of(connection, scope, stale)
    ids, members = schema.nil_ids, defaultdict[int, list[Answer]](list)
    body = select(answers.c.body).where(
        answers.c.job == ids.c.job, answers.c.position == ids.c.position, ~answers.c.derived
    )
    query = select(ids.c.ranked, body.limit(1).scalar_subquery()).where(ids.c.job.in_(holders))
    for number, its_body in where_in(connection, query, ids.c.ranked, parts):
        if len(members[parts[number]]) < _MEMBERS_SAMPLED:
            members[parts[number]].append(decode_body(its_body))
    profiles.remove_profiles(connection, scope, stale)
    profiles.write_profiles(
        connection, scope, filter(None, (_profile(stale[number], its) for number, its in members.items()))
    )
    add_to(connection, scope, version=1)


def _profile(old: Known, members: list[Answer]) -> Known | None:
    names = [name for name, _ in Counter(" ".join(each.name.split()) for each in members).most_common()]
    if parts := sorted({each.nil.signature for each in members if each.nil and each.nil.signature}):
        return old._replace(
            profile=signatures.encode(signatures.merged(list(map(signatures.decode, parts)))), names=names
        )
    # The clusterer `name` has no signatures, and 0.2.0 kept none of a deleted job.
    is_theirs = not old.profile or name_key(signatures.decode(old.profile).name.written) in map(
        name_key, names
    )
    return old._replace(names=names) if is_theirs else None
