"""Making, listing, undoing and downloading corrections, and the search of the KB that goes with them."""

from functools import partial
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta, Struct

from onomast.corrections import entities
from onomast.corrections.rows import as_cells, write_corrections
from onomast.errors import InputError
from onomast_workers.corrections import editor
from onomast_workers.corrections.download import portable_rows
from onomast_workers.corrections.editor import Editor, Extent
from onomast_workers.corrections.listing import Effect, effects, entries_in
from onomast_workers.corrections.pipelines import Pipelines
from onomast_workers.entities.scopes import scope_of
from onomast_workers.store.corrections import Entry, entry_of
from onomast_workers.store.records import get_job
from onomast_workers.web.downloads import File
from onomast_workers.web.site import Limit, OfJob, Parameters, Site, Whole
from onomast_workers.web.submitting import decoded

LARGEST_BODY = 64_000
"""Bytes."""

_Position = Whole | Annotated[str, Meta(pattern=r"^[0-9]{1,18}$")]
_FORMS = (
    '{"position": "12", "link": "…"}, {"name": "…", "link": "…"}, '
    '{"merge": ["NIL0002", "NIL0001"]} or {"move_out": "12"}'
)


class _Request(Struct, forbid_unknown_fields=True):
    position: _Position | None = None
    move_out: _Position | None = None
    merge: tuple[str, str] | None = None
    name: str | None = None
    link: str | None = None
    scope: Extent | None = None
    doc_id: str | int | None = None
    start: Whole | None = None
    near: str | list[str] | None = None
    field: str | None = None
    token: Annotated[str, Meta(pattern=r"^[0-9A-Za-z]{1,64}$")] | None = None


class Owned(Parameters, frozen=True):
    """The path sets one of the two."""

    job: str | None = None
    collection: str | None = None

    def scope(self, site: Site) -> int:
        return scope_of(site.store, self.job, self.collection, finished=False)


class Paged(Owned, frozen=True):
    limit: Limit = 50
    after: Whole = 0


class One(Owned, frozen=True, kw_only=True):
    id: str


class Download(Owned, frozen=True):
    format: Literal["csv", "jsonl"] = "csv"


class Search(OfJob, frozen=True):
    search: Annotated[str, Meta(max_length=200)]
    limit: Annotated[int, Meta(ge=1, le=50)] = 10


class Reach(OfJob, frozen=True):
    position: Whole
    scope: Extent = "mention"


def make(site: Site, asked: OfJob, body: bytes) -> dict[str, Any]:
    request, job = decoded(body, _Request, _FORMS), get_job(site.store, asked.job)
    editing = Editor(site.store, job, Pipelines(site.store, site.kb), request.token)
    return _shown(editing.made_already() or _make(editing, request), site, job.key)


def _make(editing: Editor, request: _Request) -> Entry:
    given = {key: value for key in request.__struct_fields__ if (value := getattr(request, key)) is not None}
    given.pop("token", None)
    extent, keys = request.scope or "mention", given.keys() - {"scope"}
    if keys == {"position", "link"}:
        return editing.link(int(given["position"]), given["link"], extent)
    if keys == {"move_out"}:
        return editing.move_out(int(given["move_out"]), extent)
    if given.keys() == {"merge"}:
        return editing.merge(*given["merge"])
    if {"name", "link"} <= given.keys() <= {"name", "link", "doc_id", "start", "near", "field"}:
        return editing.add_row(given)
    raise InputError(f"These keys make no correction: {', '.join(given) or 'none'}. Send {_FORMS}.")


def reach(site: Site, asked: Reach) -> dict[str, Any]:
    editing = Editor(site.store, get_job(site.store, asked.job), Pipelines(site.store, site.kb))
    found = editing.reach(asked.position, asked.scope)
    return {"reach": [each._asdict() | {"mentions": size} for each, size in found.most_common()]}


def undo(site: Site, asked: One) -> dict[str, Any]:
    scope = asked.scope(site)
    owner = get_job(site.store, asked.job).scope if asked.job else scope
    with site.store.read() as connection:
        entry = entry_of(connection, owner, asked.id)
    shown = _shown(entry, site, scope) if entry else {}
    editor.undo(site.store, owner, asked.id, Pipelines(site.store, site.kb))
    return shown


def listing(site: Site, asked: Paged) -> dict[str, Any]:
    """The newest first."""
    scope, end = asked.scope(site), asked.after + asked.limit
    with site.store.snapshot() as connection:
        entries = entries_in(connection, scope)
        made = [entry for entry in entries if entry.kind != "file"]
        page = made[::-1][asked.after : end]
        listed = list(map(_record, page, effects(connection, scope, page, made)))
    return {
        "corrections": listed,
        "next": str(end) if end < len(made) else None,
        "total": len(made),
        "from_file": sum(len(entry.rows) for entry in entries if entry.kind == "file"),
    }


def download(site: Site, asked: Download) -> File:
    scope = asked.scope(site)
    with site.store.snapshot() as connection:
        write = partial(write_corrections, portable_rows(connection, scope), format=asked.format)
    return File.of_text(f"{asked.job or asked.collection}-corrections", asked.format, write)


def search(site: Site, asked: Search) -> dict[str, Any]:
    pipeline = Pipelines(site.store, site.kb).latest(get_job(site.store, asked.job))
    found = entities.search(pipeline, asked.search, asked.limit)
    described = pipeline.kb.describe(np.array(found, np.int64), "wikipedia")
    shown = ("title", "type", "description", "wikidata_id", "own_id", "url")
    return {
        "entities": [
            {"link": link, **{key: getattr(entity, key) for key in shown}}
            for link, entity in zip(entities.lasting_links(pipeline.kb, found), described, strict=True)
        ]
    }


def _shown(entry: Entry, site: Site, scope: int) -> dict[str, Any]:
    with site.store.snapshot() as connection:
        return _record(entry, *effects(connection, scope, [entry], [entry]))


def _record(entry: Entry, effect: Effect) -> dict[str, Any]:
    shown = {key: getattr(entry, key) for key in entry.__struct_fields__}
    return shown | {"rows": list(map(as_cells, entry.rows))} | effect._asdict()
