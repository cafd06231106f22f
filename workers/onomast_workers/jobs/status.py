"""How far a job is, and what keeps it from going on."""

import shlex
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Connection

from onomast_workers import queues
from onomast_workers.lookups.policy import Policy
from onomast_workers.pace import span
from onomast_workers.queues import EMBEDDED_SERVE, is_embedded
from onomast_workers.store import endpoints, lookups
from onomast_workers.store.database import Store
from onomast_workers.store.queue.processes import Process, broker_outages, live_processes
from onomast_workers.store.records import Job

_SUBMIT_SILENCE = 60
_BRIEF_STALL, _LONG_STALL = 5, 30
_ADOPTION_SECONDS = 30
_PUBLIC = (
    *("id", "label", "phase", "generation", "error", "collection"),
    *("kb_path", "kb_fingerprint", "code_version", "model_description"),
    *("documents", "queries", "answered", "linked", "nil", "failed", "clusters"),
    *("rejected", "repaired", "dead_letters", "created_at", "started_at", "finished_at"),
)


class Loss(NamedTuple):
    """What was rejected or died, of all that the job was given."""

    lost: int
    given: int
    unit: str

    @classmethod
    def of(cls, job: Job) -> "Loss":
        if job.raw:
            return cls(job.rejected + job.dead_letters, job.documents + job.rejected, "documents")
        # A row that was too broken to be a query has no failed answer, and is not among the job's queries.
        lost = max(job.failed, job.rejected)
        return cls(lost, job.queries + lost - job.failed, "queries")


class JobStatus(msgspec.Struct, frozen=True):
    job: Job
    progress: float
    """The share of the corpus that has been ranked."""
    rate: float | None
    """Queries a second, of late."""
    seconds_left: float | None
    """Until ranking ends, or after that, until the job stops waiting for its lookups."""
    lookups: dict[str, int]
    blockers: list[str]
    """What keeps it from going on, in sentences that name the cure."""

    def as_record(self) -> dict[str, Any]:
        """As `status --json` has it."""
        job = self.job
        return {
            **{key: getattr(job, key) for key in _PUBLIC},
            "state": state_of(job),
            "settings": msgspec.to_builtins(job.settings),
            **{key: getattr(self, key) for key in ("progress", "rate", "seconds_left", "lookups")},
            "hindrances": self.blockers,
            "loss": Loss.of(job)._asdict(),
        }


def state_of(job: Job) -> str:
    """running, done, paused, cancelled, failed or deleting."""
    return job.state if job.state != "active" else "done" if job.done else "running"


def job_status(store: Store, job: Job) -> JobStatus:
    return job_statuses(store, [job])[0]


def job_statuses(store: Store, jobs: Sequence[Job], *, with_lookups: bool = True) -> list[JobStatus]:
    """Counting the lookups reads all of a job's names. Without them, `lookups` is empty."""
    alive, at = live_processes(store), store.now()
    with store.read() as connection:
        return [_status(connection, job, alive, at, with_lookups) for job in jobs]


def _status(
    connection: Connection, job: Job, alive: Sequence[Process], at: float, with_lookups: bool
) -> JobStatus:
    waits = job.state == "active" and job.phase == "settle" and job.contact is not None
    tally = lookups.tally(connection, job.key) if with_lookups or waits else lookups.Tally()
    found = blockers(job, alive, at)
    rate, seconds_left = (None, None) if found else pace(job, at)
    if waits and tally.pending and not found:
        seconds_left, found = _wait_for_lookups(connection, job, tally.pending, at)
    counts = msgspec.structs.asdict(tally) if with_lookups else {}
    return JobStatus(job, progress(job), rate, seconds_left, counts, found)


def _wait_for_lookups(connection: Connection, job: Job, pending: int, at: float) -> tuple[float, list[str]]:
    """The seconds left, and the cause if the wiki is failing."""
    longest = max(job.phase_at + job.lookup_wait - at, 0.0)
    limits = endpoints.limits_of(connection, job.lookup_url)
    if limits and limits.error:
        return longest, [
            f"It waits for web lookups, and {job.lookup_url} is failing: {limits.error.rstrip('.')}. "
            f"It goes on without them when --lookup-wait is over, and `onomast retry {job.id}` can ask again."
        ]
    paused = max(endpoints.paused_until(connection, job.lookup_url) - at, 0.0)
    return min(paused + pending * 60 / Policy.from_environment().rate, longest), []


def progress(job: Job) -> float:
    if job.phase not in ("ingest", "rank"):
        return 1.0
    return job.characters_done / max(job.characters, 1) if job.raw else job.answered / max(job.queries, 1)


