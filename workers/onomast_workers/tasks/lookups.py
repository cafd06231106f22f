"""The `lookups` queue. Its messages need no claim: the coordinator sends more while names are pending."""

import structlog

from onomast_workers.lookups import asking
from onomast_workers.lookups.protocol import Endpoint
from onomast_workers.outages import Outage
from onomast_workers.store.database import Store
from onomast_workers.store.records import Job, UnknownJob, get_job

log = structlog.get_logger()


def endpoint_of(job: Job) -> Endpoint | None:
    return Endpoint(job.lookup_url, job.contact) if job.contact else None


def run(store: Store, job_id: str) -> None:
    try:
        job = get_job(store, job_id)
        if job.state == "active" and (endpoint := endpoint_of(job)):
            asking.drain(store, job.key, endpoint)
    except (Outage, UnknownJob) as error:
        log.warning("lookups.skipped", job=job_id, error=str(error))
