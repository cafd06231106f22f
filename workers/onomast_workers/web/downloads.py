"""Files, such as a job's answers. They stream, in bounded memory."""

import asyncio
import io
from collections.abc import Callable, Mapping
from typing import Annotated, Any, BinaryIO, Literal, NamedTuple, TextIO
from urllib.parse import quote

from aiohttp import web
from msgspec import Meta

from onomast.formats.answers import pick_format
from onomast.formats.limits import MOST_CONTEXT
from onomast.formats.outputs.tabular import as_utf8
from onomast_workers.jobs.exporting import answers_writer, texts_writer
from onomast_workers.store.records import get_job
from onomast_workers.web.lanes import Lane
from onomast_workers.web.site import OfJob, Site

STALL_SECONDS = 60
"""A download holds a snapshot of the store, so a client that stops reading is dropped."""

_TYPES = {
    "jsonl": "application/x-ndjson; charset=utf-8",
    "csv": "text/csv; charset=utf-8",
    "tab": "text/tab-separated-values; charset=utf-8",
    "nif": "text/turtle; charset=utf-8",
    "parquet": "application/vnd.apache.parquet",
}


class File(NamedTuple):
    stem: str
    extension: str
    write: Callable[[BinaryIO], None]
    headers: Mapping[str, str] = {}

    @classmethod
    def of_text(cls, stem: str, extension: str, write: Callable[[TextIO], None]) -> "File":
        def encoded(stream: BinaryIO) -> None:
            with as_utf8(stream) as text:
                write(text)

        return cls(stem, extension, encoded)

    @property
    def name(self) -> str:
        return f"{self.stem}.{self.extension}"


class Export(OfJob, frozen=True):
    format: str | None = None
    context: Annotated[int, Meta(ge=0, le=MOST_CONTEXT)] | None = None
    only_own: bool = False


class Texts(OfJob, frozen=True):
    format: Literal["jsonl", "csv", "parquet"] = "jsonl"


def answers(site: Site, asked: Export) -> File:
    job = get_job(site.store, asked.job)
    format = pick_format(None, asked.format, job.raw)
    write = answers_writer(site.store, job, format, asked.context, only_own=asked.only_own)
    return File(job.id, format, write) if format in _TYPES else File(f"{job.id}-{format}", "tab", write)


def texts(site: Site, asked: Texts) -> File:
    job = get_job(site.store, asked.job)
    format = pick_format(None, asked.format, job.raw)
    return File(f"{job.id}-texts", format, texts_writer(site.store, job, format))


async def send(request: web.Request, file: File, lane: Lane) -> web.StreamResponse:
    name = quote(file.name, safe="")
    response = web.StreamResponse(
        headers={
            "Content-Type": _TYPES[file.extension],
            "Content-Disposition": f"attachment; filename*=UTF-8''{name}",
            **file.headers,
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
    stream = io.BufferedWriter(body, 1 << 18)
    # Closing the body first keeps a failed stream from flushing again when it is collected.
    with body:
        file.write(stream)
        stream.flush()
