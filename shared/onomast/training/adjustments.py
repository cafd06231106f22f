"""What the user's labels add to a KB's detector and typer. Each starts from the KB's own log-odds."""

from collections.abc import Iterator, Sequence

import numpy as np

from onomast.arrays import Indexes, Mask, offsets, pack, ranges
from onomast.kb.base import KnowledgeBase
from onomast.kb.types import UNTYPED, FineType, type_code
from onomast.linker import in_batches
from onomast.linking.mentions.analysis import Analysis
from onomast.linking.mentions.cleaning import plain, prose, unwrapped
from onomast.linking.mentions.learned.detector import LearnedDetector
from onomast.linking.mentions.learned.features import SpanFeatures
from onomast.linking.mentions.learned.spans import Spans
from onomast.linking.mentions.linear import fit_linear
from onomast.linking.mentions.shapes import cores_of
from onomast.linking.mentions.types import Typer, TypeWeights, context_cues, name_cues
from onomast.records import Item, Query
from onomast.text.markup import readable
from onomast.training.gold import Labelled
from onomast.trees.bagging import Sample
from onomast.trees.boosted import Boosted
from onomast.trees.boosting import Boosting, fit_boosted
from onomast.trees.columns import Columns

RECIPE = Boosting(trees=200, depth=5, rate=0.08, features=0.2, shrinkage=5)
_NEVER = -30
"""In log-odds."""


def _analysed(kb: KnowledgeBase, labelled: Labelled) -> Iterator[tuple[list[Item], Analysis]]:
    for items in in_batches(labelled.items):
        yield items, Analysis.of(kb, [prose(kb, unwrapped(kb, readable(item.document))) for item in items])


def _tokens(text: Analysis, spans: Sequence[tuple[int, int | None, int | None]]) -> tuple[Indexes, Indexes]:
    """Each span is a document's number and a range of its characters."""
    return text.tokens_of(*np.array(spans, np.int64).reshape(-1, 3).T)


def _covered(text: Analysis, first: Indexes, last: Indexes) -> Mask:
    return np.bincount(ranges(first, last - first), minlength=len(text.tokens)) > 0


def _span_labels(
    labelled: Labelled, items: Sequence[Item], text: Analysis, spans: Spans
) -> tuple[Mask, Mask]:
    """By span: whether it is a name, and whether the gold says so either way."""
    number = {item.document.id: at for at, item in enumerate(items)}
    first, last = _tokens(
        text, [(at, q.start, q.end) for at, item in enumerate(items) for q in item.queries or ()]
    )
    optional = (label.span for label in labelled.gold.by_id.values() if label.optional)
    skipped = [
        (number[span.doc_id], span.start, span.end) for span in optional if span and span.doc_id in number
    ]
    for at, item in enumerate(items):
        if scored := labelled.gold.documents.get(item.document.id):
            skipped += [(at, 0, scored[0]), (at, scored[1], len(item.document.text))]
    possible, gold = pack(spans.first, spans.last), pack(first, last)
    # Where the detector cannot give a name's span, a part of it is better than nothing.
    beyond = ~np.isin(gold, possible)
    unknown = offsets(_covered(text, *_tokens(text, skipped)) | _covered(text, first[beyond], last[beyond]))
    is_name = np.isin(possible, gold)
    return is_name, is_name | (unknown[spans.last] == unknown[spans.first])


def fit_spans(kb: KnowledgeBase, detector: LearnedDetector, sets: Sequence[Labelled]) -> Boosted | None:
    """Trees to add to the detector's. Only a gold that has every name can teach what is none."""
    parts, starts, names = [], [], tuple[str, ...]()
    for labelled in (each for each in sets if each.has_every_name):
        for items, text in _analysed(kb, labelled):
            features = SpanFeatures(kb, text, detector.titles)
            is_name, known = _span_labels(labelled, items, text, features.spans)
            values, names = features.values()[known], features.names
            parts.append(Sample.of(values, is_name[known], np.zeros(len(values), np.int64), 1))
            starts.append(detector.trees.log_odds_of(Columns(names, values.T), np.arange(len(values))))
    return fit_boosted(Sample.joined(parts), names, RECIPE, start=np.concatenate(starts)) if parts else None


def _typed(labelled: Labelled, query: Query) -> int:
    """Among spans UKN is another type, but in TAC's files it says nothing."""
    kind = labelled.gold.by_id[query.id].type
    if kind == "UKN":
        return FineType.OTHER if labelled.has_every_name else UNTYPED
    return type_code(kind)


def fit_types(kb: KnowledgeBase, typer: Typer, sets: Sequence[Labelled]) -> TypeWeights | None:
    """Weights to add to the typer's."""
    parts = []
    for labelled in sets:
        # Queries of three types show how to tell those apart, and not that a text has no others.
        used = {_typed(labelled, query) for item in labelled.items for query in item.queries or ()}
        allowed = np.array(
            [0 if labelled.has_every_name or x in used else _NEVER for x in FineType], np.float32
        )
        for items, text in _analysed(kb, labelled):
            rows = [
                (at, query, _typed(labelled, query))
                for at, item in enumerate(items)
                for query in item.queries or ()
            ]
            if not (rows := [row for row in rows if row[2] != UNTYPED]):
                continue
            documents, queries, kinds = zip(*rows, strict=True)
            first, last = _tokens(text, [(at, query.start, query.end) for at, query, _ in rows])
            of_name = name_cues(kb, typer.leanings, cores_of(kb, [plain(query.name) for query in queries]))[0]
            of_context = context_cues(text, typer.leanings, np.array(documents), first, last)
            start = typer.prior + typer.by_name.log_odds(of_name) + typer.by_context.log_odds(of_context)
            parts.append((of_name, of_context, kinds, start + allowed))
    if not parts:
        return None
    of_name, of_context, labels, start = map(np.concatenate, zip(*parts, strict=True))
    # The context goes first, since what it learns holds for new names too.
    by_context = fit_linear(of_context, labels, len(FineType), start)
    by_name = fit_linear(of_name, labels, len(FineType), start + by_context.log_odds(of_context))
    return TypeWeights(by_name, by_context)
