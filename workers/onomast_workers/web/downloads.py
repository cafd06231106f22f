"""Files: a job's answers, and a collection's unknown entities. They stream, in bounded memory."""

import asyncio
import io
from collections.abc import Callable
from functools import partial
from typing import Any, Literal, NamedTuple, TextIO
from urllib.parse import quote

from aiohttp import web

from onomast.formats.answers import pick_format, write_answers
from onomast.formats.entities import write_entities
from onomast_workers.jobs.clustering import as_own_entity
from onomast_workers.store.answers import export
from onomast_workers.store.collections import largest_clusters
from onomast_workers.store.jobs import get_job
from onomast_workers.web.collections import OfCollection
from onomast_workers.web.lanes import Lane
from onomast_workers.web.site import OfJob, Site

STALL_SECONDS = 60
"""A download holds a snapshot of the store, so a client that stops reading is dropped."""

_TYPES = {"jsonl": "application/x-ndjson", "csv": "text/csv", "tab": "text/tab-separated-values"}


class File(NamedTuple):
    stem: str
    extension: str
    write: Callable[[TextIO], None]


class Export(OfJob, frozen=True):
    format: str | None = None


class Entities(OfCollection, frozen=True):
    format: Literal["csv", "jsonl"] = "csv"


def answers(site: Site, asked: Export) -> File:
    job = get_job(site.store, asked.job)
    format = pick_format(None, asked.format, job.raw)
    write = partial(write_answers, export(site.store, job), format=format)
    return File(job.id, format if format in _TYPES else "tab", write)


def entities(site: Site, asked: Entities) -> File:
    largest = largest_clusters(site.store, asked.collection, asked.limit)
    own = [as_own_entity(asked.collection, unknown) for unknown in largest]
    return File(
        f"{asked.collection}-entities", asked.format, partial(write_entities, own, format=asked.format)
    )


async def send(request: web.Request, file: File, lane: Lane) -> web.StreamResponse:
    name = quote(f"{file.stem}.{file.extension}", safe="")
    response = web.StreamResponse(
        headers={
            "Content-Type": f"{_TYPES[file.extension]}; charset=utf-8",
            "Content-Disposition": f"attachment; filename*=UTF-8''{name}",
        }
    )
    await response.prepare(request)
    try:
        await lane.run(_write, file, _Body(response, asyncio.get_running_loop()))
    except BaseException:
        # Without its last chunk, no client takes half a file for the whole.
        if request.transport:
            request.transport.abort()
        raise
    return response


class _Body(io.RawIOBase):
    """A response's body, for a thread other than the loop's."""

    def __init__(self, response: web.StreamResponse, loop: asyncio.AbstractEventLoop) -> None:
        self._response = response
        self._loop = loop

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        sending = self._response.write(bytes(data))
        asyncio.run_coroutine_threadsafe(sending, self._loop).result(STALL_SECONDS)
        return len(data)


def _write(file: File, body: _Body) -> None:
    stream = io.TextIOWrapper(io.BufferedWriter(body, 1 << 18), encoding="utf-8", newline="")
    # Closing the body first keeps a failed stream from flushing again when it is collected.
    with body:
        file.write(stream)
        stream.flush()
