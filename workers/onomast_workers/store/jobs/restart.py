"""Starting a job over, so that none of its answers comes from an earlier release's linker."""

from typing import Any

from sqlalchemy import delete, func, select, update

from onomast_workers.batching import pack
from onomast_workers.store import lookups, schema
from onomast_workers.store.database import Store
from onomast_workers.store.documents import regroup, sizes
from onomast_workers.store.jobs.controls import drop_older_generations
from onomast_workers.store.records import Job, change_job, lock_job
from onomast_workers.store.schema import CONFIDENCE_BINS, answers, documents
from onomast_workers.store.sql import now

_OF_THE_EARLIER_RUN = (
    schema.batches,
    schema.dead_letters,
    schema.uncorrected,
    schema.corrected_names,
    schema.mention_parts,
    schema.document_columns,
    schema.entity_indexes,
)
_COUNTS = (
    "documents_done",
    "documents_reused",
    "characters_done",
    "linked",
    "nil",
    "dead_letters",
    "clusters",
)


def restart(store: Store, job: Job, linker: dict[str, Any]) -> Job:
    """`linker` holds the job's new columns. A complete generation can be exported until the new one is."""
    with store.write() as connection:
        if (job := lock_job(connection, job.key)).is_current:
            return job
        if job.done:
            drop_older_generations(connection, job)
        generation = job.generation + job.done
        live = (answers.c.job == job.key) & answers.c.retired.is_(None)
        linked = live & answers.c.document.is_not(None)
        connection.execute(delete(answers).where(linked, answers.c.generation == generation))
        connection.execute(update(answers).where(linked).values(retired=generation))
        for table in (schema.nil_members, schema.nil_clusters):
            connection.execute(delete(table).where(table.c.job == job.key, table.c.generation == generation))
        for table in _OF_THE_EARLIER_RUN:
            connection.execute(delete(table).where(table.c.job == job.key))
        lookups.forget(connection, job.key)
        every = [size for _, size in sizes(connection, documents.c.job == job.key)]
        regroup(connection, job.key, pack(every, lambda size: size))
        rejected = connection.execute(select(func.count()).select_from(answers).where(live)).scalar_one()
        change_job(
            connection,
            job.key,
            **linker,
            **dict.fromkeys(_COUNTS, 0),
            **dict.fromkeys(("error", "started_at", "finished_at", "last_block", "last_numbered")),
            state="active",
            phase="rank",
            generation=generation,
            queries=rejected + sum(size.queries for size in every),
            failed=rejected,
            histogram=[0] * CONFIDENCE_BINS,
            marks=[],
            phase_at=now(),
            progress_at=now(),
        )
        return lock_job(connection, job.key)
