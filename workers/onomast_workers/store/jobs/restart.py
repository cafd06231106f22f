"""Starting a job over, so that none of its answers comes from an earlier release's linker."""

from typing import Any

from sqlalchemy import Connection, delete, func, select, update

from onomast_workers.batching import pack
from onomast_workers.store import lookups, schema
from onomast_workers.store.database import Store
from onomast_workers.store.documents import regroup, sizes
from onomast_workers.store.queue.dispatch import recall
from onomast_workers.store.records import Job, change_job, jobs_where, lock_job
from onomast_workers.store.schema import CONFIDENCE_BINS, answers, documents, jobs
from onomast_workers.store.sql import now

_COUNTS = ("documents_done", "documents_reused", "characters_done", "linked", "nil", "dead_letters")


def restart(store: Store, job: Job, linker: dict[str, Any]) -> Job:
    """`linker` holds the job's new columns. A complete generation can be exported until the new one is."""
    with store.write() as connection:
        if (job := lock_job(connection, job.key)).is_current:
            return job
        generation = job.generation + job.done
        live = (answers.c.job == job.key) & answers.c.retired.is_(None)
        linked = live & answers.c.document.is_not(None)
        connection.execute(delete(answers).where(linked, answers.c.generation == generation))
        connection.execute(update(answers).where(linked).values(retired=generation))
        connection.execute(delete(schema.nil_ids).filter_by(job=job.key, generation=generation))
        for table in (schema.batches, schema.dead_letters, schema.nil_groups, schema.correction_uses):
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
            **dict.fromkeys(("error", "started_at", "finished_at", "last_block", "published")),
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


def hold_earlier_jobs(connection: Connection) -> list[str]:
    """No worker of this release will take their batches. Returns what is left to the user, in sentences."""
    said = []
    for job in jobs_where(
        connection, jobs.c.phase != "done", jobs.c.state.in_(("active", "paused"))
    ).values():
        if job.is_current or job.is_from_later_release:
            continue
        if job.phase == "ingest":
            said.append(f"Job {job.id} was never stored whole. Submit its corpus again, and delete it.")
            continue
        change_job(connection, job.key, state="paused", progress_at=now())
        recall(connection, schema.batches.c.job == job.key)
        said.append(f"Job {job.id} had not finished. `onomast resume {job.id}` links it with this release.")
    return said
