"""The supervisor: it starts worker processes, renews their leases, and blames a batch when one dies."""

import signal
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import structlog
from msgspec.structs import replace

from onomast.errors import InputError
from onomast.kb.base import KnowledgeBase
from onomast.kb.manifest import MANIFEST
from onomast.progress import usable_cores
from onomast_workers.brokers.base import Broker
from onomast_workers.outages import EXIT_DAMAGED, EXIT_DISK_FULL, BrokerOutage, CannotStart, DiskFull, Outage
from onomast_workers.processes.children import Child
from onomast_workers.processes.config import WorkerConfig
from onomast_workers.queues import QUEUES
from onomast_workers.store.database import Store
from onomast_workers.store.queue import processes
from onomast_workers.store.queue.blame import Blame, blame_owner
from onomast_workers.store.queue.dispatch import wanted_fingerprints
from onomast_workers.store.queue.processes import Process
from onomast_workers.timing import Every, Timing

log = structlog.get_logger()

STOP_SECONDS = 25
_FAILED_STARTS = 5


class Supervisor:
    def __init__(
        self,
        store: Store,
        broker: Broker,
        kb: Path,
        timing: Timing,
        *,
        workers: int | None,
        queues: Sequence[str] = QUEUES,
        fingerprint: str | None = None,
        log_level: str = "info",
        spares: list[Child] | None = None,
    ) -> None:
        self._store = store
        self._broker = broker
        self._kb = kb.absolute()
        self._timing = timing
        self._workers = workers or usable_cores()
        self._queues = tuple(queues)
        self._log_level = log_level
        self._fingerprints = {KnowledgeBase(kb, fingerprint).fingerprint}
        self._lacking: dict[str, float] = {}
        self._kb_changed_at = 0
        self._outage: str | None = None
        self._children: list[Child] = []
        self._spares = spares
        self._exited: list[tuple[Child, int]] = []
        self._failed_starts = 0
        self._start_after = 0.0
        self._heartbeat = Every(timing.heartbeat)
        self._revision_check = Every(1)

    def tick(self) -> None:
        """After an `Outage`, just tick again. `DiskFull` and `Permanent` ones pass on what a worker met."""
        self._handle_exits()
        if self._revision_check.due():
            self._follow_revisions()
        working = sum(not child.told_to_stop for child in self._children)
        if working < self._workers and time.monotonic() >= self._start_after:
            self._start(self._workers - working)
        self._renew_leases()

    def check_broker(self) -> None:
        """Workers that are cut off from it look alive and idle, so their heartbeats carry the cause."""
        try:
            self._broker.check()
            self._outage = None
        except BrokerOutage as error:
            self._outage = str(error)

    def stop(self, *, gently: bool) -> None:
        """Gently, each worker may finish its task. Whatever is cut short goes back without blame."""
        ends = time.monotonic() + (STOP_SECONDS if gently else 0)
        self._heartbeat.hasten()
        try:
            for child in self._children if gently else ():
                child.terminate()
            while any(child.poll() is None for child in self._children) and time.monotonic() < ends:
                self._renew_leases()
                time.sleep(0.05)
        except Outage as error:
            # Then the workers cannot store their work either.
            log.warning("store.unavailable", error=str(error))
        finally:
            for child in self._children:
                child.kill()
        with suppress(Outage):
            self._handle_exits()

    def _renew_leases(self) -> None:
        if self._heartbeat.due():
            alive = [child for child in self._children if child.poll() is None and not child.frozen]
            beats = [replace(child.config.process, outage=self._outage) for child in alive]
            processes.beat(self._store, beats, self._timing.lease)

    def _start(self, number: int) -> None:
        if self._failed_starts:
            self._fingerprints = set(filter(self._opens, self._fingerprints)) or {
                KnowledgeBase(self._kb).fingerprint
            }
        fingerprints = tuple(sorted(self._fingerprints))
        for _ in range(number):
            child = self._spares.pop() if self._spares else Child()
            config = WorkerConfig(
                process=Process(
                    role="worker",
                    pid=child.pid,
                    broker=self._broker.name,
                    queues=self._queues,
                    kb_fingerprints=fingerprints,
                ),
                store_url=self._store.url,
                store_token=self._store.token,
                broker=self._broker.address,
                kb=str(self._kb),
                timing=self._timing,
                log_level=self._log_level,
                cores=self._workers,
                warms_up=len(self._children) == 1,
            )
            child.configure(config)
            self._children.append(child)
            log.info(
                "worker.started", pid=child.pid, queues=",".join(self._queues), kb=",".join(fingerprints)
            )
        self._heartbeat.hasten()

    def _handle_exits(self) -> None:
        for child in list(self._children):
            if (status := child.poll()) is not None:
                self._children.remove(child)
                self._exited.append((child, status))
        while self._exited:
            child, status = self._exited[0]
            if status == EXIT_DISK_FULL:
                del self._exited[0]
                raise DiskFull(
                    f"The disk of the store {self._store.name} or of its queues is full. Make room on it."
                )
            if status == EXIT_DAMAGED:
                del self._exited[0]
                raise self._store.damaged("a worker could not read it")
            asked = child.told_to_stop and status in (0, -signal.SIGTERM, -signal.SIGKILL)
            blame = Blame.NONE if asked else Blame.FAILURE
            owner = child.config.process.id
            outcome = blame_owner(self._store, owner, blame, _cause(status), child.ticket)
            processes.sign_off(self._store, owner)
            del self._exited[0]
            if not asked:
                about = {"batch": child.ticket.batch, "outcome": outcome} if child.ticket else {}
                log.warning("worker.died", pid=child.pid, cause=_cause(status), **about)
                self._note_death(idle=not child.ticket and status != -signal.SIGKILL, child=child)

    def _note_death(self, *, idle: bool, child: Child) -> None:
        self._failed_starts = self._failed_starts + 1 if idle and time.monotonic() - child.started < 30 else 0
        self._start_after = time.monotonic() + min(self._failed_starts / self._workers, 5)
        if self._failed_starts >= _FAILED_STARTS * self._workers:
            raise CannotStart("Worker processes keep dying as they start. Their errors are above.")

    def _follow_revisions(self) -> None:
        """Serve every revision in the KB's folder that a job wants. A new one means new workers."""
        wanted = wanted_fingerprints(self._store)
        with suppress(OSError):
            if (changed_at := (self._kb / MANIFEST).stat().st_mtime_ns) != self._kb_changed_at:
                self._kb_changed_at, self._lacking = changed_at, {}
        unserved = {
            each for each in wanted - self._fingerprints if time.monotonic() > self._lacking.get(each, 0)
        }
        found = set(filter(self._opens, unserved))
        self._lacking.update(dict.fromkeys(unserved - found, time.monotonic() + self._timing.lease / 2))
        if found:
            self._fingerprints = found | (self._fingerprints & wanted)
            for child in self._children:
                if not child.told_to_stop:
                    child.terminate()

    def _opens(self, fingerprint: str) -> bool:
        try:
            KnowledgeBase(self._kb, fingerprint)
        except InputError:
            return False
        return True


def _cause(status: int) -> str:
    if status == -signal.SIGALRM:
        return "The worker was stopped at the task's deadline."
    if status < 0:
        hint = " It may have run out of memory." if status == -signal.SIGKILL else ""
        return f"The worker was killed by signal {-status} ({signal.strsignal(-status)}).{hint}"
    return f"The worker exited with status {status}."
