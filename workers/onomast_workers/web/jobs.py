"""Jobs as the API shows them, and their controls."""

from collections.abc import Sequence
from typing import Any, Literal

from onomast_workers.jobs import status
from onomast_workers.store import controls, lookups, reports
from onomast_workers.store.jobs import Job, get_job
from onomast_workers.store.processes import Process, live_processes
from onomast_workers.web.site import Limit, OfJob, Parameters, Site, Whole

_CONTROLS = {
    "pause": controls.pause,
    "resume": controls.resume,
    "cancel": controls.cancel,
    "retry": controls.retry,
}


class Listing(Parameters, frozen=True):
    limit: Limit = 50
    after: Whole | None = None


class Control(OfJob, frozen=True):
    action: Literal["pause", "resume", "cancel", "retry"]


def list_jobs(site: Site, listing: Listing) -> dict[str, Any]:
    with site.store.read() as connection:
        found = reports.newest_jobs(connection, listing.limit + 1, listing.after)
    alive, at = live_processes(site.store), site.store.now()
    shown = found[: listing.limit]
    return {
        "jobs": [_summary(job, alive, at) for job in shown],
        "next": str(shown[-1].key) if len(found) > len(shown) else None,
    }


def show_job(site: Site, named: OfJob) -> dict[str, Any]:
    return in_full(site, get_job(site.store, named.job))


def control_job(site: Site, control: Control) -> dict[str, Any]:
    return in_full(site, _CONTROLS[control.action](site.store, control.job))


def in_full(site: Site, job: Job) -> dict[str, Any]:
    with site.store.read() as connection:
        tally = lookups.tally(connection, job.key)
    return _summary(job, live_processes(site.store), site.store.now()) | {
        "lookups": tally,
        "actions": actions(job, retryable=bool(job.dead_letters or tally.failed or tally.unasked)),
    }


def actions(job: Job, *, retryable: bool) -> list[str]:
    return {
        "running": ["pause", "cancel"],
        "paused": ["resume", "cancel"],
        "cancelled": ["resume"],
        "failed": ["resume"],
        "deleting": [],
        "done": ["retry"] * retryable,
    }[status.state_of(job)]


def _summary(job: Job, alive: Sequence[Process], at: float) -> dict[str, Any]:
    """`status --json` and what the page adds, less the lookups, which take a count for each job."""
    # The page has buttons for a job that was stopped on purpose.
    hindrances = [] if job.state in ("paused", "cancelled") else status.hindrances(job, alive, at)
    record = status.JobStatus(job, status.progress(job), *status.pace(job, at), {}, hindrances).as_record()
    del record["lookups"]
    return record | {
        "raw": job.raw,
        "histogram": job.histogram,
        "lookup_url": job.lookup_url if job.contact else None,
        "exportable": job.complete_generation is not None and job.state != "deleting",
        "actions": actions(job, retryable=False),
    }
