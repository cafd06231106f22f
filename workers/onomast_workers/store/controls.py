"""What an operator can do to a job."""

from sqlalchemy import Connection, delete, select

from onomast.errors import InputError
from onomast_workers.store import lookups
from onomast_workers.store.database import Store
from onomast_workers.store.dispatch import recall
from onomast_workers.store.documents import regroup, sizes
from onomast_workers.store.jobs import Job, change_job, get_job, lock_job
from onomast_workers.store.schema import answers, batches, dead_letters, documents, nil_clusters, nil_members
from onomast_workers.store.sql import now


def pause(store: Store, job_id: str) -> Job:
    """No more batches are sent. Those in flight finish."""
    key = get_job(store, job_id).key
    with store.write() as connection:
        job = _unfinished(lock_job(connection, key), "paused")
        if job.state in ("cancelled", "failed"):
            raise InputError(f"Job {job.id} has stopped already: it is {job.state}.")
        change_job(connection, key, state="paused")
        return lock_job(connection, key)


def resume(store: Store, job_id: str) -> Job:
    """Carry on with a paused, cancelled or failed job."""
    key = get_job(store, job_id).key
    with store.write() as connection:
        return _wake(connection, lock_job(connection, key))


def cancel(store: Store, job_id: str) -> Job:
    """Drop the work in flight too. What was answered stays, until the job is deleted."""
    key = get_job(store, job_id).key
    with store.write() as connection:
        _unfinished(lock_job(connection, key), "cancelled")
        change_job(connection, key, state="cancelled")
        recall(connection, batches.c.job == key)
        return lock_job(connection, key)


def retry(store: Store, job_id: str) -> Job:
    """Open a new generation for the dead letters and the failed and unasked lookups.

    A job with none of them stays done, and one whose retry was stopped carries on with it.
    """
    key = get_job(store, job_id).key
    with store.write() as connection:
        job = lock_job(connection, key)
        if not job.done:
            if job.generation == 1 and job.state != "failed":
                raise InputError(
                    f"Job {job.id} has not finished, so there is nothing to retry yet. "
                    f"`onomast status {job.id}` says where it is."
                )
            return _wake(connection, job)
        reopened = lookups.reopen(connection, key) if job.contact else 0
        if reopened or job.dead_letters:
            _open_generation(connection, job)
        return lock_job(connection, key)


def _unfinished(job: Job, verb: str) -> Job:
    if job.done:
        raise InputError(f"Job {job.id} has finished, so it cannot be {verb}.")
    return job


def _wake(connection: Connection, job: Job) -> Job:
    if job.state != "active":
        # The wait for lookups starts again, since none were asked meanwhile.
        change_job(connection, job.key, state="active", error=None, phase_at=now(), progress_at=now())
    return lock_job(connection, job.key)


def _open_generation(connection: Connection, job: Job) -> None:
    connection.execute(delete(answers).where(answers.c.job == job.key, answers.c.retired.is_not(None)))
    for table in (nil_members, nil_clusters):
        connection.execute(delete(table).where(table.c.job == job.key, table.c.generation < job.generation))
    dead = select(dead_letters.c.document).where(dead_letters.c.job == job.key)
    alone = [
        [size] for _, size in sizes(connection, (documents.c.job == job.key) & documents.c.number.in_(dead))
    ]
    regroup(connection, job.key, alone)
    connection.execute(delete(dead_letters).where(dead_letters.c.job == job.key))
    times = {"phase_at": now(), "progress_at": now(), "finished_at": None}
    change_job(
        connection,
        job.key,
        state="active",
        phase="settle",
        generation=job.generation + 1,
        dead_letters=0,
        **times,
    )
