"""Onomast as a component of a spaCy pipeline: `nlp.add_pipe("onomast", config={"kb": "kb"})`.

spaCy imports this module, by its entry point, for every pipeline that it makes. So the linker is imported
only when the component is added.
"""

from collections.abc import Iterable, Iterator, Sequence
from html import escape
from itertools import islice
from pathlib import Path
from typing import Any, Literal

from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.util import filter_spans, load_config

from onomast.notebook import web_address
from onomast.records import LISTED_CANDIDATES, Answer, Document, Ids, Item, Query

Entities = Literal["auto", "find", "link"]
"""`find` replaces `doc.ents`, and `link` links them. `auto` links them if an earlier component set them."""

_NIL = "NIL"
_NUMBERS = frozenset({"CARDINAL", "DATE", "MONEY", "ORDINAL", "PERCENT", "QUANTITY", "TIME"})
"""The labels that spaCy's models give to what is no name."""


@Language.factory(
    "onomast",
    assigns=["doc.ents", "token.ent_iob", "token.ent_type", "token.ent_kb_id"],
    default_config={
        "entities": "auto",
        "ranker": None,
        "model": None,
        "ids": None,
        "corrections": None,
        "min_confidence": 0.0,
        "only_own": False,
        "candidates": LISTED_CANDIDATES,
    },
)
def make_component(
    nlp: Language,
    name: str,
    kb: str,
    entities: Entities,
    ranker: str | None,
    model: str | None,
    ids: Ids | None,
    corrections: str | None,
    min_confidence: float,
    only_own: bool,
    candidates: int,
) -> "Component":
    paths = {"kb": kb, "model": model, "corrections": corrections}
    files = {key: str(Path(path).absolute()) for key, path in paths.items() if path is not None}
    options = {
        "ranker": ranker,
        "ids": ids,
        "min_confidence": min_confidence,
        "only_own": only_own,
        "candidates": candidates,
    }
    return Component(entities, files, options)


class Component:
    def __init__(self, entities: Entities, files: dict[str, Any], options: dict[str, Any]) -> None:
        from onomast.linker import Linker

        self._entities, self._files, self._options = entities, files, options
        # NIL ids would depend on the batches, so none is given, and any clusterer will do.
        self._linker = Linker(**files, **options, clusterer="name")
        Span.set_extension("onomast", default=None, force=True)

    def __call__(self, doc: Doc) -> Doc:
        self._annotate([doc])
        return doc

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 128) -> Iterator[Doc]:
        rest = iter(stream)
        while docs := list(islice(rest, batch_size)):
            self._annotate(docs)
            yield from docs

    def to_disk(self, path: Path | str, *, exclude: Iterable[str] = ()) -> None:
        """The KB is not copied. Its path is made absolute, so that the pipeline loads from any folder."""
        path = Path(path)
        if (saved := path.parent / "config.cfg").exists():
            config = load_config(saved)
            config.get("components", {}).get(path.name, {}).update(self._files)
            config.to_disk(saved, interpolate=False)

    def __reduce__(self) -> tuple[Any, ...]:
        """A process that `nlp.pipe` spawns opens the KB for itself."""
        return Component, (self._entities, self._files, self._options)

    def _annotate(self, docs: Sequence[Doc]) -> None:
        items = [self._item(doc, position) for position, doc in enumerate(docs)]
        answers: list[list[Answer]] = [[] for _ in docs]
        for answer in self._linker.link(items):
            answers[answer.position >> 32].append(answer)
        for doc, item, its_answers in zip(docs, items, answers, strict=True):
            if item.queries is None:
                doc.set_ents(filter_spans(_found(doc, its_answers)))
            else:
                _link(doc, its_answers)

    def _item(self, doc: Doc, position: int) -> Item:
        item = Item(Document(str(doc.user_data.get("doc_id", "text")), doc.text), None, position)
        if self._entities == "find" or (self._entities == "auto" and not doc.has_annotation("ENT_IOB")):
            return item
        queries = tuple(
            Query(str(n), ent.text, item.document.id, ent.start_char, ent.end_char, item.query_position(n))
            for n, ent in enumerate(doc.ents)
            if ent.label_ not in _NUMBERS
        )
        return Item(item.document, queries, position)


def for_displacy(doc: Doc) -> dict[str, Any]:
    """For `displacy.render(..., style="ent", manual=True)`: each article's title links to its page.

    displaCy itself knows only a pattern of addresses, and writes ids into its page as they are.
    """
    ents = []
    for ent in doc.ents:
        answer = ent._.onomast or {}
        link = {"kb_id": answer.get("title") or "", "kb_url": web_address(answer.get("url")) or "#"}
        place = {"start": ent.start_char, "end": ent.end_char, "label": ent.label_}
        ents.append(place | {key: escape(value) for key, value in link.items()})
    return {"text": doc.text, "ents": ents}


def _found(doc: Doc, answers: list[Answer]) -> Iterator[Span]:
    for answer in answers:
        assert answer.start is not None and answer.end is not None
        span = doc.char_span(
            answer.start, answer.end, answer.type, answer.link or _NIL, alignment_mode="expand"
        )
        if span is not None:
            _describe(span, answer)
            yield span


def _link(doc: Doc, answers: list[Answer]) -> None:
    """The entities keep their spans, labels and pattern ids."""
    ents = doc.ents
    for answer in answers:
        for token in ents[int(answer.query_id)]:
            token.ent_kb_id_ = answer.link or _NIL
    # spaCy keeps a span's extensions under its kb_id, so they go on the spans as these now are.
    ents = doc.ents
    for answer in answers:
        _describe(ents[int(answer.query_id)], answer)


def _describe(span: Span, answer: Answer) -> None:
    """Plain values, which spaCy can serialise."""
    from onomast.formats.answers import as_record

    record = as_record(answer)
    span._.onomast = {key: record[key] for key in record if key not in ("query_id", "doc_id", "nil_cluster")}
