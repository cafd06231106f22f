"""Wall time, CPU time and anonymous memory of whole process trees."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar

import psutil

MB = 1e6
ROOT = Path(__file__).resolve().parents[2]
_SAMPLE_SECONDS = 0.1
_SAMPLES_BETWEEN_SEARCHES = 3
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Usage:
    wall: float
    cpu: float
    memory: int
    """The peak of the processes' summed anonymous memory, in bytes."""
    largest: int
    """The peak of any one process."""
    stdout: str = ""
    busiest: float = 0.0
    """The CPU time of the one process that used most."""

    def __str__(self) -> str:
        return f"{self.wall:,.1f} s, {self.cpu:,.1f} CPU-s, {self.memory / MB:,.0f} MB"


def anonymous_memory(pid: int) -> int:
    """Resident bytes that no file backs. Pages that a fork shares count once for each process."""
    if sys.platform != "linux":
        return int(psutil.Process(pid).memory_full_info().uss)
    _, found, rest = Path(f"/proc/{pid}/status").read_text().partition("RssAnon:")
    return int(rest.split()[0]) * 1024 if found else 0


class Watch:
    """Samples running processes and their descendants during a `with`. Afterwards, read `usage`."""

    usage: Usage

    def __init__(self, pids: Iterable[int], *, from_birth: bool = False) -> None:
        self._roots = [psutil.Process(pid) for pid in pids]
        self._from_birth = from_birth
        self._live: set[psutil.Process] = set(self._roots)
        self._cpu: dict[psutil.Process, float] = {}
        self._memory = self._largest = 0
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)

    def __enter__(self) -> Self:
        self._started = time.perf_counter()
        self._sample(search=True)
        self._before = (0.0, 0.0) if self._from_birth else self._cpu_counts()
        self._each_before = {} if self._from_birth else dict(self._cpu)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        wall = time.perf_counter() - self._started
        self._stop.set()
        self._thread.join()
        self._sample(search=True)
        cpu = max(after - before for after, before in zip(self._cpu_counts(), self._before, strict=True))
        each = (after - self._each_before.get(process, 0) for process, after in self._cpu.items())
        self.usage = Usage(wall, cpu, self._memory, self._largest, busiest=max(each, default=0))

    def _cpu_counts(self) -> tuple[float, float]:
        """Two lower bounds. Samples miss a process's last moments, and the kernel's totals miss orphans."""
        totals = 0.0
        for process in self._live:
            with suppress(psutil.Error):
                totals += sum(process.cpu_times()[:4])
        return sum(self._cpu.values()), totals

    def _watch(self) -> None:
        count = 0
        while not self._stop.wait(_SAMPLE_SECONDS):
            count += 1
            self._sample(search=count % _SAMPLES_BETWEEN_SEARCHES == 0)

    def _sample(self, search: bool) -> None:
        for root in self._roots if search else ():
            with suppress(psutil.Error):
                self._live.update(root.children(recursive=True))
        sizes = [0]
        for process in list(self._live):
            try:
                self._cpu[process] = sum(process.cpu_times()[:2])
                sizes.append(anonymous_memory(process.pid))
            except (psutil.Error, OSError):
                self._live.discard(process)
        self._memory = max(self._memory, sum(sizes))
        self._largest = max(self._largest, *sizes)


def environment(env: Mapping[str, str] | None = None) -> dict[str, str]:
    """For a measured command: none of the caller's ONOMAST_ settings, and compiled Python kept as usual."""
    dropped = ("ONOMAST_", "PYTHONDONTWRITEBYTECODE")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(dropped)}
    return inherited | {"PYTHONPATH": str(ROOT)} | dict(env or {})


def measure(command: Sequence[object], *, cwd: Path = ROOT, env: Mapping[str, str] | None = None) -> Usage:
    """Run a command to its end. A failure raises."""
    words = list(map(str, command))
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        with subprocess.Popen(words, cwd=cwd, env=environment(env), stdout=stdout, stderr=stderr) as process:
            try:
                with Watch([process.pid], from_birth=True) as watch:
                    _, status, totals = os.wait4(process.pid, 0)
            except BaseException:
                process.terminate()
                raise
            process.returncode = os.waitstatus_to_exitcode(status)
        stdout.seek(0)
        stderr.seek(0)
        if process.returncode:
            raise RuntimeError(
                f"{' '.join(words)} exited with {process.returncode}:\n{stderr.read()[-3000:]}"
            )
        cpu = max(watch.usage.cpu, totals.ru_utime + totals.ru_stime)
        return replace(watch.usage, cpu=cpu, stdout=stdout.read())


@contextmanager
def running(command: Sequence[object], env: Mapping[str, str] | None = None, **options: Any) -> Iterator[Any]:
    """A command that does not end by itself, as a Popen."""
    with subprocess.Popen(list(map(str, command)), env=environment(env), **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def _timed(
    clock: Callable[[], float], function: Callable[..., object], /, *given: object, **named: object
) -> float:
    started = clock()
    function(*given, **named)
    return clock() - started


wall_time, cpu_time = partial(_timed, time.perf_counter), partial(_timed, time.process_time)
"""The seconds that a call takes in this process."""


def in_new_process(function: Callable[..., _Result], *arguments: object) -> _Result:
    """Call a function where no earlier work has filled a cache or grown the heap."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def onomast(*arguments: object) -> list[object]:
    return [sys.executable, "-m", "onomast_workers", *arguments]
