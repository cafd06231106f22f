"""Bringing a finished job's answers into line with a new set of corrections.

A document's answers are always worked out afresh from what the ranker gave it. So making a correction and
undoing one are the same work, and the order in which they come leaves no trace.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from msgspec.structs import replace
from sqlalchemy import Connection

from onomast.corrections.applying import Corrector
from onomast.corrections.names import name_key
from onomast.corrections.rows import Correction
from onomast.errors import InputError
from onomast.linking.pipeline import Pipeline
from onomast.records import Answer, Item
from onomast_workers.corrections.numbering import Nils, Numbering
from onomast_workers.store import corrections, indexing, lookups, rewriting
from onomast_workers.store.corrections import Bookkeeping, Entry, Held, Original
from onomast_workers.store.database import Store
from onomast_workers.store.documents import items
from onomast_workers.store.locating import job_by_key
from onomast_workers.store.naming import documents_naming
from onomast_workers.store.records import Job, lock_job
from onomast_workers.store.schema import documents

_DOCUMENTS_A_READ = 200


@dataclass
class Revision:
    """What is to be written. It is worked out with no lock held, since that is the longer part."""

    removed: list[Answer] = field(default_factory=list)
    added: list[tuple[int, Answer]] = field(default_factory=list)
    """With their documents' numbers."""
    originals: list[Original] = field(default_factory=list)
    nils: dict[int, Nils] = field(default_factory=dict)
    """Of each document that changes."""
    changed: set[tuple[int, str]] = field(default_factory=set)
    """Documents and query ids."""


def check_finished(job: Job) -> None:
    if job.state == "deleting":
        raise InputError(f"Job {job.id} is being deleted.")
    if not job.done:
        raise InputError(
            f"Job {job.id} has not finished, and is corrected when it has. "
            f"Wait for it with `onomast status {job.id} --wait`."
        )


@contextmanager
def revising(
    store: Store,
    job: Job,
    pipeline: Callable[[], Pipeline],
    *,
    add: Sequence[Entry] = (),
    drop: Collection[str] = (),
) -> Iterator[tuple[Connection, set[tuple[int, str]]]]:
    """Add and drop entries. The body joins the transaction, and gets the mentions that have changed."""
    while True:
        indexing.ensure(store, job)
        with store.snapshot() as connection:
            check_finished(job := job_by_key(connection, job.key))
            old = corrections.held_by(connection, job.key)
            kept = {entry.id: entry for entry in (*old.entries, *add) if entry.id not in drop}
            new = Held(corrections.by_age(kept.values()), old.bookkeeping)
            dropped = [entry for entry in old.entries if entry.id in drop]
            named = _documents_named(connection, job, corrections.rows_of([*add, *dropped]))
            merged = documents_merged(connection, job, old.merged, new.merged)
            corrector = Corrector(pipeline(), new.rows) if named else None
            revision = work_out(connection, job, corrector, named, merged)
        with store.write() as connection:
            locked = lock_job(connection, job.key)
            books = corrections.bookkeeping_of(connection, job.key) or Bookkeeping()
            if locked.generation != job.generation or books != old.bookkeeping:
                continue
            last_number = write(connection, locked, new, revision)
            indexing.note_documents(connection, locked, revision.nils)
            corrections.remove(connection, job.key, list(drop))
            corrections.put(connection, job.key, add)
            books = replace(books, version=books.version + 1, last_number=last_number)
            corrections.put_bookkeeping(connection, job.key, books)
            yield connection, revision.changed
            return


def _documents_named(connection: Connection, job: Job, rows: Iterable[Correction]) -> set[int]:
    """Those whose answers these rows may change. For a row with no document, the entity index tells."""
    rows = [row for row in rows if row.merge is None]
    found = rewriting.documents_with_ids(connection, job, {row.doc_id for row in rows if row.doc_id})
    for name in {row.name for row in rows if not row.doc_id}:
        found.update(documents_naming(connection, job, name, name_key))
        found.update(corrections.documents_corrected(connection, job.key, name_key(name)))
    # A dead letter has no answers to correct, and a retry will give it corrected ones.
    return found - rewriting.dead_documents(connection, job)


def documents_merged(
    connection: Connection, job: Job, before: dict[int, int], after: dict[int, int]
) -> set[int]:
    """Those whose NIL ids may change when the merges do."""
    shown = {before.get(n, n) for n in {*before, *after} if before.get(n, n) != after.get(n, n)}
    found: set[int] = set()
    for number in shown:
        members = rewriting.documents_in_cluster(connection, job, number)
        stays = after.get(number, number) == number
        # Of a cluster that stays, only mentions that were merged into it can leave.
        found.update(corrections.natural_numbers(connection, job.key, sorted(members)) if stays else members)
    return found


def work_out(
    connection: Connection, job: Job, corrector: Corrector | None, named: set[int], merged: set[int]
) -> Revision:
    """The `named` documents are corrected again. In the `merged` ones only NIL ids can change."""
    revision, numbers = Revision(), sorted(named | merged)
    for start in range(0, len(numbers), _DOCUMENTS_A_READ):
        part = numbers[start : start + _DOCUMENTS_A_READ]
        stored = rewriting.stored_in(connection, job, part)
        answers = {number: [each.answer for each in stored[number]] for number in part}
        if corrector and (some := {number: answers[number] for number in part if number in named}):
            answers |= _corrected(connection, job, corrector, some, revision)
        for number in part:
            before, after = {each.answer for each in stored[number]}, set(answers[number])
            removed, added = before - after, after - before
            revision.removed += removed
            revision.added += ((number, answer) for answer in added)
            # An answer that only makes room for a name before it has not changed.
            unplaced = [{replace(answer, position=0) for answer in side} for side in (removed, added)]
            revision.changed.update((number, answer.query_id) for answer in unplaced[0] ^ unplaced[1])
            if removed or added or number in merged:
                revision.nils[number] = Nils(
                    [each for each in stored[number] if each.answer.link is None],
                    [answer for answer in answers[number] if answer.link is None],
                )
    return revision


def _corrected(
    connection: Connection,
    job: Job,
    corrector: Corrector,
    stored: dict[int, list[Answer]],
    revision: Revision,
) -> dict[int, list[Answer]]:
    saved = corrections.original_answers(connection, job.key, list(stored))
    corrected = {}
    for number, item in items(connection, (documents.c.job == job.key) & documents.c.number.in_(stored)):
        ranked = saved.get(number)
        if ranked is None:
            ranked = _uncut(connection, job, corrector.pipeline, item, stored[number])
        corrected[number], outcomes = corrector.correct([item], ranked)
        revision.originals += (Original.of(number, each) for each in outcomes)
    return corrected


def _uncut(
    connection: Connection, job: Job, pipeline: Pipeline, item: Item, stored: list[Answer]
) -> list[Answer]:
    """With what `min_confidence` took out, since a correction carries to such mentions too.

    They are linked again, which holds only if the answers that were stored come out again.
    """
    if not job.settings.min_confidence:
        return stored
    suggestions = lookups.suggestions_of(connection, job.key, item.document.id)
    ranked = pipeline.link([item], suggestions, cut=False)
    return ranked if set(pipeline.confident([item], ranked)) == set(stored) else stored


def write(connection: Connection, job: Job, held: Held, revision: Revision) -> int:
    """With the job locked. `held` is its new corrections. Returns the `last_number` for its bookkeeping."""
    corrections.put_originals(connection, job.key, revision.originals)
    numbering = Numbering(connection, job, held, revision.nils)
    rewriting.replace_answers(connection, job, revision.removed, revision.added)
    revision.changed |= numbering.write()
    return numbering.last_number
