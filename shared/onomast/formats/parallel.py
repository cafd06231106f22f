"""Sharing out the reading of a corpus. One process cuts the input into pieces, and any may work on them."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, NoReturn, TypeVar

from onomast.errors import InputError
from onomast.progress import silent

if TYPE_CHECKING:
    from onomast.pool import Pool

T = TypeVar("T")
_Result = TypeVar("_Result")
_Memory = TypeVar("_Memory")

PIECE_SIZE = 500_000
"""In bytes or characters."""
_LEAST_SIZE = 250
"""What even an empty record counts for."""
_BEFORE_A_FORK, _BEFORE_A_SPAWN = 0.02, 0.5
"""Seconds of work before processes are started. Starting them costs about as much."""


class Piece(NamedTuple, Generic[T]):
    """A part of a file that has been cut out, and not yet parsed."""

    read: Callable[..., Iterable[T]]
    """It may run in another process, and twice, so it holds only plain data and changes none of it."""
    size: int
    numbers: range = range(0)
    """Of its records among those of its file or sheet, from 0."""


def pieces_of(records: Iterable[tuple[Any, ...]], parse: Callable[..., Iterable[T]]) -> Iterator[Piece[T]]:
    """A record is a tuple that starts with its line and its content. `parse` takes a list of them."""
    before = 0
    for run, size in _runs(records, _size_of_record):
        yield Piece(partial(parse, run), size, range(before, before := before + len(run)))


def _size_of_record(record: tuple[Any, ...]) -> int:
    if isinstance(content := record[1], str):
        return len(content)
    values = content.values() if isinstance(content, dict) else content
    return sum(len(value) for value in values if isinstance(value, str))


def _runs(things: Iterable[T], size_of: Callable[[T], int]) -> Iterator[tuple[list[T], int]]:
    """Each with its size. What came before an error is given before it."""
    run: list[T] = []
    size = 0
    try:
        for each in things:
            run.append(each)
            if (size := size + size_of(each) + _LEAST_SIZE) >= PIECE_SIZE:
                yield run, size
                run, size = [], 0
    except Exception:
        if run:
            yield run, size
        raise
    if run:
        yield run, size


class Helpers(ExitStack):
    """Up to so many processes. They start once the work has proved dear, and end with the `with`."""

    def __init__(self, workers: int) -> None:
        super().__init__()
        self._workers = workers
        self._pool: Pool | None = None
        self._spent = 0.0

    def spread(
        self,
        work: Callable[[list[T], _Memory], tuple[_Result, _Memory]],
        things: Iterable[T],
        size_of: Callable[[T], int],
        memory: _Memory,
    ) -> Iterator[_Result]:
        """The result for each run of the things, in order and as if one process had worked them all out.

        `work` takes a run with the memory that the run before it left, and returns a result and a new memory.
        A helper cannot wait for that, and is given the latest. If it has changed by the time that the result
        is due, this process does the run again. So the memory must change seldom.
        """
        sent: deque[tuple[list[T], _Memory]] = deque()

        def tasks() -> Iterator[Callable[[], tuple[_Result, _Memory]]]:
            try:
                for run, _ in _runs(things, size_of):
                    sent.append((run, memory))
                    yield partial(work, run, memory)
            except InputError as error:
                yield partial(_raise, error)  # In its turn, since an earlier run may have an error too.

        for done in self._results(tasks()):
            run, given = sent.popleft()
            result, memory = done if given == memory else work(run, memory)
            yield result

    def _results(self, tasks: Iterator[Callable[[], T]]) -> Iterator[T]:
        for task in tasks:
            if self._pool is None and self._workers > 1 and self._spent > _BEFORE_A_FORK:
                from onomast.pool import can_fork, open_pool

                if self._spent > _BEFORE_A_SPAWN or can_fork():
                    self._pool = self.enter_context(open_pool(self._workers, silent, fork=True))
            if self._pool:
                yield from self._pool.stream(chain([task], tasks))
            else:
                started, result = time.process_time(), task()
                self._spent += time.process_time() - started
                yield result


def _raise(error: InputError) -> NoReturn:
    raise error
