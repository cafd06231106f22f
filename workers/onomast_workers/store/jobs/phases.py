"""A job's way from phase to phase: ingest, rank, settle lookups, relink, cluster, done."""

from sqlalchemy import Connection, insert, select

from onomast_workers.batching import pack
from onomast_workers.store import lookups
from onomast_workers.store.answers.nil_ids import forget_labels
from onomast_workers.store.database import Store
from onomast_workers.store.documents import regroup, sizes
from onomast_workers.store.jobs.blocks import keeps_numbers
from onomast_workers.store.records import Job, Phase, change_job, lock_job
from onomast_workers.store.schema import batches, documents
from onomast_workers.store.sql import now


def advance(store: Store, key: int) -> Phase | None:
    """Move the job past every phase that has no work left, and return the phase that it entered, if any.

    The NIL consumer takes the last step, to done.
    """
    entered = None
    with store.write() as connection:
        while (job := lock_job(connection, key)).state == "active" and not _has_batches(connection, job):
            if (phase := _leave(connection, job)) is None:
                break
            change_job(connection, key, phase=phase, phase_at=now(), progress_at=now())
            entered = phase
    return entered


def has_lookups_to_ask(store: Store, job: Job) -> bool:
    if not job.contact or job.phase not in ("rank", "settle"):
        return False
    with store.read() as connection:
        return lookups.has_pending(connection, job.key)


def _has_batches(connection: Connection, job: Job) -> bool:
    return (
        connection.execute(select(batches.c.id).where(batches.c.job == job.key).limit(1)).first() is not None
    )


def _leave(connection: Connection, job: Job) -> Phase | None:
    if job.phase == "rank":
        return "settle"
    if job.phase == "settle":
        return "relink" if not job.contact or _settle(connection, job) else None
    if job.phase == "relink":
        change_job(connection, job.key, last_block=None, published=None)
        if not keeps_numbers(connection, job):
            change_job(connection, job.key, last_number=0)
            forget_labels(connection, job.key)
        connection.execute(insert(batches).values(job=job.key, kind="nil", state="waiting", stage="nil"))
        return "cluster"
    return None


def _settle(connection: Connection, job: Job) -> bool:
    """Once the lookups are over or out of time, batch the documents that have a new suggestion."""
    waited = connection.execute(select(now())).scalar_one() - job.phase_at
    if waited < job.lookup_wait and lookups.has_pending(connection, job.key):
        return False
    lookups.close(connection, job.key)
    if stale := set(lookups.take_stale_documents(connection, job.key)):
        chosen = [size for doc_id, size in sizes(connection, documents.c.job == job.key) if doc_id in stale]
        regroup(connection, job.key, pack(chosen, lambda size: size))
    return True
