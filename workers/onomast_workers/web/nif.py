"""NIF in and NIF out, as GERBIL asks it of an annotator. Nothing of it is stored."""

from typing import Annotated

from msgspec import Meta

from onomast.errors import InputError
from onomast.formats.benchmarks import nif
from onomast.records import Document, Item, Query, Settings
from onomast_workers.web.linking import linked
from onomast_workers.web.site import Parameters, Reply, Site

MOST_CHARACTERS = 1_000_000
"""In a request of several texts, which then hold no more names than one text may."""


class Options(Parameters, frozen=True):
    ranker: str | None = None
    min_confidence: Annotated[float, Meta(ge=0, le=1)] = 0.0
    collection: str | None = None


def annotate(site: Site, options: Options, body: bytes) -> Reply:
    """The mentions that a request marks are linked. If it marks none, the names are found."""
    statements = list(nif.parse(body, "The request"))
    documents = nif.documents_in(statements, "The request")
    if len(documents) > 1 and sum(len(each.text) for each in documents) > MOST_CHARACTERS:
        raise InputError(
            f"The texts together are over the limit of {MOST_CHARACTERS:,} characters. Send several requests."
        )
    are_given = any(each.mentions for each in documents)
    items = []
    for each in documents:
        spans = (
            Query(f"{each.id}:{m.start}-{m.end}", m.name, each.id, m.start, m.end) for m in each.mentions
        )
        items.append(Item(Document(each.id, each.text), tuple(spans) if are_given else None))
    settings = Settings(options.ranker, ids="wikipedia", min_confidence=options.min_confidence)
    answers = linked(site, items, settings, options.collection)
    return Reply(nif.with_answers(statements, documents, answers), "application/x-turtle")
