"""How far a job is, and what keeps it from going on."""

import shlex
from collections.abc import Sequence
from typing import Any

import msgspec
from sqlalchemy import Connection

from onomast_workers import queues
from onomast_workers.lookups.policy import Policy
from onomast_workers.pace import span
from onomast_workers.queues import EMBEDDED_SERVE, is_embedded
from onomast_workers.store import endpoints, lookups
from onomast_workers.store.database import Store
from onomast_workers.store.queue.processes import Process, live_processes
from onomast_workers.store.records import Job

_SUBMIT_SILENCE = 60
_STALLED_SECONDS = 30
_ADOPTION_SECONDS = 30
_PUBLIC = (
    *("id", "label", "phase", "generation", "error", "collection"),
    *("kb_path", "kb_fingerprint", "code_version", "model_description"),
    *("documents", "queries", "answered", "linked", "nil", "failed", "clusters"),
    *("rejected", "repaired", "dead_letters", "created_at", "started_at", "finished_at"),
)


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
    paused = max(limits.paused_until - at, 0.0) if limits else 0.0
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
    if seconds <= 0 or at - job.progress_at > max(seconds, _STALLED_SECONDS):
        return None, None
    done, left = answers, job.queries - job.answered
    if job.raw:
        done, left = characters, job.characters - job.characters_done
    return answers / seconds, left * seconds / done if done else None


def blockers(job: Job, alive: Sequence[Process], at: float) -> list[str]:
    if job.state == "deleting":
        return [f"It is being deleted. If that was cut short, run `onomast delete {job.id}`."]
    if job.done:
        return []
    if job.state != "active":
        why = f"It failed. {job.error}" if job.state == "failed" else f"It is {job.state}."
        return [f"{why} `onomast resume {job.id}` carries on with it."]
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
    # Until someone uses its broker's name, any cluster may adopt the job.
    named = any(each.broker == job.broker for each in alive)
    near = [each for each in alive if (each.broker == job.broker if named else not is_embedded(each.broker))]
    if not job.broker and not near:
        return ["Nothing is running it. Start `onomast serve`."]
    found: list[str] = []
    if not any(each.role == "coordinator" for each in near):
        others = sorted(name for name in coordinators if not is_embedded(name))
        elsewhere = (
            f" There is one for {', '.join(others)}: spell the broker alike everywhere." if others else ""
        )
        found.append(f"No coordinator runs for {job.broker or 'it'}. Start `onomast serve`.{elsewhere}")
    found += sorted({each.outage for each in near if each.outage})
    return found + _lacking_workers(job, [each for each in near if each.role == "worker"])


def _left_to_embedded_serve(job: Job, coordinators: set[str]) -> bool:
    """A `serve` with no broker takes over from a dead `link`, and takes new jobs unless a cluster runs."""
    unclaimed = is_embedded(job.broker) or (not job.broker and all(map(is_embedded, coordinators)))
    return unclaimed and EMBEDDED_SERVE in coordinators


def _lacking_workers(job: Job, workers: Sequence[Process]) -> list[str]:
    fit = [each for each in workers if job.route in each.routes]
    needed = (
        ["nil"] if job.phase == "cluster" else [q for q in queues.QUEUES if q != "lookups" or job.contact]
    )
    unserved = [queue for queue in needed if not any(queue in each.queues for each in fit)]
    if not unserved:
        return []
    start = f"onomast worker --kb {shlex.quote(job.kb_path)}"
    if fit:
        return [
            f"No live worker serves {', '.join(unserved)}. Start `{start} --queues {','.join(unserved)}`."
        ]
    theirs = sorted(
        {f"KB {kb} with Onomast {each.code_version}" for each in workers for kb in each.kb_fingerprints}
    )
    others = f" The live workers have {'; '.join(theirs)}." if theirs else ""
    return [
        f"No live worker has its KB {job.kb_fingerprint} with Onomast {job.code_version}.{others} "
        f"Start `{start}`."
    ]
