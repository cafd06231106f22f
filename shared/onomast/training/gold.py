"""The user's labelled documents: from any gold that `score` takes, or from corrections."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from onomast.corrections.corrector import Corrector
from onomast.corrections.entities import checked
from onomast.corrections.names import name_key
from onomast.corrections.rows import holds_corrections, read_corrections
from onomast.errors import InputError
from onomast.formats.corpus import Corpus
from onomast.formats.gold import Label, Labels, Span, labels_of, span_in_id
from onomast.kb.base import KnowledgeBase
from onomast.linker import in_batches
from onomast.linking.pipeline import Pipeline
from onomast.records import Answer, Item, Query, Rejection, Settings
from onomast.scoring.entities import read_resolved_gold, resolved
from onomast.scoring.spans import by_span
from onomast.text.spans import locate_queries

_MOST_OF_A_NAME = 100
"""Mentions that are taken from one correction. It is one judgement, however often its name occurs."""
_MOST_UNCORRECTED = 2000
"""Documents."""

CorpusReader = Callable[[Path | None, Path], Corpus]


@dataclass(frozen=True)
class LabelledSet:
    queries: Path | None
    """Without them, the gold goes by spans and has every name of its documents, or holds corrections."""
    docs: Path
    gold: Path


@dataclass(frozen=True)
class Labelled:
    """Documents whose queries each have a span, and a label under their id."""

    items: Sequence[Item]
    gold: Labels
    has_every_name: bool
    """What the gold lacks is no name."""
    unlabelled: int
    rejections: Sequence[Rejection]
    uncorrected: Sequence[Item]
    """Corrections are mostly of errors, so the names that they leave alone must keep their scores."""

    @property
    def labels(self) -> list[Label]:
        return [self.gold.by_id[query.id] for item in self.items for query in item.queries or ()]

    def only(self, is_kept: Callable[[Item], bool]) -> "Labelled":
        items = list(filter(is_kept, self.items))
        documents = {item.document.id: self.gold.documents.get(item.document.id) for item in items}
        asked = {query.id for item in items for query in item.queries or ()}
        by_id = {
            id: label
            for id, label in self.gold.by_id.items()
            if id in asked or (label.optional and label.span and label.span.doc_id in documents)
        }
        gold = replace(self.gold, by_id=by_id, documents=documents)
        return Labelled(
            items,
            gold,
            self.has_every_name,
            self.unlabelled,
            self.rejections,
            list(filter(is_kept, self.uncorrected)),
        )


def _corrected(kb: KnowledgeBase, path: Path, items: Sequence[Item]) -> tuple[Labels, list[Item]]:
    """The answers that the corrections decide, and the other names of their documents as queries."""
    pipeline = Pipeline(kb, Settings(clusterer="name", ids="wikipedia"))
    corrector = Corrector.of(pipeline, checked(pipeline, read_corrections(path)))
    decided, others, taken = list[Answer](), list[Item](), Counter[tuple[str, str | None]]()
    for batch in in_batches(filter(corrector.may_change, items)):
        left = defaultdict(list)
        for answer in (answer for each in corrector.link(batch) for answer in each.shown):
            if not answer.corrected:
                left[answer.doc_id].append(
                    Query(answer.query_id, answer.name, answer.doc_id, answer.start, answer.end)
                )
            elif taken[label := (name_key(answer.name), answer.link)] < _MOST_OF_A_NAME:
                taken[label] += 1
                decided.append(answer)
        others += [replace(item, queries=tuple(left[item.document.id])) for item in batch]
    labels = labels_of(decided)
    # The types are the linker's own guesses.
    untyped = {id: replace(label, type=None) for id, label in labels.by_id.items()}
    return resolved(replace(labels, by_id=untyped), kb), others[:_MOST_UNCORRECTED]


def _with_spans(items: Sequence[Item], gold: Labels) -> list[Item]:
    """The documents that the gold labels, each with a query at each of its spans."""
    labelled = defaultdict[str, list[tuple[str, Span]]](list, {id: [] for id in gold.documents})
    for id, label in gold.by_id.items():
        if label.span:
            labelled[label.span.doc_id] += [(id, label.span)] * (not label.optional)
    asked = []
    for item in items:
        if item.document.id in labelled:
            shifts = {part.field: part.start for part in item.document.parts}
            names, queries = {query.id: query.name for query in item.queries or ()}, []
            for id, span in labelled[item.document.id]:
                shift = shifts.get(span.field, 0)
                queries.append(
                    Query(id, names.get(id, ""), span.doc_id, span.start + shift, span.end + shift)
                )
            asked.append(replace(item, queries=tuple(queries)))
    return asked


def read_labelled(kb: KnowledgeBase, files: LabelledSet, encoding: str, read: CorpusReader) -> Labelled:
    are_corrections = holds_corrections(files.gold)
    gold = None if are_corrections else read_resolved_gold(files.gold, kb, encoding=encoding)
    with read(files.queries, files.docs) as corpus:
        items, rejections = list(corpus.items()), list(corpus.rejections())
    gold, uncorrected = (gold, []) if gold else _corrected(kb, files.gold, items)
    is_labelled = [query.id in gold.by_id for item in items for query in item.queries or ()]
    has_spans = all(label.span or span_in_id(id) for id, label in gold.by_id.items())
    by_spans = has_spans and (are_corrections or not (files.queries and any(is_labelled)))
    if by_spans:
        gold = replace(gold, by_id=by_span(gold, {}, {}))
        items = _with_spans(items, gold)
    else:
        kept = (tuple(query for query in item.queries or () if query.id in gold.by_id) for item in items)
        items = [replace(item, queries=queries) for item, queries in zip(items, kept, strict=True) if queries]
    located = list(map(locate_queries, items))
    if not any(each.item.queries for each in located):
        raise InputError(
            f"{files.gold} {'corrects no name in' if are_corrections else 'answers no query of'} "
            f"{files.queries or files.docs}. Check that they belong together."
        )
    rejections += [rejection for each in located for rejection in each.rejected]
    has_every_name = by_spans and not are_corrections and files.queries is None
    unlabelled = 0 if by_spans else is_labelled.count(False)
    return Labelled(
        [each.item for each in located], gold, has_every_name, unlabelled, rejections, uncorrected
    )
