"""Scoring names that were found in raw text against labelled spans, as neleval's strong matches do."""

from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from onomast.errors import InputError, quoted
from onomast.formats.gold import Label, Labels, Span, is_nil, span_in_id
from onomast.scoring.queries import links_for

_CLASSES: dict[str | None, str] = {"PER": "PER", "ORG": "ORG", "GPE": "LOC", "LOC": "LOC"}
"""Benchmarks do not agree on which places are GPEs."""


class Matches(Struct, frozen=True):
    gold: int
    answers: int
    right: int
    precision: float
    recall: float
    f1: float

    @classmethod
    def of(cls, gold: int, answers: int, right: int) -> "Matches":
        return cls(
            gold,
            answers,
            right,
            right / (answers or 1),
            right / (gold or 1),
            2 * right / (gold + answers or 1),
        )


class SpanScores(Struct, frozen=True):
    span: Matches
    """Both ends are exact. NILs count."""
    link: Matches | None
    """The span and the entity are right. NILs do not count."""
    type: Matches | None
    unscored: int
    """Answers in documents that the gold does not mention."""


def by_span(labels: Labels, queries: Mapping[str, Span], gold: Mapping[str, Label]) -> dict[str, Label]:
    """Under the id of a name found at each span. `queries` places the labels that have only a query id.

    An answer that has the id of a span in the `gold` is to that span, even if its offsets were repaired.
    """
    placed: dict[str, Label] = {}
    for id, label in labels.by_id.items():
        span = gold[id].span if id in gold else label.span or queries.get(id) or span_in_id(id)
        if span is None:
            raise InputError(
                f"query {quoted(id)} has no offsets, and the other file goes by spans. "
                "Give the query file, with its offsets, as --queries."
            )
        if str(span) not in placed or label.confidence > placed[str(span)].confidence:
            placed[str(span)] = replace(label, span=span)
    return placed


def score_spans(gold: Mapping[str, Label], run: Mapping[str, Label], about: Labels) -> SpanScores:
    """Both are as `by_span` gives them. `about` is the gold's file."""
    gold_spans = [label.span for label in gold.values() if label.span]
    found = {id: label.span for id, label in run.items() if label.span}
    ranges = {span.doc_id: None for span in gold_spans} | about.documents
    if found and ranges.keys().isdisjoint(span.doc_id for span in found.values()):
        raise InputError(
            f"no answer is in a document of the gold, such as {quoted(next(iter(ranges)))}. "
            "Check that both files are for the same documents."
        )
    if found and any(span.field for span in found.values()) != any(span.field for span in gold_spans):
        raise InputError(
            "one file counts its offsets in several text fields. Give both files a field column."
        )
    if about.is_neleval:
        ranges |= {span.doc_id: None for span in found.values()}
    truths = {id: label.link for id, label in gold.items() if not label.optional}
    scored = {
        id: run[id]
        for id, span in found.items()
        if span.doc_id in ranges
        and _is_within(span, ranges[span.doc_id])
        and (id in truths or id not in gold)
    }
    links = links_for(truths, scored)
    return SpanScores(
        span=Matches.of(len(truths), len(scored), len(links)),
        link=Matches.of(
            sum(not is_nil(truth) for truth in truths.values()),
            sum(not is_nil(label.link) for label in scored.values()),
            sum(link == truths[id] and not is_nil(link) for id, link in links.items()),
        )
        if about.has_links
        else None,
        type=score_types(gold, scored),
        unscored=sum(span.doc_id not in ranges for span in found.values()),
    )


def score_types(gold: Mapping[str, Label], run: Mapping[str, Label]) -> Matches | None:
    """Of people, organisations and places. An answer does not count where the gold's name has no type."""
    truths = {
        id: _CLASSES[each.type] for id, each in gold.items() if each.type in _CLASSES and not each.optional
    }
    if not truths or not any(label.type for label in run.values()):
        return None
    answers = {
        id: _CLASSES[label.type]
        for id, label in run.items()
        if label.type in _CLASSES and (id not in gold or gold[id].type)
    }
    return Matches.of(len(truths), len(answers), len(truths.items() & answers.items()))


def _is_within(span: Span, labelled: tuple[int, int] | None) -> bool:
    return labelled is None or (labelled[0] <= span.start and span.end <= labelled[1])
