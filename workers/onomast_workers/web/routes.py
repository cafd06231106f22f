"""Every URL that the server answers. The work behind each is a plain function, which runs in a lane."""

import asyncio
import time
from collections.abc import Callable
from contextlib import nullcontext
from importlib.resources import files
from pathlib import PurePath
from typing import Any, get_type_hints

import msgspec
import structlog
from aiohttp import web
from aiohttp.typedefs import Handler

from onomast.errors import InputError, quoted
from onomast_workers.corrections.editor import UnknownCorrection
from onomast_workers.entities.census import UnknownEntity
from onomast_workers.entities.dates import AmbiguousDates
from onomast_workers.outages import Outage, redact
from onomast_workers.store.answers.pages import UnknownAnswer
from onomast_workers.store.collections.feeds import Question
from onomast_workers.store.records import UnknownJob
from onomast_workers.web import (
    collections,
    corrections,
    downloads,
    entities,
    jobs,
    linking,
    metrics,
    nif,
    overview,
    results,
    submitting,
)
from onomast_workers.web.access import HEADERS, Access
from onomast_workers.web.lanes import Lane
from onomast_workers.web.site import Reply, Site

log = structlog.get_logger()

UPLOAD_SECONDS = 120
_SECONDS_BETWEEN_LOOKS = 0.25

_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def application(site: Site, access: Access) -> web.Application:
    pages = Lane("requests", threads=3, places=200)
    counts = Lane("entity counts", threads=2, places=64)
    explanations = Lane("explanations", threads=1, places=16)
    submits = Lane("submits", threads=1, places=8)
    texts = Lane("texts", threads=2, places=8)
    edits = Lane("corrections", threads=1, places=16)
    waits = Lane("waits for jobs", threads=1, places=100)
    exports = Lane("downloads", threads=4, places=4)

    def serve(function: Callable[..., Any], lane: Lane = pages, *, largest_body: int = 0) -> Handler:
        """The function's second parameter says which parameters the request may have. A third is the body."""
        kind = list(get_type_hints(function).values())[1]

        async def handler(request: web.Request) -> web.StreamResponse:
            with lane.place():
                body = [await _body(request, largest_body)] if largest_body else []
                result = await lane.run(function, site, _parameters(request, kind, lane is exports), *body)
                if isinstance(result, Reply):
                    return web.Response(body=result.body, content_type=result.content_type, charset="utf-8")
                if not isinstance(result, downloads.File):
                    return _json(result)
                if "check" in request.query:
                    return _json({"name": result.name})
                return await downloads.send(request, result, lane)

        return handler

    def download(path: str, function: Callable[[Site, Any], downloads.File]) -> web.RouteDef:
        return web.get(path, serve(function, exports), allow_head=False)

    def corrections_of(owner: str) -> list[web.RouteDef]:
        return [
            web.get(owner + "/corrections", serve(corrections.listing)),
            download(owner + "/corrections/export", corrections.download),
            web.delete(owner + "/corrections/{id}", serve(corrections.undo, edits)),
        ]

    async def submit(request: web.Request) -> web.Response:
        with submits.place():
            job = await submits.run(submitting.submit, site, await _body(request, submitting.LARGEST_BODY))
        return _json(job, 202, {"Location": f"/api/jobs/{job['id']}"})

    async def show_job(request: web.Request) -> web.StreamResponse:
        """It holds no thread while it waits."""
        asked = _parameters(request, jobs.Awaited, is_download=False)
        ends = time.monotonic() + asked.wait
        with waits.place() if asked.wait else nullcontext():
            while time.monotonic() < ends and not await pages.run(jobs.has_ended, site, asked.job):
                await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
        return await serve(jobs.show_job)(request)

    async def ticket(request: web.Request) -> web.Response:
        return _json({"ticket": access.ticket(request.query.get("for", ""))})

    async def scrape(_: web.Request) -> web.Response:
        with pages.place():
            body = await pages.run(metrics.exposition, site)
        return web.Response(body=body, headers={"Content-Type": metrics.CONTENT_TYPE})

    async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(HEADERS)

    async def close(_: web.Application) -> None:
        for lane in (pages, counts, explanations, submits, texts, edits, exports):
            lane.close()

    app = web.Application(middlewares=[_guard(access)], client_max_size=submitting.LARGEST_BODY + 1)
    app.on_response_prepare.append(add_headers)
    app.on_cleanup.append(close)
    job, collection = "/api/jobs/{job}", "/api/collections/{collection}"
    app.add_routes(
        [
            *_static_files(),
            web.get("/metrics", scrape),
            web.get("/api/overview", serve(overview.overview)),
            web.post("/api/tickets", ticket),
            web.post("/api/link", serve(linking.link, texts, largest_body=submitting.LARGEST_BODY)),
            web.post("/api/nif", serve(nif.annotate, texts, largest_body=submitting.LARGEST_BODY)),
            web.get("/api/jobs", serve(jobs.list_jobs)),
            web.post("/api/jobs", submit),
            web.get(job, show_job),
            web.delete(job, serve(jobs.delete_job, submits)),
            web.post(job + "/{action:pause|resume|cancel|retry}", serve(jobs.control_job)),
            web.get(job + "/answers", serve(results.answers)),
            web.get(job + "/clusters", serve(results.clusters)),
            web.get(job + "/clusters/{cluster}", serve(results.members)),
            web.get(job + "/problems", serve(results.problems)),
            web.get(job + "/documents/{document}", serve(results.document)),
            web.get(job + "/explanation", serve(results.explanation, explanations)),
            download(job + "/export", downloads.answers),
            download(job + "/texts", downloads.texts),
            web.get(job + "/review", serve(entities.review, counts)),
            web.get(job + "/kb", serve(corrections.search, explanations)),
            web.post(
                job + "/corrections", serve(corrections.make, edits, largest_body=corrections.LARGEST_BODY)
            ),
            web.get(job + "/reach", serve(corrections.reach, counts)),
            *corrections_of(job),
            *corrections_of(collection),
            web.get("/api/entities", serve(entities.listing, counts)),
            web.get("/api/entities/summary", serve(entities.summary, counts)),
            download("/api/entities/export", entities.export),
            web.get("/api/entity", serve(entities.entity, counts)),
            web.get("/api/entity/chart", serve(entities.chart, counts)),
            web.get("/api/entity/mentions", serve(entities.mentions, counts)),
            web.get("/api/collections", serve(collections.list_all)),
            web.get(collection, serve(collections.show, counts)),
            web.delete(collection, serve(collections.delete, submits)),
            download(collection + "/entities", collections.unknowns),
            download(collection + "/export", collections.export),
            web.post(
                collection + "/forget",
                serve(collections.forget, submits, largest_body=collections.LARGEST_BODY),
            ),
        ]
    )
    return app


