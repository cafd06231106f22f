"""What an operator can do to a job."""

from sqlalchemy import Connection, select

from onomast.errors import InputError
from onomast.versions import code_version
from onomast_workers.store import lookups
from onomast_workers.store.database import Store
from onomast_workers.store.documents import regroup, sizes
from onomast_workers.store.queue.dispatch import recall
from onomast_workers.store.records import Job, change_job, get_job, lock_job
from onomast_workers.store.schema import batches, dead_letters, documents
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
            if not _was_stopped(job):
                raise InputError(
                    f"Job {job.id} has not finished, so there is nothing to retry yet. "
                    f"`onomast status {job.id}` says where it is."
                )
            return _wake(connection, job)
        if _has_failures(connection, job):
            check_current(job)
            lookups.reopen(connection, key)
            _open_generation(connection, job)
        return lock_job(connection, key)


def has_work_to_retry(store: Store, job: Job) -> bool:
    with store.read() as connection:
        return _has_failures(connection, job) if job.done else _was_stopped(job)


def check_current(job: Job) -> None:
    """One job never holds the answers of two linkers."""
    if job.is_current:
        return
    made = f"Job {job.id} was made by Onomast {job.code_version}, and this is {code_version()}"
    step = f"`onomast {'retry' if job.done else 'resume'} {job.id}` links all of it afresh."
    raise InputError(
        f"{made}, whose answers differ. {'Use that version.' if job.is_from_later_release else step}"
    )


def _has_failures(connection: Connection, job: Job) -> bool:
    return bool(job.dead_letters or (job.contact and lookups.unsettled(connection, job.key, 1)))


def _was_stopped(job: Job) -> bool:
    return job.generation > 1 or job.state == "failed"


def _unfinished(job: Job, verb: str) -> Job:
    if job.done:
        raise InputError(f"Job {job.id} has finished, so it cannot be {verb}.")
    return job


def _wake(connection: Connection, job: Job) -> Job:
    if job.state != "active":
        check_current(job)
        # The wait for lookups starts again, since none were asked meanwhile.
        change_job(connection, job.key, state="active", error=None, phase_at=now(), progress_at=now())
    return lock_job(connection, job.key)


def _open_generation(connection: Connection, job: Job) -> None:
    dead = select(dead_letters.c.document).where(dead_letters.c.job == job.key)
    alone = [
        [size] for _, size in sizes(connection, (documents.c.job == job.key) & documents.c.number.in_(dead))
    ]
    regroup(connection, job.key, alone)
    times = {"phase_at": now(), "progress_at": now(), "started_at": None, "finished_at": None}
    change_job(
        connection,
        job.key,
        state="active",
        phase="settle",
        generation=job.generation + 1,
        **times,
    )
