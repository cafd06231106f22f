"""The supervisor: it starts worker processes, vouches for the live ones, and answers for the dead."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
import structlog

from onomast.errors import InputError
from onomast.kb.base import KnowledgeBase
from onomast.version import code_version
from onomast_workers.brokers.base import Broker
from onomast_workers.outages import CannotStart, DiskFull, Outage
from onomast_workers.queues import QUEUES
from onomast_workers.store import processes
from onomast_workers.store.blame import Blame, blame_owner
from onomast_workers.store.database import Store
from onomast_workers.store.dispatch import wanted_fingerprints
from onomast_workers.store.processes import Process
from onomast_workers.timing import Every, Timing

log = structlog.get_logger()

EXIT_DISK_FULL = 75
STOP_SECONDS = 25
_FALSE_STARTS = 5
# A worker is one core's worth of work.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")


class Orders(msgspec.Struct, frozen=True, kw_only=True):
    """Sent through a pipe, since a command line would show the passwords to every user."""

    process: Process
    store_url: str
    store_token: str
    broker: str
    kb: str
    timing: Timing
    log_level: str


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Child:
    def __init__(self, orders: Orders) -> None:
        # In a process group of its own, so that Ctrl-C reaches the supervisor alone.
        self._popen = subprocess.Popen(
            [sys.executable, "-P", "-m", "onomast_workers.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            bufsize=0,
            env={**_ONE_THREAD, **os.environ, "C_FORCE_ROOT": "1"},
            process_group=0,
        )
        self.process = msgspec.structs.replace(orders.process, pid=self._popen.pid)
        self.started = time.monotonic()
        self.frozen = False
        self.dismissed = False
        assert self._popen.stdin is not None
        self._pipe = self._popen.stdin
        with suppress(BrokenPipeError):
            self._pipe.write(msgspec.json.encode(orders) + b"\n")

    def poll(self) -> int | None:
        """Its exit status, as subprocess gives it. This also notices a process being stopped or continued."""
        while self._popen.returncode is None:
            pid, status = os.waitpid(self._popen.pid, os.WNOHANG | os.WUNTRACED | os.WCONTINUED)
            if not pid:
                break
            self.frozen = os.WIFSTOPPED(status)
            if os.WIFEXITED(status) or os.WIFSIGNALED(status):
                self._popen.returncode = os.waitstatus_to_exitcode(status)
                self._pipe.close()
        return self._popen.returncode

    def dismiss(self, how: signal.Signals) -> None:
        """SIGTERM lets it finish its task."""
        self.dismissed = True
        if self.poll() is None:
            os.kill(self._popen.pid, how)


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
    ) -> None:
        self._store = store
        self._broker = broker
        self._kb = kb.absolute()
        self._timing = timing
        self._workers = workers or _cores()
        self._queues = tuple(queues)
        self._log_level = log_level
        self._fingerprints = {KnowledgeBase(kb, fingerprint).fingerprint}
        self._lacking: dict[str, float] = {}
        self._children: list[_Child] = []
        self._unreported: list[tuple[_Child, int]] = []
        self._false_starts = 0
        self._start_after = 0.0
        self._heartbeat = Every(timing.heartbeat)
        self._revision_check = Every(1)

    def tick(self) -> None:
        """After an `Outage`, just tick again. `DiskFull` and `CannotStart` pass on what a worker met."""
        self._report()
        if self._revision_check.due():
            self._follow_revisions()
        working = sum(not child.dismissed for child in self._children)
        if working < self._workers and time.monotonic() >= self._start_after:
            self._start(self._workers - working)
        self._vouch()

    def stop(self, *, gently: bool) -> None:
        """Gently, each worker may finish its task. Whatever is cut short goes back without blame."""
        ends = time.monotonic() + (STOP_SECONDS if gently else 0)
        try:
            for child in self._children if gently else ():
                child.dismiss(signal.SIGTERM)
            while any(child.poll() is None for child in self._children) and time.monotonic() < ends:
                with suppress(Outage):
                    self._vouch()
                time.sleep(0.05)
        finally:
            for child in self._children:
                child.dismiss(signal.SIGKILL)
            while any(child.poll() is None for child in self._children):
                time.sleep(0.005)
        with suppress(Outage):
            self._report()

    def _vouch(self) -> None:
        if self._heartbeat.due():
            alive = [child.process for child in self._children if child.poll() is None and not child.frozen]
            processes.beat(self._store, alive, self._timing.lease)

    def _start(self, number: int) -> None:
        if self._false_starts:
            self._fingerprints = set(filter(self._opens, self._fingerprints)) or {
                KnowledgeBase(self._kb).fingerprint
            }
        for _ in range(number):
            fingerprints = tuple(sorted(self._fingerprints))
            orders = Orders(
                process=Process(
                    role="worker",
                    pid=0,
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
            )
            self._children.append(child := _Child(orders))
            log.info(
                "worker.started",
                pid=child.process.pid,
                queues=",".join(self._queues),
                kb=",".join(fingerprints),
            )
        self._heartbeat.hasten()

    def _report(self) -> None:
        for child in list(self._children):
            if (status := child.poll()) is not None:
                self._children.remove(child)
                self._unreported.append((child, status))
        while self._unreported:
            child, status = self._unreported[0]
            if status == EXIT_DISK_FULL:
                del self._unreported[0]
                raise DiskFull(
                    f"The disk of the store {self._store.name} or of its queues is full. Make room on it."
                )
            asked = child.dismissed and status in (0, -signal.SIGTERM, -signal.SIGKILL)
            outcome = blame_owner(
                self._store, child.process.id, Blame.NONE if asked else Blame.FAILURE, _cause(status)
            )
            processes.sign_off(self._store, child.process.id)
            del self._unreported[0]
            if not asked:
                log.warning("worker.died", pid=child.process.pid, cause=_cause(status), batch=outcome)
                self._note_death(idle=outcome == "stale" and status != -signal.SIGKILL, child=child)

    def _note_death(self, *, idle: bool, child: _Child) -> None:
        self._false_starts = self._false_starts + 1 if idle and time.monotonic() - child.started < 30 else 0
        self._start_after = time.monotonic() + min(self._false_starts / self._workers, 5)
        if self._false_starts >= _FALSE_STARTS * self._workers:
            raise CannotStart("Worker processes keep dying as they start. Their errors are above.")

    def _follow_revisions(self) -> None:
        """Serve every revision in the KB's folder that a job wants. A new one means new workers."""
        wanted = wanted_fingerprints(self._store, code_version())
        unserved = {
            each for each in wanted - self._fingerprints if time.monotonic() > self._lacking.get(each, 0)
        }
        found = set(filter(self._opens, unserved))
        self._lacking.update(dict.fromkeys(unserved - found, time.monotonic() + self._timing.lease / 2))
        if found:
            self._fingerprints = found | (self._fingerprints & wanted)
            for child in self._children:
                if not child.dismissed:
                    child.dismiss(signal.SIGTERM)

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
