"""Running jobs with no server: a coordinator and workers that belong to this process."""

import fcntl
import os
import secrets
import shutil
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

import structlog

from onomast.errors import InputError
from onomast_workers.brokers.opening import open_broker
from onomast_workers.home import HOME, make_home
from onomast_workers.jobs.coordinator import Coordinator
from onomast_workers.jobs.reopening import open_kb
from onomast_workers.outages import Outage
from onomast_workers.processes.children import Child
from onomast_workers.processes.supervisor import Supervisor
from onomast_workers.queues import EMBEDDED, EMBEDDED_SERVE, is_embedded
from onomast_workers.store.database import Store
from onomast_workers.store.queue.blame import fail_job
from onomast_workers.store.queue.dispatch import jobs_elsewhere, move_job, survey
from onomast_workers.store.queue.processes import (
    Process,
    beat,
    has_coordinator,
    live_processes,
    sign_off,
    sign_off_broker,
)
from onomast_workers.store.records import Job, UnknownJob
from onomast_workers.timing import Every, Timing

log = structlog.get_logger()

_IDLE_SECONDS = 120


class RunFolder:
    """A folder under .onomast/runs that is locked while its process lives, however that ends."""

    def __init__(self, path: Path, lock: int) -> None:
        self.path = path
        self._lock = lock

    @classmethod
    def take(cls, name: str) -> "RunFolder | None":
        """None if another process has it. This also clears away what killed runs left."""
        runs = make_home() / "runs"
        runs.mkdir(exist_ok=True)
        cls.clear_abandoned()
        (runs / name).mkdir(exist_ok=True)
        return cls._lock_at(runs / name)

    @classmethod
    def clear_abandoned(cls) -> None:
        for other in HOME.glob("runs/*"):
            if abandoned := cls._lock_at(other):
                abandoned.close()

    @classmethod
    def _lock_at(cls, path: Path) -> "RunFolder | None":
        try:
            lock = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
        except (FileNotFoundError, NotADirectoryError):
            return None
        with suppress(BlockingIOError, FileNotFoundError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if os.path.samestat(os.fstat(lock), path.stat()):
                return cls(path, lock)
        os.close(lock)
        return None

    def close(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)
        os.close(self._lock)


class LocalCluster:
    """A coordinator and workers for one KB, on Redis or on a spool in the folder, which it closes."""

    def __init__(
        self,
        store: Store,
        folder: RunFolder,
        job: Job,
        kb: Path,
        *,
        workers: int | None,
        redis: str | None = None,
        spares: list[Child] | None = None,
    ) -> None:
        with ExitStack() as stack:
            stack.callback(folder.close)
            timing = Timing.from_environment()
            spool = folder.path / f"{EMBEDDED}-{secrets.token_hex(4)}"
            spool.mkdir()
            self.broker = open_broker(redis or spool, store.token)
            stack.callback(self.broker.close)
            self.broker.check_rights()
            self._coordinator = Coordinator(store, self.broker, timing)
            stack.callback(self._coordinator.close)
            self._supervisor = Supervisor(
                store,
                self.broker,
                kb,
                timing,
                workers=workers,
                fingerprint=job.kb_fingerprint,
                log_level="warning",
                spares=spares,
            )
            stack.callback(self._supervisor.stop, gently=False)
            self.tick()
            self.close = stack.pop_all().close

    def tick(self) -> float:
        self._supervisor.tick()
        return self._coordinator.tick()


class OwnRun:
    """Sees one job through, with a local cluster of its own unless another process is already running it."""

    def __init__(
        self,
        store: Store,
        kb: Path,
        *,
        workers: int | None,
        redis: str | None = None,
        spares: list[Child] | None = None,
    ) -> None:
        self._store = store
        self._kb = kb
        self._workers = workers
        self._redis = redis
        self._spares = spares
        self._cluster: LocalCluster | None = None
        self._check = Every(1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._cluster:
            self._cluster.close()

    def tick(self, job: Job) -> float:
        """Returns the seconds until the next tick."""
        if not self._drives(job) and self._check.due():
            self._take_over(job)
        return self._cluster.tick() if self._cluster else 0.25

    def _drives(self, job: Job) -> bool:
        return self._cluster is not None and job.broker == self._cluster.broker.name

    def _take_over(self, job: Job) -> None:
        if self._cluster is None:
            if not self._redis and not is_embedded(job.broker) and has_coordinator(self._store, job.broker):
                return
            open_kb(job, self._kb)
            if (folder := RunFolder.take(job.id)) is None:
                return
            if is_embedded(job.broker):
                # We hold the job's lock, so any heartbeats of its last run are those of dead processes.
                sign_off_broker(self._store, job.broker)
            self._cluster = LocalCluster(
                self._store,
                folder,
                job,
                self._kb,
                workers=self._workers,
                redis=self._redis,
                spares=self._spares,
            )
        elif has_coordinator(self._store, job.broker):
            return
        if not self._drives(job):
            move_job(self._store, job, self._cluster.broker.name)


class EmbeddedService:
    """For `serve` with no broker: runs the jobs that nobody else does, with a local cluster for each KB."""

    def __init__(self, store: Store, *, workers: int | None) -> None:
        self._store = store
        self._workers = workers
        self._clusters: dict[str, LocalCluster] = {}
        self._needed_at: dict[str, float] = {}
        self._check = Every(0.5)
        self._timing = Timing.from_environment()
        self._me = Process(role="coordinator", pid=os.getpid(), broker=EMBEDDED_SERVE)
        self._heartbeat = Every(self._timing.heartbeat)

    def announce(self) -> None:
        """So that `submit` and `status` know that a new job will be taken."""
        beat(self._store, [self._me], self._timing.lease)

    def tick(self) -> float:
        if self._heartbeat.due():
            self.announce()
        if self._check.due():
            self._adopt_jobs()
            self._stop_idle_clusters()
        return min((cluster.tick() for cluster in self._clusters.values()), default=0.5)

    def close(self) -> None:
        while self._clusters:
            self._clusters.popitem()[1].close()
        with suppress(Outage):
            sign_off(self._store, self._me.id)

    def _adopt_jobs(self) -> None:
        if not (jobs := jobs_elsewhere(self._store, EMBEDDED)):
            return
        driven = {each.broker for each in live_processes(self._store) if each.role == "coordinator"}
        no_redis = all(map(is_embedded, driven))
        for job in jobs:
            ours = is_embedded(job.broker) or (not job.broker and no_redis)
            if ours and job.broker not in driven and job.is_current:
                with suppress(UnknownJob):
                    self._adopt(job)

    def _adopt(self, job: Job) -> None:
        try:
            open_kb(job, Path(job.kb_path))
        except InputError as error:
            # A job with no broker may be meant for a cluster that has yet to start.
            if job.broker:
                fail_job(self._store, job.key, str(error))
            return
        if job.kb_path not in self._clusters:
            if (folder := RunFolder.take(f"serve-{secrets.token_hex(4)}")) is None:
                return
            self._clusters[job.kb_path] = LocalCluster(
                self._store, folder, job, Path(job.kb_path), workers=self._workers
            )
        self._needed_at[job.kb_path] = time.monotonic()
        if move_job(self._store, job, self._clusters[job.kb_path].broker.name):
            log.info("job.adopted", job=job.id)

    def _stop_idle_clusters(self) -> None:
        for kb, cluster in list(self._clusters.items()):
            if any(each.job.state == "active" for each in survey(self._store, cluster.broker.name)[0]):
                self._needed_at[kb] = time.monotonic()
            elif time.monotonic() - self._needed_at[kb] > _IDLE_SECONDS:
                self._clusters.pop(kb).close()
