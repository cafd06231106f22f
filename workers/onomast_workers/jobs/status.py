"""How far a job is, and what keeps it from going on."""

import shlex
from collections.abc import Sequence
from typing import Any

import msgspec

from onomast_workers.queues import QUEUES, is_embedded
from onomast_workers.store import lookups
from onomast_workers.store.database import Store
from onomast_workers.store.jobs import Job
from onomast_workers.store.processes import Process, live_processes

_SUBMIT_SILENCE = 60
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
    """Until ranking ends."""
    lookups: dict[str, int]
    hindrances: list[str]

    def as_record(self) -> dict[str, Any]:
        """As `status --json` has it."""
        job = self.job
        return {
            **{key: getattr(job, key) for key in _PUBLIC},
            "state": state_of(job),
            "settings": msgspec.to_builtins(job.settings),
            **{key: getattr(self, key) for key in self.__struct_fields__ if key != "job"},
        }


def state_of(job: Job) -> str:
    """running, done, paused, cancelled, failed or deleting."""
    return job.state if job.state != "active" else "done" if job.done else "running"


def job_status(store: Store, job: Job) -> JobStatus:
    with store.read() as connection:
        tally = lookups.tally(connection, job.key)
    at = store.now()
    found = hindrances(job, live_processes(store), at)
    return JobStatus(job, progress(job), *pace(job, at), msgspec.structs.asdict(tally), found)


def progress(job: Job) -> float:
    if job.phase not in ("ingest", "rank"):
        return 1.0
    return job.characters_done / max(job.characters, 1) if job.raw else job.answered / max(job.queries, 1)


def pace(job: Job, at: float) -> tuple[float | None, float | None]:
    """The rate and the seconds left, while the job is ranking."""
    if job.state != "active" or job.phase != "rank" or not job.marks:
        return None, None
    since, answered, characters = job.marks[0]
    seconds = max(at - since, 0.001)
    done, left = job.answered - answered, job.queries - job.answered
    if job.raw:
        done, left = job.characters_done - characters, job.characters - job.characters_done
    return (job.answered - answered) / seconds, left * seconds / done if done else None


def hindrances(job: Job, alive: Sequence[Process], at: float) -> list[str]:
    """Sentences, each with its cure."""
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
    coordinators = {each.broker for each in alive if each.role == "coordinator"}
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
    found = []
    if not any(each.role == "coordinator" for each in near):
        others = sorted(name for name in coordinators if not is_embedded(name))
        elsewhere = (
            f" There is one for {', '.join(others)}: spell the broker alike everywhere." if others else ""
        )
        found.append(f"No coordinator runs for {job.broker or 'it'}. Start `onomast serve`.{elsewhere}")
    return found + _lacking_workers(job, [each for each in near if each.role == "worker"])


def _lacking_workers(job: Job, workers: Sequence[Process]) -> list[str]:
    fit = [each for each in workers if job.route in each.routes]
    needed = ["nil"] if job.phase == "cluster" else [q for q in QUEUES if q != "lookups" or job.contact]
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
