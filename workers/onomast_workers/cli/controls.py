"""`onomast retry`, `pause`, `resume`, `cancel` and `delete`."""

from collections.abc import Callable
from contextlib import nullcontext
from math import isfinite
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from onomast.errors import InputError
from onomast_workers.cli.options import Format, JobId, Kb, StoreUrl, Workers
from onomast_workers.cli.output import Output
from onomast_workers.cli.phrases import counted, megabytes, say
from onomast_workers.queues import is_embedded

if TYPE_CHECKING:
    from onomast_workers.store.database import Store
    from onomast_workers.store.records import Job

Wait = Annotated[bool, typer.Option("--wait", help="Wait until a cluster has finished the job.")]
OutIfAny = Annotated[
    Path | None, typer.Option("--out", "-o", dir_okay=False, help="Wait for the job, and write its answers.")
]


def retry(
    job_id: JobId,
    out: OutIfAny = None,
    format: Format = None,
    wait: Wait = False,
    kb: Kb = None,
    workers: Workers = None,
    store_url: StoreUrl = None,
) -> None:
    """Try a job's dead letters and its failed and unasked lookups again."""
    from onomast_workers.jobs import reopening

    output = Output(out, format) if out else None
    with _open(store_url) as store:
        if (job := _reopen(reopening.retry, store, job_id, kb, output)).done:
            say(f"Job {job.id} has no dead letter and no failed or unasked lookup, so nothing is retried.")
        _carry_on(store, job, output, wait, kb, workers)


def resume(
    job_id: JobId,
    out: OutIfAny = None,
    format: Format = None,
    wait: Wait = False,
    kb: Kb = None,
    workers: Workers = None,
    store_url: StoreUrl = None,
) -> None:
    """Carry on with a job that was paused, cancelled or interrupted, or that failed."""
    from onomast_workers.jobs import reopening

    output = Output(out, format) if out else None
    with _open(store_url) as store:
        _carry_on(store, _reopen(reopening.resume, store, job_id, kb, output), output, wait, kb, workers)


def pause(job_id: JobId, store_url: StoreUrl = None) -> None:
    """Send no more of a job's batches. Those under way finish."""
    from onomast_workers.store.jobs import controls

    with _open(store_url) as store:
        controls.pause(store, job_id)
    say(f"Job {job_id} is paused. `onomast resume {job_id}` carries on with it.")


def cancel(job_id: JobId, store_url: StoreUrl = None) -> None:
    """Stop a job, and drop its work under way."""
    from onomast_workers.store.jobs import controls

    with _open(store_url) as store:
        controls.cancel(store, job_id)
    say(f"Job {job_id} is cancelled. `onomast delete {job_id}` removes what it stored.")


def delete(
    job_ids: Annotated[
        list[str] | None, typer.Argument(metavar="[JOB]...", help="The jobs to remove.")
    ] = None,
    older_than: Annotated[
        float | None,
        typer.Option(metavar="DAYS", help="Remove the jobs that finished or stopped at least so long ago."),
    ] = None,
    store_url: StoreUrl = None,
) -> None:
    """Remove jobs and the text that only they used. A collection keeps the documents that it shows."""
    from onomast_workers.store.jobs import deletion

    if bool(job_ids) == (older_than is not None):
        raise InputError("Name the jobs to delete, or give --older-than DAYS, but not both.")
    if older_than is not None and not (isfinite(older_than) and older_than >= 0):
        raise InputError(f"--older-than is {older_than:g}. Give a number of days, 0 or more.")
    with _open(store_url) as store:
        before = deletion.store_size(store)
        if older_than is None:
            gone = deletion.delete_jobs(store, job_ids or ())
        else:
            gone = deletion.delete_older_than(store, older_than)
        after = deletion.store_size(store)
    say(
        f"Deleted {counted(len(gone), 'job')}. The store went from {megabytes(before)} to {megabytes(after)}."
    )
    for name in sorted({job.collection for job in gone if job.collection}):
        say(f"Collection {name} keeps the documents that it shows. `onomast forget` erases documents.")


def _open(store_url: str | None) -> "Store":
    from onomast_workers.store.database import Store

    return Store.open(store_url, create=False)


def _reopen(
    action: Callable[["Store", str, Path | None], "Job"],
    store: "Store",
    job_id: str,
    kb: Path | None,
    output: Output | None,
) -> "Job":
    """What would stop the job is found before it is changed."""
    from onomast_workers.jobs.reopening import open_kb
    from onomast_workers.store.records import get_job

    job = get_job(store, job_id)
    if output:
        output.keep_clear_of_jobs(store, job)
    if is_embedded(job.broker) and job.is_current:
        open_kb(job, kb)
    reopened = action(store, job_id, kb)
    if reopened.code_version != job.code_version:
        say(f"Onomast {job.code_version} began job {job.id}, so all its documents are linked afresh.")
    return reopened


def _carry_on(
    store: "Store", job: "Job", output: Output | None, wait: bool, kb: Path | None, workers: int | None
) -> None:
    """A job that `link` ran with no broker runs here, and any other is left to its cluster."""
    from onomast_workers.cli.following import Follower
    from onomast_workers.cli.summary import conclude
    from onomast_workers.jobs.status import job_status
    from onomast_workers.processes.embedded import OwnRun

    if job.phase == "ingest":
        say(f"Job {job.id} is not yet stored whole. If its `link` or `submit` has stopped, give that again.")
        raise typer.Exit(3)
    here = is_embedded(job.broker)
    if not (here or wait or output or job.done):
        say(f"Job {job.id} goes on. `onomast status {job.id} --wait` follows it.")
        say(*job_status(store, job).blockers)
        return
    with (
        OwnRun(store, kb or Path(job.kb_path), workers=workers) if here else nullcontext() as run,
        Follower(
            store, run, f"`onomast resume {job.id}` carries on." if here else "The job goes on."
        ) as follower,
    ):
        job = follower.to_the_end(job)
    if output:
        output.write(store, job)
    status = conclude(store, job, output)
    if not output:
        say(f"`onomast export {job.id} -o FILE` writes the answers.")
    raise typer.Exit(status)
