"""A job whose documents come in the request. It can name no file and no URL."""

from codecs import BOM_UTF8
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from onomast.errors import InputError
from onomast.formats.corpus import Corpus
from onomast.records import Clusterer, Document, Ids, Item, Query, Settings
from onomast_workers.jobs.producer import Plan
from onomast_workers.web.jobs import in_full
from onomast_workers.web.site import Site

LARGEST_BODY = 32_000_000
"""Bytes."""


class Span(Struct, forbid_unknown_fields=True):
    id: str | int | None = None
    name: str = ""
    start: int | None = None
    end: int | None = None


class GivenDocument(Struct, forbid_unknown_fields=True):
    id: str | int
    text: str
    spans: list[Span] | None = None
    markup: bool = False


class _Submission(Struct, forbid_unknown_fields=True):
    documents: Annotated[list[GivenDocument], Meta(min_length=1)]
    label: Annotated[str, Meta(min_length=1, max_length=200)] = "From the API"
    ranker: str | None = None
    clusterer: Clusterer = "context"
    ids: Ids | None = None
    min_confidence: Annotated[float, Meta(ge=0, le=1)] = 0.0
    collection: str | None = None
    batch_size: int | None = None


def submit(site: Site, body: bytes) -> dict[str, Any]:
    try:
        given = msgspec.json.decode(body.removeprefix(BOM_UTF8), type=_Submission)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise InputError(
            f'{str(error)[:300]}. Send UTF-8 JSON such as {{"documents": [{{"id": "d1", "text": "…"}}]}}.'
        ) from None
    if site.kb is None:
        raise InputError("This server has no KB to link against. Start it with --kb or ONOMAST_KB.")
    options = replace(
        site.options,
        settings=Settings(given.ranker, given.clusterer, given.ids, given.min_confidence),
        collection=given.collection,
        batch_size=site.options.batch_size if given.batch_size is None else given.batch_size,
    )
    plan = Plan(site.kb, options)
    with Corpus.of(map(item_of, given.documents)) as corpus:
        return in_full(site, plan.submit(site.store, corpus, broker=site.broker, label=given.label))


def item_of(given: GivenDocument) -> Item:
    document = Document(str(given.id), given.text, given.markup)
    if given.spans is None:
        return Item(document)
    return Item(document, tuple(_query(span, document.id) for span in given.spans))


def _query(span: Span, doc_id: str) -> Query:
    """One with no id gets the id that it would in a JSON Lines file."""
    where = span.name if span.start is None else f"{span.start}-{span.end}"
    return Query(
        f"{doc_id}:{where}" if span.id is None else str(span.id), span.name, doc_id, span.start, span.end
    )
