"""A worker process, as its parent sees it."""

import gc
import os
import signal
import sys
import time
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import msgspec

from onomast.pool import can_fork
from onomast.progress import usable_cores
from onomast_workers.queues import Ticket

if TYPE_CHECKING:
    from onomast_workers.processes.config import WorkerConfig

# A worker is one core's worth of work.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")
_WORKER = [sys.executable, "-P", "-m", "onomast_workers.processes.worker"]


class Child:
    """It waits for its configuration on its stdin, and reports its current message on its stdout.

    It has a process group of its own, so that Ctrl-C reaches the supervisor alone.
    """

    config: "WorkerConfig"
    started: float

    def __init__(self, *, forked: bool = False) -> None:
        its_stdin, self._pipe = os.pipe()
        self._reports, its_stdout = os.pipe()
        os.set_blocking(self._reports, False)
        if forked:
            self.pid = os.fork() or _become_worker(its_stdin, its_stdout)
        else:
            streams = [(os.POSIX_SPAWN_DUP2, its_stdin, 0), (os.POSIX_SPAWN_DUP2, its_stdout, 1)]
            env = _ONE_THREAD | os.environ
            self.pid = os.posix_spawn(sys.executable, _WORKER, env, file_actions=streams, setpgroup=0)
        os.close(its_stdin)
        os.close(its_stdout)
        self.frozen = False
        self.told_to_stop = False
        self._status: int | None = None
        self._latest_report = b"null"

    @property
    def ticket(self) -> Ticket | None:
        """That of the message which it was working on at the last `poll`."""
        ticket: Ticket | None = msgspec.json.decode(self._latest_report, type=Ticket | None)
        return ticket

    def configure(self, config: "WorkerConfig") -> None:
        self.config = config
        self.started = time.monotonic()
        with suppress(BrokenPipeError), open(self._pipe, "wb", closefd=False) as pipe:
            pipe.write(msgspec.json.encode(config) + b"\n")

    def poll(self, *, wait: bool = False) -> int | None:
        """Its exit status, or minus the signal that ended it. This also notices when it is frozen."""
        changes = 0 if wait else os.WNOHANG | os.WUNTRACED | os.WCONTINUED
        while self._status is None:
            pid, status = os.waitpid(self.pid, changes)
            self._read_reports()
            if not pid:
                break
            self.frozen = os.WIFSTOPPED(status)
            if os.WIFEXITED(status) or os.WIFSIGNALED(status):
                self._status = os.waitstatus_to_exitcode(status)
                os.close(self._pipe)
                os.close(self._reports)
        return self._status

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
        if self.poll() is None:
            os.kill(self.pid, signal.SIGKILL)
            self.poll(wait=True)


@contextmanager
def spare_children(number: int | None, modules: Iterable[str] = ()) -> Iterator[list[Child]]:
    """Started before their job is known. A supervisor takes from the list, and those left in it are ended.

    On Linux they are forks, which saves each of them over a second of loading code. So call this before the
    process opens a store or starts a thread. `modules` are any others that they will need.
    """
    forked = can_fork()
    if forked:
        os.environ.update(_ONE_THREAD | os.environ)  # NumPy reads them as it is imported.
        from onomast_workers.processes import worker

        worker.load()
        for module in modules:
            import_module(f"onomast_workers.{module}")
        # A collection in a fork would otherwise copy every page that it shares with this process.
        gc.freeze()
    spares: list[Child] = []
    try:
        spares.extend(Child(forked=forked) for _ in range(number or usable_cores()))
        yield spares
    finally:
        while spares:
            spares.pop().kill()


def _become_worker(stdin: int, stdout: int) -> NoReturn:
    try:
        from onomast_workers.processes import worker

        os.setpgid(0, 0)
        os.dup2(stdin, 0)
        os.dup2(stdout, 1)
        # Among them are the supervisor's ends of the pipes, whose closing tells a worker that it is alone.
        os.closerange(3, max(int(each.name) for each in Path("/proc/self/fd").iterdir()) + 1)
        worker.main()
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)
