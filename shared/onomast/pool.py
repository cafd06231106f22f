"""Pools of processes that share out one command's work, and the progress that they make."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from onomast.errors import InputError
from onomast.progress import Progress

_Result = TypeVar("_Result")


PARENT_WATCH = "parent watch"
"""The name of a thread that only waits for its process's parent to die. It holds no lock."""


def can_fork() -> bool:
    """A fork starts at once, with its code loaded. But a lock that another thread held stays locked in it."""
    others = [each for each in threading.enumerate() if each is not threading.current_thread()]
    return sys.platform == "linux" and all(each.name == PARENT_WATCH for each in others)


def _die_with_parent() -> None:
    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    gc.freeze()  # A collection in a fork would copy every page that it shares with its parent.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # A fork has its parent's handler.
    threading.Thread(target=watch, name=PARENT_WATCH, daemon=True).start()


def _awaited(future: Future[_Result], executor: ProcessPoolExecutor) -> _Result:
    while not wait([future], timeout=1).done:
        _end_if_broken(executor)
    return future.result()


def _end_if_broken(executor: ProcessPoolExecutor) -> None:
    """It waits for ever for the rest of a killed process's result, unless its pipe has no writer left."""
    processes = list((executor._processes or {}).values())
    if any(process.exitcode for process in processes):
        for process in processes:
            process.kill()
        executor._result_queue._writer.close()  # type: ignore[attr-defined]


@dataclass(frozen=True)
class Pool:
    executor: ProcessPoolExecutor | None
    workers: int
    progress: Progress

    def stream(self, tasks: Iterable[Callable[[], _Result]], ahead: int = 0) -> Iterator[_Result]:
        """Results in order. By default so few tasks are `ahead` of the reader that memory stays bounded."""
        if self.executor is None:
            yield from (task() for task in tasks)
            return
        running: deque[Future[_Result]] = deque()
        for task in tasks:
            # Submitting may start a worker, which inherits the mask and so never sees Ctrl-C.
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
            try:
                running.append(self.executor.submit(task))
            finally:
                signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            if len(running) > (ahead or 2 * self.workers):
                yield _awaited(running.popleft(), self.executor)
        while running:
            yield _awaited(running.popleft(), self.executor)

    def results(self, step: str, tasks: Sequence[Callable[[], _Result]], ahead: int = 0) -> Iterator[_Result]:
        self.progress(step, 0, len(tasks))
        for done, result in enumerate(self.stream(tasks, ahead), 1):
            self.progress(step, done, len(tasks))
            yield result

    def run(self, step: str, tasks: Sequence[Callable[[], _Result]]) -> list[_Result]:
        """Every result is kept anyway, so a long task need not hold up those behind it."""
        return list(self.results(step, tasks, len(tasks)))

    def close(self) -> None:
        if self.executor:
            _end_if_broken(self.executor)
            self.executor.shutdown(cancel_futures=True)


@contextmanager
def open_pool(workers: int, progress: Progress, *, fork: bool = False) -> Iterator[Pool]:
    """With `fork`, its processes are copies of this one as it is now, where that is safe."""
    if workers == 1:
        yield Pool(None, 1, progress)
        return
    fork = fork and can_fork()
    context = multiprocessing.get_context("fork" if fork else "spawn")
    pool = Pool(ProcessPoolExecutor(workers, context, _die_with_parent), workers, progress)
    try:
        if fork:
            list(pool.stream([os.getpid]))  # The first task starts them all.
        yield pool
    except BrokenProcessPool:
        raise InputError(
            "A worker process was killed, perhaps for lack of memory. Run the command again to carry on, "
            "with fewer --workers."
        ) from None
    finally:
        pool.close()
