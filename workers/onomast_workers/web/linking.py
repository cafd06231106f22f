"""One text linked at once, in the server's own process. Nothing of it is stored."""

from collections.abc import Sequence
from typing import Annotated, Any

from msgspec import Meta

from onomast.corrections.clusters import without_merges
from onomast.corrections.corrector import Corrector
from onomast.corrections.entities import rebound, resolved
from onomast.errors import InputError
from onomast.formats.answers import as_record
from onomast.formats.faults import document_fault, id_problem, undecoded_at
from onomast.formats.limits import MOST_QUERIES_IN_A_DOCUMENT
from onomast.linker import link_all
from onomast.linking.pipeline import Pipeline
from onomast.records import Answer, Clusterer, Ids, Item, Settings
from onomast_workers.corrections.pipelines import current_pipeline
from onomast_workers.corrections.rules import Rules, cached
from onomast_workers.store import corrections
from onomast_workers.store.collections.records import get_collection
from onomast_workers.web.site import Parameters, Site
from onomast_workers.web.submitting import GivenDocument, decoded, item_of

_LARGEST_OFFSET = 10**12


class _Text(GivenDocument, forbid_unknown_fields=True, kw_only=True):
    id: str | int = "text"
    text: str
    ranker: str | None = None
    clusterer: Clusterer = "context"
    ids: Ids | None = None
    min_confidence: Annotated[float, Meta(ge=0, le=1)] = 0.0
    whole_page: bool = False
    collection: str | None = None
    """Whose corrections to apply."""


def link(site: Site, _: Parameters, body: bytes) -> dict[str, Any]:
    given = decoded(body, _Text, '{"text": "…"}')
    settings = Settings(given.ranker, given.clusterer, given.ids, given.min_confidence)
    answers = linked(site, [item_of(given, given.whole_page)], settings, given.collection)
    return {"answers": list(map(as_record, answers))}


def linked(site: Site, items: Sequence[Item], settings: Settings, collection: str | None) -> list[Answer]:
    if site.kb is None:
        raise InputError("This server has no KB to link against. Start it with --kb or ONOMAST_KB.")
    if problem := next(filter(None, map(_problem, items)), None):
        raise InputError(problem[0].upper() + problem[1:])
    pipeline = current_pipeline(site.kb, settings)
    answers = link_all(_corrector(site, pipeline, collection), items)
    pipeline.kb.check_unchanged()
    return answers


def _problem(item: Item) -> str | None:
    """A span whose name is not in the text is no such problem: its answer has an `error`."""
    queries = item.queries or ()
    if len(queries) > MOST_QUERIES_IN_A_DOCUMENT:
        return f"the text has more than the limit of {MOST_QUERIES_IN_A_DOCUMENT:,} spans. Split it."
    if undecoded_at(item.document.text) is not None:
        return "the text holds a NUL character. Take that out."
    for query in queries:
        if problem := id_problem("span", query.id):
            return problem
        if not all(0 <= (offset or 0) < _LARGEST_OFFSET for offset in (query.start, query.end)):
            return f"span {query.id} has an impossible offset. Count characters from 0."
    fault = document_fault(item.document, "")
    return fault.reason if fault else None


def _corrector(site: Site, pipeline: Pipeline, collection: str | None) -> Corrector:
    """The text is none of the collection's documents, so only corrections for all documents concern it."""
    if collection is None:
        return Corrector.of(pipeline, ())
    with site.store.snapshot() as connection:
        scope = get_collection(connection, collection).scope

        def rules() -> Rules:
            rows = [
                row
                for row in corrections.rows_of(corrections.entries_of(connection, scope))
                if row.place is None
            ]
            untitled = iter(resolved(pipeline, [row for row in rows if not row.target]))
            anew = (
                new if old.target else next(untitled)
                for old, new in zip(rows, rebound(pipeline.kb, rows), strict=True)
            )
            return Rules(without_merges(list(filter(None, anew))), pipeline.settings, lambda: pipeline)

        # The rules hold their pipeline, so no other can have its id meanwhile.
        return cached((id(pipeline), scope, corrections.ids_of(connection, scope)), rules).corrector
