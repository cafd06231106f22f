"""The whole system at one moment: what the dashboard's first page shows."""

from itertools import islice
from typing import Annotated, Any, get_args

from msgspec import Meta
from sqlalchemy import Connection

from onomast_workers.lookups.protocol import Outcome
from onomast_workers.store import lookups
from onomast_workers.store.answers.problems import dead_letters_of, rejection_reasons
from onomast_workers.store.collections.records import list_collections
from onomast_workers.store.endpoints import requests_sent
from onomast_workers.store.jobs.deletion import store_size
from onomast_workers.store.queue import reports
from onomast_workers.store.queue.processes import live_processes
from onomast_workers.store.records import Job
from onomast_workers.store.schema import SLOT_SECONDS
from onomast_workers.web.backlog import queues
from onomast_workers.web.jobs import actions
from onomast_workers.web.site import Limit, Parameters, Site

ANSWER_OUTCOMES = ("linked", "nil", "failed")
LOOKUP_OUTCOMES = get_args(Outcome)

_MOST_POINTS = 120
_RATE_SECONDS = 20
_TROUBLES = 3


class Extent(Parameters, frozen=True):
    seconds: Annotated[int, Meta(ge=60, le=7 * 86_400)] = 600
    troubled: Limit = 5
    """How many of the jobs that need attention to list."""


def overview(site: Site, asked: Extent) -> dict[str, Any]:
    store = site.store
    at = store.now()
    alive = live_processes(store)
    workers = [each for each in alive if each.role == "worker"]
    with store.read() as connection:
        loads = reports.loads(connection, at)
        totals = reports.totals(connection)
        troubled, troubled_total = reports.troubled_jobs(connection, asked.troubled)
        return {
            "at": at,
            "rate": _rate(connection, at),
            "throughput": _throughput(connection, at, asked.seconds),
            "jobs": reports.jobs_by_state(connection),
            "answers": {name: int(totals["answers"][name]) for name in ANSWER_OUTCOMES},
            "workers": len(workers),
            "hosts": len({each.host for each in workers}),
            "queues": queues(loads, reports.latest_times(connection, at), alive, at),
            "unsent": sum(load.size for load in loads if load.state == "waiting"),
            "lookups": {
                "sent": requests_sent(totals),
                "outcomes": {name: int(totals["lookups"][name]) for name in LOOKUP_OUTCOMES},
                "endpoints": reports.endpoints(connection, at),
            },
            "troubled": [_troubles(site, connection, job) for job in troubled],
            "troubled_total": troubled_total,
            "collections": list_collections(store),
            "store": {"kind": "SQLite" if store.path else "PostgreSQL", "bytes": store_size(store)},
        }


def _slot(at: float) -> int:
    return int(at // SLOT_SECONDS) * SLOT_SECONDS


def _rate(connection: Connection, at: float) -> float:
    start = _slot(at) - _RATE_SECONDS
    return sum(reports.answered_since(connection, start).values()) / (at - start)


def _throughput(connection: Connection, at: float, seconds: int) -> dict[str, Any]:
    """Whole slots only, since the one in progress would always look like a fall."""
    step = -(-seconds // (_MOST_POINTS * SLOT_SECONDS)) * SLOT_SECONDS
    points = seconds // step
    start = _slot(at) - points * step
    answered = reports.answered_since(connection, start, step)
    return {"start": start, "step": step, "rates": [answered.get(n, 0) / step for n in range(points)]}


def _troubles(site: Site, connection: Connection, job: Job) -> dict[str, Any]:
    # Counting reads all of a job's names.
    tally = lookups.tally(connection, job.key) if job.contact else lookups.Tally()
    return {
        "id": job.id,
        "label": job.label,
        "actions": actions(job, retryable=bool(job.dead_letters or tally.failed or tally.unasked)),
        "error": job.error,
        "rejected": job.rejected,
        "dead_letters": job.dead_letters,
        "lookups": tally,
        "first_dead_letters": [
            each._asdict() for each in islice(dead_letters_of(site.store, job), _TROUBLES)
        ],
        "first_rejections": list(islice(rejection_reasons(site.store, job), _TROUBLES)),
        "first_lookups": [each._asdict() for each in lookups.unsettled(connection, job.key, _TROUBLES)],
    }
