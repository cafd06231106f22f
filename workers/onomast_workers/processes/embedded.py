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
from onomast.versions import code_version
from onomast_workers.brokers.opening import open_broker
from onomast_workers.home import make_home
from onomast_workers.jobs.coordinator import Coordinator
from onomast_workers.jobs.reopening import open_kb
from onomast_workers.processes.children import Child
from onomast_workers.processes.supervisor import Supervisor
from onomast_workers.queues import EMBEDDED, is_embedded
from onomast_workers.store.blame import fail_job
from onomast_workers.store.database import Store
from onomast_workers.store.dispatch import move_job, strangers, survey
from onomast_workers.store.jobs import Job, UnknownJob
from onomast_workers.store.processes import has_coordinator, live_processes, sign_off_broker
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
        for other in runs.iterdir():
            if abandoned := cls._lock_at(other):
                abandoned.close()
        (runs / name).mkdir(exist_ok=True)
        return cls._lock_at(runs / name)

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


class Crew:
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
            self.broker.check()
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
    """Sees one job through, with a crew of its own unless another process is already running it."""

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
        self._crew: Crew | None = None
        self._check = Every(1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._crew:
            self._crew.close()

    def tick(self, job: Job) -> float:
        """Returns the seconds until the next tick."""
        if not self._drives(job) and self._check.due():
            self._take_over(job)
        return self._crew.tick() if self._crew else 0.25

    def _drives(self, job: Job) -> bool:
        return self._crew is not None and job.broker == self._crew.broker.name

    def _take_over(self, job: Job) -> None:
        if self._crew is None:
            if not self._redis and not is_embedded(job.broker) and has_coordinator(self._store, job.broker):
                return
            open_kb(job, self._kb)
            if (folder := RunFolder.take(job.id)) is None:
                return
            if is_embedded(job.broker):
                # We hold the job's lock, so any heartbeats of its last run are those of dead processes.
                sign_off_broker(self._store, job.broker)
            self._crew = Crew(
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
            move_job(self._store, job, self._crew.broker.name)


class Caretaker:
    """For `serve` with no broker: runs the jobs that nobody else does, with a crew for each KB."""

    def __init__(self, store: Store, *, workers: int | None) -> None:
        self._store = store
        self._workers = workers
        self._crews: dict[str, Crew] = {}
        self._needed_at: dict[str, float] = {}
        self._check = Every(0.5)

    def tick(self) -> float:
        if self._check.due():
            self._take_in_orphans()
            self._dismiss_idle_crews()
        return min((crew.tick() for crew in self._crews.values()), default=0.5)

    def close(self) -> None:
        while self._crews:
            self._crews.popitem()[1].close()

    def _take_in_orphans(self) -> None:
        if not (jobs := strangers(self._store, EMBEDDED)):
            return
        driven = {each.broker for each in live_processes(self._store) if each.role == "coordinator"}
        no_cluster = all(map(is_embedded, driven))
        for job in jobs:
            ours = is_embedded(job.broker) or (not job.broker and no_cluster)
            if ours and job.broker not in driven and job.code_version == code_version():
                with suppress(UnknownJob):
                    self._take_in(job)

    def _take_in(self, job: Job) -> None:
        try:
            open_kb(job, Path(job.kb_path))
        except InputError as error:
            # A job with no broker may be meant for a cluster that has yet to start.
            if job.broker:
                fail_job(self._store, job.key, str(error))
            return
        if job.kb_path not in self._crews:
            if (folder := RunFolder.take(f"serve-{secrets.token_hex(4)}")) is None:
                return
            self._crews[job.kb_path] = Crew(
                self._store, folder, job, Path(job.kb_path), workers=self._workers
            )
        self._needed_at[job.kb_path] = time.monotonic()
        if move_job(self._store, job, self._crews[job.kb_path].broker.name):
            log.info("job.adopted", job=job.id)

    def _dismiss_idle_crews(self) -> None:
        for kb, crew in list(self._crews.items()):
            if any(each.job.state == "active" for each in survey(self._store, crew.broker.name)[0]):
                self._needed_at[kb] = time.monotonic()
            elif time.monotonic() - self._needed_at[kb] > _IDLE_SECONDS:
                self._crews.pop(kb).close()