def pace(job: Job, at: float) -> tuple[float | None, float | None]:
    """The rate and the seconds left, while the job is ranking."""
    if job.state != "active" or job.phase != "rank" or not job.marks:
        return None, None
    seconds, answers, characters = span(job.marks)
    done, left = answers, job.queries - job.answered
    if job.raw:
        done, left = characters, job.characters - job.characters_done
    if seconds <= 0 or not done:
        return None, None
    seconds_left = left * seconds / done
    # A silence disproves the figures once it is long, or once the job should have ended in it.
    patience = min(max(seconds, _LONG_STALL), _BRIEF_STALL + seconds_left)
    return (None, None) if at - job.progress_at > patience else (answers / seconds, seconds_left)


def blockers(job: Job, alive: Sequence[Process], at: float) -> list[str]:
    if job.state == "deleting":
        return [f"It is being deleted. If that was cut short, run `onomast delete {job.id}`."]
    if job.done:
        return []
    if job.state != "active":
        why = f"It failed. {job.error}" if job.state == "failed" else f"It is {job.state}."
        earlier = " Until then an export has the answers from before its retry." * (job.generation > 1)
        return [f"{why} `onomast resume {job.id}` carries on with it.{earlier}"]
    if job.phase == "ingest":
        silent = at - job.progress_at > _SUBMIT_SILENCE
        return ["Its submit stopped half-way, so it will not run. Give the same command again."] * silent
    if not job.is_current and not job.is_from_later_release:
        return [
            f"It was begun by Onomast {job.code_version}. "
            f"`onomast resume {job.id}` links it afresh with this one."
        ]
    coordinators = {each.broker for each in alive if each.role == "coordinator"}
    if job.broker not in coordinators and _left_to_embedded_serve(job, coordinators):
        if at - job.progress_at < _ADOPTION_SECONDS:
            return []
        if not job.broker:
            return [
                f"`onomast serve` runs, and has not taken it. It must be able to read the KB {job.kb_path}."
            ]
    if is_embedded(job.broker):
        stopped = job.broker not in coordinators
        return [
            f"Nothing is running it. Give the same `onomast link` again, or `onomast resume {job.id}`."
        ] * stopped
    near = _near(job, alive)
    if not job.broker and not near:
        return ["Nothing is running it. Start `onomast serve`."]
    found: list[str] = []
    if not any(each.role == "coordinator" for each in near):
        others = sorted(name for name in coordinators if not is_embedded(name))
        elsewhere = (
            f" There is one for {', '.join(others)}: spell the broker alike everywhere." if others else ""
        )
        found.append(f"No coordinator runs for {job.broker or 'it'}. Start `onomast serve`.{elsewhere}")
    return found + (broker_outages(near) or _cut_off_workers(job, near)) + _lacking_workers(job, alive)


def _near(job: Job, alive: Sequence[Process]) -> list[Process]:
    """Those of its cluster. Until someone uses its broker's name, any cluster may adopt the job."""
    named = [each for each in alive if each.broker == job.broker]
    return named or [each for each in alive if not is_embedded(each.broker)]


def _left_to_embedded_serve(job: Job, coordinators: set[str]) -> bool:
    """A `serve` with no broker takes over from a dead `link`, and takes new jobs unless a cluster runs."""
    unclaimed = is_embedded(job.broker) or (not job.broker and all(map(is_embedded, coordinators)))
    return unclaimed and EMBEDDED_SERVE in coordinators


def unserved_queues(job: Job, alive: Sequence[Process]) -> list[str]:
    """Those that the job has yet to pass, and that no live worker serves for it."""
    served = {queue for each in _near(job, alive) if job.route in each.routes for queue in each.queues}
    needed = ["nil"] if job.phase == "cluster" else queues.QUEUES
    return [queue for queue in needed if queue not in served and (queue != "lookups" or job.contact)]


def worker_command(job: Job, alive: Sequence[Process]) -> str:
    """What lets the job run to its end."""
    start = f"onomast worker --kb {shlex.quote(job.kb_path)}"
    has_some = any(job.route in each.routes for each in _near(job, alive))
    return f"{start} --queues {','.join(unserved_queues(job, alive))}" if has_some else start


def _lacking_workers(job: Job, alive: Sequence[Process]) -> list[str]:
    if not (unserved := unserved_queues(job, alive)):
        return []
    workers = [each for each in _near(job, alive) if each.role == "worker"]
    if any(job.route in each.routes for each in workers):
        lack = f"No live worker serves {', '.join(unserved)}."
    else:
        theirs = {f"KB {kb} with Onomast {x.code_version}" for x in workers for kb in x.kb_fingerprints}
        others = f" The live workers have {'; '.join(sorted(theirs))}." if theirs else ""
        lack = f"No live worker has its KB {job.kb_fingerprint} with Onomast {job.code_version}.{others}"
    return [f"{lack} Start `{worker_command(job, alive)}`."]


def _cut_off_workers(job: Job, near: Sequence[Process]) -> list[str]:
    """Unless other workers can do their part."""
    cut_off = [each for each in near if each.outage and job.route in each.routes]
    if not (cut_off and unserved_queues(job, [each for each in near if not each.outage])):
        return []
    return [f"Its workers on {cut_off[0].host} get no work. {cut_off[0].outage}"]
