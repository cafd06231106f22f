"""Collections: their largest unknown entities, their change feed, and deleting and forgetting."""

from typing import Annotated, Any, BinaryIO, Literal

import msgspec
from msgspec import Meta, Struct

from onomast.formats.answers import pick_format
from onomast.formats.limits import MOST_CONTEXT
from onomast.lists.files import write_entities
from onomast_workers.entities.unknowns import as_own_entity, largest_clusters
from onomast_workers.jobs import takedown
from onomast_workers.jobs.changes import CollectionExport
from onomast_workers.store.collections.records import as_listed, get_collection, list_collections
from onomast_workers.store.jobs import deletion
from onomast_workers.web.downloads import File
from onomast_workers.web.site import Limit, Parameters, Site, Whole
from onomast_workers.web.submitting import decoded

LARGEST_BODY = 4_000_000
"""Bytes."""


class Named(Parameters, frozen=True):
    collection: str


class Largest(Named, frozen=True):
    limit: Limit = 25


class Unknowns(Largest, frozen=True):
    format: Literal["csv", "jsonl"] = "csv"


class Export(Named, frozen=True):
    format: Literal["jsonl", "csv", "parquet"] = "jsonl"
    since: Whole | None = None
    context: Annotated[int, Meta(ge=0, le=MOST_CONTEXT)] = 0
    only_own: bool = False


class _Forget(Struct, forbid_unknown_fields=True):
    documents: list[str | int] = []
    mentioning: Annotated[str, Meta(max_length=1000)] | None = None
    yes: bool = False


def list_all(site: Site, _: Parameters) -> dict[str, Any]:
    return {"collections": list_collections(site.store)}


def show(site: Site, asked: Largest) -> dict[str, Any]:
    with site.store.snapshot() as connection:
        listed = as_listed(connection, get_collection(connection, asked.collection))
    largest = largest_clusters(site.store, asked.collection, asked.limit, scopes=site.scopes)
    return msgspec.structs.asdict(listed) | {"largest": largest}


def unknowns(site: Site, asked: Unknowns) -> File:
    largest = largest_clusters(site.store, asked.collection, asked.limit, scopes=site.scopes)
    own = [as_own_entity(asked.collection, unknown) for unknown in largest]
    return File.of_text(
        f"{asked.collection}-entities", asked.format, lambda text: write_entities(own, text, asked.format)
    )


def export(site: Site, asked: Export) -> File:
    """The cursor is read before the rows. What changes in between is sent again next time, harmlessly."""
    format = pick_format(None, asked.format, raw=True)

    def opened(connection: Any) -> CollectionExport:
        return CollectionExport(
            connection, asked.collection, format, asked.since, context=asked.context, only_own=asked.only_own
        )

    def write(stream: BinaryIO) -> None:
        with site.store.snapshot() as connection:
            opened(connection).write(stream)

    with site.store.read() as connection:
        return File(asked.collection, format, write, {"Onomast-Cursor": str(opened(connection).cursor)})


def delete(site: Site, asked: Named) -> dict[str, Any]:
    gone = deletion.delete_collection(site.store, asked.collection)
    return {
        "deleted": asked.collection,
        "jobs": [job.id for job in gone],
        "notes": deletion.scrub(site.store),
    }


def forget(site: Site, asked: Named, body: bytes) -> dict[str, Any]:
    """Without `yes` it only says what would go."""
    given = decoded(body, _Forget, '{"documents": ["d1"], "yes": true} or {"mentioning": "…", "yes": true}')
    planned = takedown.plan(
        site.store, site.scopes, asked.collection, list(map(str, given.documents)), given.mentioning
    )
    notes = takedown.carry_out(site.store, planned) if given.yes else []
    documents = [{"doc_key": key, "doc_id": id} for key, id in planned.documents.items()]
    return msgspec.structs.asdict(planned) | {"documents": documents, "forgotten": given.yes, "notes": notes}
