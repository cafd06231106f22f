"""Sharing out long reads of the store, and the work on their rows, among several processes."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

from onomast.garbage import keep_freed_memory, without_cycle_collection
from onomast.pool import open_pool
from onomast.progress import silent
from onomast_workers.store.database import Store, parse_url

ANSWERS_WORTH_SHARING = 40_000

Readers = Callable[[Callable[..., Any], Iterable[tuple[Any, ...]]], Iterator[Any]]
"""Gives `function(store, *each)` for each of the arguments, in order. A process has its own connection."""


@contextmanager
def open_readers(store: Store, processes: int) -> Iterator[Readers]:
    """Call it outside any transaction, since SQLite's locks go wrong in a fork of an open connection."""
    if processes == 1:
        yield lambda function, arguments: (function(store, *each) for each in arguments)
        return
    store.close()
    keep_freed_memory()  # Each result comes through buffers of some megabytes.
    with open_pool(processes, silent, fork=True) as pool:
        yield lambda function, arguments: pool.stream(
            partial(_call, store.url, function, x) for x in arguments
        )


@without_cycle_collection()
def _call(url: str, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    return function(_store_at(url), *arguments)


@cache
def _store_at(url: str) -> Store:
    return Store(parse_url(url))
