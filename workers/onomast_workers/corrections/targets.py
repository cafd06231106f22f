"""The entities of a collection's corrections in the KB of each of its jobs."""

from collections.abc import Sequence

from msgspec.structs import replace
from sqlalchemy import Connection

from onomast.clustering import nil_id
from onomast.corrections.entities import rebound, resolved
from onomast.corrections.rows import Correction, CorrectionsFile
from onomast.errors import InputError, quoted
from onomast.linking.pipeline import Pipeline
from onomast_workers.corrections.pipelines import Pipelines
from onomast_workers.store import corrections
from onomast_workers.store.collections.records import find_collection
from onomast_workers.store.corrections import Entry
from onomast_workers.store.database import Store
from onomast_workers.store.records import Job
from onomast_workers.store.scopes import jobs_of, read_scope
from onomast_workers.store.sql import clock


def check_nil_ids(connection: Connection, name: str, file: CorrectionsFile) -> None:
    """The collection would otherwise give such an id to another entity later."""
    last = collection.last_number if (collection := find_collection(connection, name)) else 0
    for index, row in enumerate(file.rows):
        for number in row.nil_numbers:
            if not 1 <= number <= last:
                raise InputError(
                    f"{file.place(index)}: collection {quoted(name)} has no {nil_id(number)}. "
                    "Give one of its ids, or NIL:label to make a new cluster."
                )


def begin(connection: Connection, job: Job, file: Sequence[Correction], pipeline: Pipeline) -> None:
    """Store a new job's file, and each of its collection's corrections whose entity is otherwise in its KB.

    One whose entity that KB lacks has no rows in this job.
    """
    if file and "file" not in corrections.ids_of(connection, job.key):
        corrections.put(connection, job.key, [Entry("file", "file", tuple(file), job.id, clock(connection))])
    if job.collection:
        anchor(connection, job.scope, pipeline)
        linking = [
            each for each in corrections.entries_of(connection, job.scope) if each.rows[0].names_an_entity
        ]
        anew = iter(rebound(pipeline.kb, corrections.rows_of(linking)))
        theirs = [(entry, tuple(next(anew) for _ in entry.rows)) for entry in linking]
        changed = [
            replace(old, rows=new if new[0].target else ())
            for old, new in theirs
            if new != old.rows or not new[0].target
        ]
        corrections.put(connection, job.key, changed)


def anchor_all(store: Store, scope: int, pipelines: Pipelines) -> None:
    """Anchor the list of a job or a collection, and its jobs' files."""
    with store.read() as connection:
        jobs = jobs_of(connection, scope)
        waiting = corrections.with_unanchored(connection, [scope, *jobs]) if jobs else ()
    for each in waiting:
        pipeline = pipelines.latest(jobs.get(each) or jobs[max(jobs)])
        with store.write() as connection:
            read_scope(connection, scope, lock=True)
            anchor(connection, each, pipeline)


def anchor(connection: Connection, scope: int, pipeline: Pipeline) -> None:
    """0.2.0 kept only the title of a correction's entity. Fix what that means, at the first chance."""
    for entry in corrections.entries_of(connection, scope, unanchored=True):
        rows = tuple(new or old for old, new in zip(entry.rows, resolved(pipeline, entry.rows), strict=True))
        corrections.put(connection, scope, [replace(entry, rows=rows)])
