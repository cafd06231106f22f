"""A worker process, as its parent sees it."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import msgspec

from onomast.progress import usable_cores
from onomast_workers.queues import Ticket
from onomast_workers.store.processes import Process
from onomast_workers.timing import Timing

# A worker is one core's worth of work.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")


class WorkerConfig(msgspec.Struct, frozen=True, kw_only=True):
    """Sent through a pipe, since a command line would show the passwords to every user."""

    process: Process
    store_url: str
    store_token: str
    broker: str
    kb: str
    timing: Timing
    log_level: str


class Child:
    """It loads its code at once, and then waits for its configuration."""

    process: Process
    started: float

    def __init__(self) -> None:
        self._reports, theirs = os.pipe()
        os.set_blocking(self._reports, False)
        # In a process group of its own, so that Ctrl-C reaches the supervisor alone.
        self._popen = subprocess.Popen(
            [sys.executable, "-P", "-m", "onomast_workers.processes.worker", str(theirs)],
            pass_fds=[theirs],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            bufsize=0,
            env={**_ONE_THREAD, **os.environ, "C_FORCE_ROOT": "1"},
            process_group=0,
        )
        os.close(theirs)
        assert self._popen.stdin is not None
        self._pipe = self._popen.stdin
        self.pid = self._popen.pid
        self.frozen = False
        self.told_to_stop = False
        self._confined = False
        self._latest_report = b"null"

    @property
    def ticket(self) -> Ticket | None:
        """That of the message which it was working on at the last `poll`."""
        ticket: Ticket | None = msgspec.json.decode(self._latest_report, type=Ticket | None)
        return ticket

    def keep_off_one_core(self) -> None:
        """Until it is configured. Otherwise it may load its code on the core of the parent that it awaits."""
        if sys.platform == "linux" and len(cores := os.sched_getaffinity(0)) > 1:
            with suppress(OSError):
                os.sched_setaffinity(self.pid, cores - {min(cores)})
                self._confined = True

    def configure(self, config: WorkerConfig) -> None:
        self.process = config.process
        self.started = time.monotonic()
        if sys.platform == "linux" and self._confined:
            os.sched_setaffinity(self.pid, os.sched_getaffinity(0))
        with suppress(BrokenPipeError):
            self._pipe.write(msgspec.json.encode(config) + b"\n")

    def poll(self) -> int | None:
        """Its exit status, as subprocess gives it. This also notices a process being stopped or continued."""
        while self._popen.returncode is None:
            pid, status = os.waitpid(self.pid, os.WNOHANG | os.WUNTRACED | os.WCONTINUED)
            if not pid:
                break
            self.frozen = os.WIFSTOPPED(status)
            if os.WIFEXITED(status) or os.WIFSIGNALED(status):
                self._popen.returncode = os.waitstatus_to_exitcode(status)
        if not self._pipe.closed:
            self._read_reports()
            if self._popen.returncode is not None:
                self._pipe.close()
                os.close(self._reports)
        return self._popen.returncode

    def _read_reports(self) -> None:
        """Each is a line that was written whole, and one read takes all that a pipe can hold."""
        with suppress(BlockingIOError):
            if lines := os.read(self._reports, 1 << 20).splitlines():
                self._latest_report = lines[-1]

    def terminate(self) -> None:
        """It finishes its task first."""
        self.told_to_stop = True
        if self.poll() is None:
            os.kill(self.pid, signal.SIGTERM)

    def kill(self) -> None:
        self.told_to_stop = True
        self._popen.kill()
        self._popen.wait()
        self.poll()


@contextmanager
def spare_children(number: int | None) -> Iterator[list[Child]]:
    """Started before their job is known. A supervisor takes from the list, and those left in it are ended."""
    spares = [Child() for _ in range(number or usable_cores())]
    try:
        for spare in spares:
            spare.keep_off_one_core()
        yield spares
    finally:
        while spares:
            spares.pop().kill()
