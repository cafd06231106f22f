"""Jobs as the API shows them, and their controls."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from onomast.formats.documents.omissions import omissions
from onomast_workers.jobs import reopening, status
from onomast_workers.jobs.report import feed_report
from onomast_workers.jobs.status import JobStatus
from onomast_workers.store.jobs import controls, deletion
from onomast_workers.store.queue import reports
from onomast_workers.store.records import Job, get_job
from onomast_workers.web.site import Limit, OfJob, Parameters, Site, Whole

_CONTROLS = {
    "pause": controls.pause,
    "resume": reopening.resume,
    "cancel": controls.cancel,
    "retry": reopening.retry,
}


class Listing(Parameters, frozen=True):
    limit: Limit = 50
    after: Whole | None = None


class Control(OfJob, frozen=True):
    action: Literal["pause", "resume", "cancel", "retry"]


class Awaited(OfJob, frozen=True):
    wait: Annotated[float, Meta(ge=0, le=3600)] = 0
    """Seconds."""


def list_jobs(site: Site, listing: Listing) -> dict[str, Any]:
    with site.store.read() as connection:
        found = reports.newest_jobs(connection, listing.limit + 1, listing.after)
    shown = found[: listing.limit]
    return {
        "jobs": list(map(_summary, status.job_statuses(site.store, shown, with_lookups=False))),
        "next": str(shown[-1].key) if len(found) > len(shown) else None,
    }


def show_job(site: Site, named: Awaited) -> dict[str, Any]:
    return in_full(site, get_job(site.store, named.job))


def has_ended(site: Site, job_id: str) -> bool:
    return status.state_of(get_job(site.store, job_id)) != "running"


def delete_job(site: Site, named: OfJob) -> dict[str, Any]:
    [job] = deletion.delete_jobs(site.store, [named.job])
    return {"deleted": job.id}


def control_job(site: Site, control: Control) -> dict[str, Any]:
    return in_full(site, _CONTROLS[control.action](site.store, control.job))


def in_full(site: Site, job: Job) -> dict[str, Any]:
    now = status.job_status(site.store, job)
    return _summary(now) | {
        "lookups": now.lookups,
        "edition": job.edition,
        "feed": feed_report(job),
        "kept": list(job.reading.kept),
        "unread_fields": job.reading.unread_fields,
        "left_out": list(omissions(job.reading)),
        "foreign_documents": job.reading.foreign_documents,
        "actions": actions(
            job, retryable=bool(job.dead_letters or now.lookups["failed"] or now.lookups["unasked"])
        ),
    }


def actions(job: Job, *, retryable: bool) -> list[str]:
    return {
        "running": ["pause", "cancel"],
        "paused": ["resume", "cancel"],
        "cancelled": ["resume"],
        "failed": ["resume"],
        "deleting": [],
        "deleted": [],
        "done": ["retry"] * retryable,
    }[status.state_of(job)]


def _summary(now: JobStatus) -> dict[str, Any]:
    """`status --json` and what the page adds, less the lookups, which take a count for each job."""
    job, record = now.job, now.as_record()
    if job.state in ("paused", "cancelled"):
        # The page has buttons for a job that was stopped on purpose.
        record["hindrances"] = []
    del record["lookups"]
    return record | {
        "raw": job.raw,
        "histogram": job.histogram,
        "lookup_url": job.lookup_url if job.contact else None,
        "exportable": job.complete_generation is not None and job.state != "deleting",
        "actions": actions(job, retryable=False),
    }
