"""A job whose documents come in the request. It can name no file and no URL."""

from codecs import BOM_UTF8
from itertools import starmap
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from onomast.errors import InputError
from onomast.formats.corpus import Corpus
from onomast.formats.documents.fields import Choices, Placed, Selector, field_names, field_syntax
from onomast.formats.documents.foreign import ForeignTest
from onomast.formats.faults import Fault
from onomast.formats.limits import MOST_CONTEXT
from onomast.formats.outputs.kinds import as_field_value
from onomast.records import Clusterer, Document, Ids, Item, Query, Settings, Syntax
from onomast_workers.jobs.producer import Plan
from onomast_workers.store.collections.feeds import FeedOptions
from onomast_workers.store.collections.records import KnownIds
from onomast_workers.store.sql import storable
from onomast_workers.web.jobs import in_full
from onomast_workers.web.site import Site

LARGEST_BODY = 32_000_000
"""Bytes."""

_EXAMPLE = '{"documents": [{"id": "d1", "text": "…"}]}'
_Body = TypeVar("_Body")
_Name = Annotated[str, Meta(min_length=1, max_length=500)]
_Names = _Name | Annotated[list[_Name], Meta(max_length=100)]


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
    syntax: Syntax | None = None
    fields: dict[str, Any] = {}
    """To be kept."""


class _Submission(Struct, forbid_unknown_fields=True):
    documents: list[msgspec.Raw]
    label: Annotated[str, Meta(min_length=1, max_length=200)] = "From the API"
    ranker: str | None = None
    clusterer: Clusterer = "context"
    ids: Ids | None = None
    min_confidence: Annotated[float, Meta(ge=0, le=1)] = 0.0
    only_own: bool = False
    collection: str | None = None
    known_ids: KnownIds | None = None
    sync: bool = False
    yes: bool = False
    accept_kb: bool = False
    batch_size: int | None = None
    id_field: _Name | None = None
    text_field: _Names = []
    keep: _Names = []
    context: Annotated[int, Meta(ge=0, le=MOST_CONTEXT)] = 0
    whole_page: bool = False


class _Documents(Struct):
    documents: list[GivenDocument]


class _Records(Struct):
    """Once a submission names its fields, its documents may have any keys."""

    documents: list[dict[str, Any]]


def submit(site: Site, body: bytes) -> dict[str, Any]:
    given = decoded(body, _Submission)
    names_fields = given.id_field or given.text_field or given.keep
    documents = decoded(body, _Records) if names_fields else decoded(body, _Documents)
    if site.kb is None:
        raise InputError("This server has no KB to link against. Start it with --kb or ONOMAST_KB.")
    options = replace(
        site.options,
        settings=Settings(given.ranker, given.clusterer, given.ids, given.min_confidence, given.only_own),
        feed=FeedOptions(given.known_ids, given.sync, given.yes, given.accept_kb),
        collection=given.collection,
        batch_size=site.options.batch_size if given.batch_size is None else given.batch_size,
    )
    plan = Plan(site.kb, options)
    choices = Choices(
        id_field=given.id_field,
        text_fields=_names(given.text_field),
        keep=_names(given.keep),
        whole_page=given.whole_page,
        context=given.context,
        is_foreign=ForeignTest(plan.kb.language.stopwords, plan.kb.folding.version),
    )
    with _corpus(documents, choices, may_be_empty=given.collection is not None) as corpus:
        return in_full(site, plan.submit(site.store, corpus, broker=site.broker, label=given.label))


def decoded(body: bytes, kind: type[_Body], example: str = _EXAMPLE) -> _Body:
    try:
        return msgspec.json.decode(body.removeprefix(BOM_UTF8), type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InputError(f"{str(error)[:300]}. Send UTF-8 JSON such as {example}.") from None


def _names(given: str | list[str]) -> tuple[str, ...]:
    return field_names([given] if isinstance(given, str) else given)


def _corpus(given: _Documents | _Records, choices: Choices, may_be_empty: bool) -> Corpus:
    if isinstance(given, _Documents):
        return Corpus.of(
            (item_of(each, choices.whole_page) for each in given.documents),
            choices=choices,
            may_be_empty=may_be_empty,
        )
    selector = Selector(choices)

    def found(number: int, record: dict[str, Any]) -> Placed | Fault:
        made = selector.document(record, "documents", f"document {number}", number)
        if isinstance(made, Placed) and record.get("markup") is True:
            return replace(made, document=replace(made.document, markup=True, syntax=None))
        return made

    return Corpus.of_placed(
        starmap(found, enumerate(given.documents, 1)), selector, may_be_empty=may_be_empty
    )


def item_of(given: GivenDocument, whole_page: bool = False) -> Item:
    """HTML is told by its tags, as in a JSON Lines file."""
    syntax = given.syntax or (None if given.markup else field_syntax(given.text, whole_page))
    fields = {storable(name): as_field_value(value) for name, value in given.fields.items()}
    document = Document(str(given.id), given.text, given.markup or syntax is not None, syntax, fields=fields)
    if given.spans is None:
        return Item(document)
    return Item(document, tuple(_query(span, document.id) for span in given.spans))


def _query(span: Span, doc_id: str) -> Query:
    """One with no id gets the id that it would in a JSON Lines file."""
    where = span.name if span.start is None else f"{span.start}-{span.end}"
    return Query(
        f"{doc_id}:{where}" if span.id is None else str(span.id), span.name, doc_id, span.start, span.end
    )
