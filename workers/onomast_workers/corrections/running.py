"""The corrections that a job runs with: its file's, and those that it inherits from its collection."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from onomast.clustering import nil_id
from onomast.corrections.applying import Corrector
from onomast.corrections.rows import Correction, CorrectionsFile
from onomast.errors import InputError, quoted
from onomast.linking.pipeline import Pipeline
from onomast_workers.corrections import revising
from onomast_workers.corrections.linkers import corrector_for
from onomast_workers.store import clusters, corrections, rewriting
from onomast_workers.store.clusters import Block, Group
from onomast_workers.store.collections import survivors
from onomast_workers.store.corrections import Bookkeeping, Entry
from onomast_workers.store.database import Store
from onomast_workers.store.queue import claims
from onomast_workers.store.queue.claims import Claim
from onomast_workers.store.records import Job, lock_job
from onomast_workers.store.sql import clock


def check_nil_ids(store: Store, collection: str, file: CorrectionsFile) -> None:
    """The collection would otherwise give such an id to another entity later."""
    with store.read() as connection:
        last = rewriting.last_number(connection, collection)
    for index, row in enumerate(file.rows):
        for number in row.nil_numbers:
            if not 1 <= number <= last:
                raise InputError(
                    f"{file.place(index)}: collection {quoted(collection)} has no {nil_id(number)}. "
                    "Give one of its ids, or NIL:label to make a new cluster."
                )


def begin(store: Store, job: Job, rows: Sequence[Correction]) -> None:
    """Fix what the job runs with, before any of its documents is stored. Only the first call does."""
    if not rows and not job.collection:
        return
    with store.write() as connection:
        lock_job(connection, job.key)
        if corrections.bookkeeping_of(connection, job.key) is None:
            entries = corrections.entries_of(connection, job.collection) if job.collection else []
            entries += [Entry("file", "file", tuple(rows), job.id, clock(connection))] if rows else []
            corrections.put(connection, job.key, entries)
            corrections.put_bookkeeping(connection, job.key, Bookkeeping())


def corrector_of(store: Store, job: Job, pipeline: Pipeline) -> Corrector | None:
    """None if the job has no corrections. They do not change while it runs."""
    with store.read() as connection:
        if (books := corrections.bookkeeping_of(connection, job.key)) is None:
            return None
        version = (job.id, job.created_at, books.version)
        corrector = corrector_for(pipeline, version, lambda: corrections.held_by(connection, job.key).rows)
    return corrector if corrector.rows else None


def caught_up(store: Store, job: Job, pipeline: Pipeline) -> Job:
    """Give a finished job what its collection has gained and lost in corrections since it ran."""
    if not job.collection or not job.done:
        return job
    with store.snapshot() as connection:
        held = {entry.id for entry in corrections.entries_of(connection, job.key) if entry.kind != "file"}
        wanted = corrections.entries_of(connection, job.collection)
    add, drop = [entry for entry in wanted if entry.id not in held], held - {entry.id for entry in wanted}
    if not add and not drop:
        return job
    with revising.revising(store, job, lambda: pipeline, add=add, drop=drop) as (connection, _):
        return lock_job(connection, job.key)


def keeping_ids(store: Store, job: Job, blocks: Sequence[Block], groups: list[Group]) -> list[Group]:
    """Outside a collection a retry numbers the clusters anew, unless corrections may name the old ids."""
    if job.complete_generation is None:
        return groups
    with store.read() as connection:
        books = corrections.bookkeeping_of(connection, job.key)
    if not books or not books.last_number:
        return groups
    return list(_by_old_number(groups, clusters.exported_numbers(store, job, blocks)))


def _by_old_number(groups: Iterable[Group], exported: dict[int, int]) -> Iterator[Group]:
    for mentions, _ in groups:
        numbers = Counter(exported[each.position] for each in mentions if each.position in exported)
        if numbers:
            [(usual, _)] = numbers.most_common(1)
            yield from (Group([each], exported.get(each.position, usual)) for each in mentions)
        else:
            yield Group(mentions)


def give_nil_ids(store: Store, claim: Claim) -> Job:
    """Once the job's mentions are clustered: enter those that were given an id, and show the merges.

    Doing it again changes nothing. Returns the job with its new count of clusters.
    """
    with store.write() as connection:
        job = lock_job(connection, claim.job.key)
        claims.hold(connection, claim)
        held = corrections.held_by(connection, job.key)
        if not (numbers := {number for row in held.rows for number in row.nil_numbers}):
            return job
        if job.collection:
            aliases = {
                n: now for n, now in survivors(connection, job.collection, numbers).items() if n != now
            }
            held = replace(held, bookkeeping=replace(held.bookkeeping, aliases=aliases))
            corrections.put_bookkeeping(connection, job.key, held.bookkeeping)
        concerned = revising.documents_merged(connection, job, {}, held.merged)
        concerned |= rewriting.documents_given_ids(connection, job)
        revising.write(connection, job, held, revising.work_out(connection, job, None, set(), concerned))
        return lock_job(connection, job.key)
