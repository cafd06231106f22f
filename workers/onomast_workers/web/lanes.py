"""Threads for blocking work, in lanes, so that downloads and submits never hold up the page or /metrics."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

from aiohttp import web

_T = TypeVar("_T")


class Lane:
    def __init__(self, work: str, *, threads: int, places: int) -> None:
        self._work = work
        self._threads = ThreadPoolExecutor(threads, thread_name_prefix=work)
        self._places = places
        self._taken = 0

    @contextmanager
    def place(self) -> Iterator[None]:
        """Take it before reading a body, since it is what bounds the server's memory."""
        if self._taken >= self._places:
            raise web.HTTPTooManyRequests(
                text=f"{self._places} {self._work} are under way, which is the limit. Try again shortly.",
                headers={"Retry-After": "2"},
            )
        self._taken += 1
        try:
            yield
        finally:
            self._taken -= 1

    async def run(self, function: Callable[..., _T], *arguments: Any) -> _T:
        return await asyncio.get_running_loop().run_in_executor(self._threads, function, *arguments)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