def _guard(access: Access) -> Any:
    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        """Checks access, and gives every refusal as {"error": a sentence}."""
        try:
            access.check(request)
            return await handler(request)
        except (web.HTTPNotFound, web.HTTPMethodNotAllowed) as error:
            said = f"There is no {request.method} {quoted(request.path)}. docs/api.md lists the requests."
            return _refusal(error, said)
        except web.HTTPError as error:
            return _refusal(error, error.text)
        except AmbiguousDates as error:
            return _json({"error": str(error), "cause": error.cause, "orders": error.orders}, 400)
        except InputError as error:
            unknown = isinstance(error, UnknownJob | UnknownEntity | UnknownCorrection | UnknownAnswer)
            return _json(
                {"error": redact(str(error))}, 404 if unknown else 409 if isinstance(error, Question) else 400
            )
        except Outage as error:
            return _json({"error": redact(str(error))}, 503, {"Retry-After": "5"})
        except (ConnectionError, TimeoutError):
            return _json({"error": "The connection broke or stalled."}, 408)
        except Exception:
            log.exception("request.crashed", method=request.method, path=request.path)
            return _json({"error": "The server failed. Its log says why."}, 500)

    return guard


def _refusal(error: web.HTTPError, said: str | None) -> web.Response:
    kept = {name: value for name, value in error.headers.items() if name != "Content-Type"}
    return _json({"error": said}, error.status, kept)


def _json(value: Any, status: int = 200, headers: dict[str, str] | None = None) -> web.Response:
    body = msgspec.json.encode(value)
    return web.Response(body=body, status=status, headers=headers, content_type="application/json")


def _parameters(request: web.Request, kind: type, is_download: bool) -> Any:
    general = ("ticket", "check") if is_download else ("ticket",)
    given = {name: value for name, value in request.query.items() if value and name not in general}
    try:
        return msgspec.convert(given | dict(request.match_info), kind, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InputError(f"{str(error)[:300]}. docs/api.md lists this request's parameters.") from None


async def _body(request: web.Request, largest: int) -> bytes:
    too_large = web.HTTPRequestEntityTooLarge(
        largest,
        request.content_length or 0,
        text=f"The request is over the limit of {largest:,} bytes. Send several, or use `onomast submit`.",
    )
    if (request.content_length or 0) > largest:
        raise too_large
    try:
        async with asyncio.timeout(UPLOAD_SECONDS):
            return await request.clone(client_max_size=largest + 1).read()
    except web.HTTPRequestEntityTooLarge:
        raise too_large from None
    except web.RequestPayloadError:
        raise InputError("The request's body does not match its Content-Encoding or length.") from None


def _static_files() -> list[web.RouteDef]:
    """A route for each, so that no request's path ever reaches the file system."""

    def route(name: str, body: bytes) -> web.RouteDef:
        async def handler(_: web.Request) -> web.Response:
            return web.Response(body=body, content_type=_TYPES[PurePath(name).suffix], charset="utf-8")

        return web.get("/" if name == "index.html" else f"/static/{name}", handler)

    folder = files("onomast_workers.web") / "static"
    return [
        route(file.name, file.read_bytes())
        for file in folder.iterdir()
        if PurePath(file.name).suffix in _TYPES
    ]
