"""Spreading the dear steps of reading a corpus, such as parsing a PDF, over processes."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from onomast.progress import silent

T = TypeVar("T")

_SECONDS_ALONE, _BEFORE_A_FORK = 0.5, 0.05
"""Of parsing, before processes are started. Starting them costs about as much."""
_BATCH_SIZE = 500_000
_BATCH_STEPS = 200


@dataclass(frozen=True, slots=True)
class Step(Generic[T]):
    work: Callable[[], Any]
    """It may run in another process, so it holds only plain data and changes nothing."""
    finish: Callable[[Any], T]
    """It runs in this process, in the steps' order, on what `work` returned."""
    size: int
    """The bytes or characters that `work` holds."""


def spread(steps: Iterable[T | Step[T]], workers: int, size_of: Callable[[T], int]) -> Iterator[T]:
    """Each step's result, in order. What is no Step is a result already, and `size_of` gives its size."""
    rest, spent = iter(steps), 0.0
    for step in rest:
        if not isinstance(step, Step):
            yield step
            continue
        started = time.process_time()
        done = step.work()
        spent += time.process_time() - started
        yield step.finish(done)
        if workers > 1 and spent > _BEFORE_A_FORK and (spent > _SECONDS_ALONE or _can_fork()):
            yield from _in_processes(_batches(rest, size_of), workers)


def _can_fork() -> bool:
    from onomast.pool import can_fork

    return can_fork()


def _in_processes(batches: Iterable[list[T | Step[T]]], workers: int) -> Iterator[T]:
    from onomast.pool import open_pool

    sent: deque[list[T | Step[T]]] = deque()

    def tasks() -> Iterator[Callable[[], list[Any]]]:
        for batch in batches:
            sent.append(batch)
            yield partial(_work, [step.work for step in batch if isinstance(step, Step)])

    with open_pool(workers, silent, fork=True) as pool:
        for results in map(iter, pool.stream(tasks())):
            for step in sent.popleft():
                yield step.finish(next(results)) if isinstance(step, Step) else step


def _work(works: list[Callable[[], Any]]) -> list[Any]:
    return [work() for work in works]


def _batches(steps: Iterable[T | Step[T]], size_of: Callable[[T], int]) -> Iterator[list[T | Step[T]]]:
    batch: list[T | Step[T]] = []
    size = 0
    for step in steps:
        batch.append(step)
        size += step.size if isinstance(step, Step) else size_of(step)
        if size >= _BATCH_SIZE or len(batch) >= _BATCH_STEPS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
