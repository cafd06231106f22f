"""Making, listing, undoing and downloading corrections, and the search of the KB that goes with them."""

from functools import partial
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta, Struct

from onomast.corrections import entities
from onomast.corrections.rows import write_corrections
from onomast.errors import InputError
from onomast_workers.corrections import making
from onomast_workers.corrections.downloading import portable_rows
from onomast_workers.corrections.linkers import pipeline_for
from onomast_workers.corrections.making import Editor, PipelineOf, Scope
from onomast_workers.store import corrections
from onomast_workers.store.collections import get_collection
from onomast_workers.store.corrections import Entry
from onomast_workers.store.records import Job, get_job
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
    scope: Scope | None = None
    doc_id: str | int | None = None
    start: Whole | None = None
    near: str | list[str] | None = None
    field: str | None = None


class Owned(Parameters, frozen=True):
    """The path sets one of the two."""

    job: str | None = None
    collection: str | None = None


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


def make(site: Site, asked: OfJob, body: bytes) -> dict[str, Any]:
    request = decoded(body, _Request, _FORMS)
    editor = Editor(site.store, get_job(site.store, asked.job), _pipelines(site))
    given = {key: value for key in request.__struct_fields__ if (value := getattr(request, key)) is not None}
    scope, keys = request.scope or "mention", given.keys() - {"scope"}
    if keys == {"position", "link"}:
        return _shown(editor.link(int(given["position"]), given["link"], scope))
    if keys == {"move_out"}:
        return _shown(editor.move_out(int(given["move_out"]), scope))
    if given.keys() == {"merge"}:
        return _shown(editor.merge(*given["merge"]))
    if {"name", "link"} <= given.keys() <= {"name", "link", "doc_id", "start", "near", "field"}:
        return _shown(editor.add_row(given))
    raise InputError(f"These keys make no correction: {', '.join(given) or 'none'}. Send {_FORMS}.")


def undo(site: Site, asked: One) -> dict[str, Any]:
    return _shown(making.undo(site.store, _owner(site, asked), asked.id, _pipelines(site)))


def listing(site: Site, asked: Paged) -> dict[str, Any]:
    """The newest first."""
    owner = _owner(site, asked)
    with site.store.read() as connection:
        entries = corrections.entries_of(connection, owner if isinstance(owner, str) else owner.key)
    made, end = [entry for entry in reversed(entries) if entry.kind != "file"], asked.after + asked.limit
    return {
        "corrections": list(map(_shown, made[asked.after : end])),
        "next": str(end) if end < len(made) else None,
        "total": len(made),
        "from_file": sum(len(entry.rows) for entry in entries if entry.kind == "file"),
    }


def download(site: Site, asked: Download) -> File:
    owner = _owner(site, asked)
    with site.store.snapshot() as connection:
        if isinstance(owner, str):
            name, rows = owner, corrections.rows_of(corrections.entries_of(connection, owner))
        else:
            name, rows = owner.id, portable_rows(connection, owner)
    write = partial(write_corrections, rows, format=asked.format)
    return File.of_text(f"{name}-corrections", asked.format, write)


def search(site: Site, asked: Search) -> dict[str, Any]:
    pipeline = _pipelines(site)(get_job(site.store, asked.job))
    found = entities.search(pipeline, asked.search, asked.limit)
    described = pipeline.kb.describe(np.array(found, np.int64), "wikipedia")
    shown = ("title", "type", "description", "wikidata_id", "url")
    return {
        "entities": [
            {"link": link, **{key: getattr(entity, key) for key in shown}}
            for link, entity in zip(entities.lasting_links(pipeline.kb, found), described, strict=True)
        ]
    }


def _owner(site: Site, asked: Owned) -> Job | str:
    if (asked.job is None) == (asked.collection is None):
        raise InputError("The path names the job or the collection, so no parameter may.")
    if asked.collection is None:
        return get_job(site.store, asked.job or "")
    with site.store.read() as connection:
        return get_collection(connection, asked.collection).name


def _pipelines(site: Site) -> PipelineOf:
    return partial(pipeline_for, site.store, copy=site.kb)


def _shown(entry: Entry) -> dict[str, Any]:
    return {key: getattr(entry, key) for key in entry.__struct_fields__}
