"""Each queue's work and workers, which of them is the bottleneck, and which has nobody to serve it."""

from collections.abc import Sequence

from msgspec import Struct

from onomast_workers.jobs.status import unserved_queues, worker_command
from onomast_workers.queues import LINK_STAGES, QUEUES, is_embedded
from onomast_workers.store.queue.processes import Process
from onomast_workers.store.queue.reports import Load, Times
from onomast_workers.store.records import Job

_ADOPTION_SECONDS = 3
"""A coordinator takes a job that has no broker within this time."""


class Queue(Struct):
    """Its work is counted in batches, or for `lookups`, in names."""

    name: str
    waiting: int = 0
    running: int = 0
    workers: int = 0
    wait_seconds: float | None = None
    service_seconds: float | None = None
    bottleneck: bool = False
    unserved: int = 0
    """Work that no live worker can take."""
    advice: str | None = None
    command: str | None = None


def queues(
    loads: Sequence[Load], times: dict[str, Times], alive: Sequence[Process], at: float
) -> list[Queue]:
    found = {name: Queue(name, workers=sum(name in each.queues for each in alive)) for name in QUEUES}
    for name, (tasks, wait, service) in times.items():
        found[name].wait_seconds, found[name].service_seconds = wait / tasks, service / tasks
    for load in loads:
        queue = found[load.queue]
        queue.waiting += load.size * (load.state == "queued")
        queue.running += load.size * (load.state == "running")
        if load.state != "running" and load.job.state == "active" and not _is_served(load, alive, at):
            queue.unserved += load.size
            queue.advice, queue.command = _cure(load.job, load.queue, alive)
    if slowest := _bottleneck(found):
        slowest.bottleneck = True
    return list(found.values())


def _is_served(load: Load, alive: Sequence[Process], at: float) -> bool:
    job = load.job
    if not job.broker and at - job.phase_at < _ADOPTION_SECONDS:
        return True
    if is_embedded(job.broker):
        return any(each.broker == job.broker for each in alive)
    return load.queue not in unserved_queues(job, alive)


def _cure(job: Job, queue: str, alive: Sequence[Process]) -> tuple[str, str]:
    if is_embedded(job.broker):
        return "The command that ran its job has ended. Carry on with:", f"onomast resume {job.id}"
    advice = "With this store and broker in ONOMAST_STORE and ONOMAST_BROKER, start one:"
    if any(queue in each.queues for each in alive):
        advice = f"Its workers lack the KB {job.kb_fingerprint} or Onomast {job.code_version}. {advice}"
    return advice, worker_command(job, alive)


def _bottleneck(found: dict[str, Queue]) -> Queue | None:
    """Every batch passes each link stage once, so the one that takes longest for each worker sets the pace.

    The longest queue would not do: with shared workers it changes from one second to the next.
    """
    if stuck := [queue for queue in found.values() if queue.unserved]:
        return max(stuck, key=lambda queue: queue.unserved)
    stages = [found[name] for name in LINK_STAGES]
    if any(queue.waiting or queue.running for queue in stages):
        timed = [queue for queue in stages if queue.service_seconds is not None]
        return max(
            timed, key=lambda queue: (queue.service_seconds or 0) / max(queue.workers, 1), default=None
        )
    return next((found[name] for name in ("lookups", "nil") if found[name].waiting), None)
