"""Sharing out long reads of the store, and the work on their rows, among several processes."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, TypeVar

from onomast.pool import Pool, open_pool
from onomast.progress import silent
from onomast_workers.store.database import Store, parse_url

_T = TypeVar("_T")


class Readers:
    """Processes that each have their own connection to the store."""

    def __init__(self, pool: Pool, url: str) -> None:
        self._pool = pool
        self._url = url

    def map(self, function: Callable[..., _T], arguments: Iterable[tuple[Any, ...]]) -> Iterator[_T]:
        """`function(store, *each)` for each of the arguments, in order."""
        return self._pool.stream(partial(_call, self._url, function, each) for each in arguments)


@contextmanager
def open_readers(store: Store, processes: int) -> Iterator[Readers]:
    """Call it outside any transaction, since SQLite's locks go wrong in a fork of an open connection."""
    store.close()
    with open_pool(processes, silent, fork=True) as pool:
        yield Readers(pool, store.url)


def _call(url: str, function: Callable[..., _T], arguments: tuple[Any, ...]) -> _T:
    return function(_store_at(url), *arguments)


@cache
def _store_at(url: str) -> Store:
    return Store(parse_url(url))
