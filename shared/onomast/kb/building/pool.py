"""The build's worker processes, and the progress that they make."""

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


def _serve_parent() -> None:
    """Leave Ctrl-C to the parent, and die when it does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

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

    def stream(self, tasks: Iterable[Callable[[], _Result]]) -> Iterator[_Result]:
        """Results in order, with few enough tasks in flight that memory stays bounded."""
        if self.executor is None:
            yield from (task() for task in tasks)
            return
        running: deque[Future[_Result]] = deque()
        for task in tasks:
            running.append(self.executor.submit(task))
            if len(running) > 2 * self.workers:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()

    def results(self, step: str, tasks: Sequence[Callable[[], _Result]]) -> Iterator[_Result]:
        for done, result in enumerate(self.stream(tasks), 1):
            self.progress(step, done, len(tasks))
            yield result

    def run(self, step: str, tasks: Sequence[Callable[[], _Result]]) -> list[_Result]:
        return list(self.results(step, tasks))

    def close(self) -> None:
        if self.executor:
            self.executor.shutdown(cancel_futures=True)


@contextmanager
def open_pool(workers: int, progress: Progress) -> Iterator[Pool]:
    if workers == 1:
        yield Pool(None, 1, progress)
        return
    pool = Pool(
        ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _serve_parent), workers, progress
    )
    try:
        yield pool
    except BrokenProcessPool:
        raise InputError(
            "A build worker was killed, perhaps for lack of memory. Run the command again to carry on, "
            "with fewer --workers."
        ) from None
    finally:
        pool.close()
