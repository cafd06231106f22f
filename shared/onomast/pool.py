"""Worker processes for building a KB and reading a corpus, and the progress that they make."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from onomast.errors import InputError
from onomast.progress import Progress

_Result = TypeVar("_Result")


def _die_with_parent() -> None:
    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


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
                yield running.popleft().result()
        while running:
            yield running.popleft().result()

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
            self.executor.shutdown(cancel_futures=True)


@contextmanager
def open_pool(workers: int, progress: Progress) -> Iterator[Pool]:
    if workers == 1:
        yield Pool(None, 1, progress)
        return
    pool = Pool(
        ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _die_with_parent),
        workers,
        progress,
    )
    try:
        yield pool
    except BrokenProcessPool:
        raise InputError(
            "A worker process was killed, perhaps for lack of memory. Run the command again to carry on, "
            "with fewer --workers."
        ) from None
    finally:
        pool.close()
