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
from onomast_workers.store.processes import Process
from onomast_workers.timing import Timing

EXIT_DISK_FULL = 75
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


class Child:
    """It loads its code at once, and then waits for orders."""

    process: Process
    started: float

    def __init__(self) -> None:
        # In a process group of its own, so that Ctrl-C reaches the supervisor alone.
        self._popen = subprocess.Popen(
            [sys.executable, "-P", "-m", "onomast_workers.processes.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            bufsize=0,
            env={**_ONE_THREAD, **os.environ, "C_FORCE_ROOT": "1"},
            process_group=0,
        )
        assert self._popen.stdin is not None
        self._pipe = self._popen.stdin
        self.pid = self._popen.pid
        self.frozen = False
        self.dismissed = False
        self._confined = False

    def keep_off_one_core(self) -> None:
        """Until its orders come. Otherwise it may load its code on the core of the parent that it awaits."""
        if sys.platform == "linux" and len(cores := os.sched_getaffinity(0)) > 1:
            with suppress(OSError):
                os.sched_setaffinity(self.pid, cores - {min(cores)})
                self._confined = True

    def give(self, orders: Orders) -> None:
        self.process = orders.process
        self.started = time.monotonic()
        if sys.platform == "linux" and self._confined:
            os.sched_setaffinity(self.pid, os.sched_getaffinity(0))
        with suppress(BrokenPipeError):
            self._pipe.write(msgspec.json.encode(orders) + b"\n")

    def poll(self) -> int | None:
        """Its exit status, as subprocess gives it. This also notices a process being stopped or continued."""
        while self._popen.returncode is None:
            pid, status = os.waitpid(self.pid, os.WNOHANG | os.WUNTRACED | os.WCONTINUED)
            if not pid:
                break
            self.frozen = os.WIFSTOPPED(status)
            if os.WIFEXITED(status) or os.WIFSIGNALED(status):
                self._popen.returncode = os.waitstatus_to_exitcode(status)
                self._pipe.close()
        return self._popen.returncode

    def dismiss(self) -> None:
        """It finishes its task first."""
        self.dismissed = True
        if self.poll() is None:
            os.kill(self.pid, signal.SIGTERM)

    def kill(self) -> None:
        self.dismissed = True
        self._popen.kill()
        self._popen.wait()
        self._pipe.close()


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
