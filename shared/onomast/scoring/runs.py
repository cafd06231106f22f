"""Scoring a file of answers by its queries, by its spans or by both, whichever it shares with the gold."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import replace

from onomast.errors import InputError
from onomast.formats.faults import Fault
from onomast.formats.gold import Label, Labels, Span, span_in_id
from onomast.formats.queries import read_queries
from onomast.scoring.queries import break_down, links_for, score
from onomast.scoring.spans import by_span, score_spans, score_types

if TYPE_CHECKING:
    from onomast.kb.base import KnowledgeBase


def query_spans(path: Path, encoding: str = "utf-8") -> dict[str, Span]:
    spans = {}
    for _, query in read_queries(path, encoding):
        if isinstance(query, Fault):
            raise InputError(str(query))
        if query.start is not None:
            end = query.start + len(query.name) if query.end is None else query.end
            spans[query.id] = Span(query.doc_id, query.start, end)
    return spans


def score_run(
    gold: Labels, run: Labels, queries: Mapping[str, Span] | None = None, *, kb: "KnowledgeBase | None" = None
) -> dict[str, Any]:
    """TAC's measures if every query of the gold is answered, and those of spans if it goes by spans.

    With a KB, `known` has the same for the gold as that KB can answer it: an entity that it lacks is a NIL
    for TAC's measures, and does not count among the links.
    """
    if kb is None or not gold.has_links:
        return _scores(gold, run, queries)
    from onomast.scoring.entities import resolved

    gold, run = resolved(gold, kb), resolved(run, kb)
    absent = {id: label for id, label in gold.by_id.items() if label.entity is None}
    # No NIL id of a file begins with so many zeros.
    nils = {link: f"NIL{n:020}" for n, link in enumerate({label.link for label in absent.values()})}
    as_nil = {id: replace(label, link=nils[label.link]) for id, label in absent.items()}
    known = _scores(replace(gold, by_id=gold.by_id | as_nil), run, queries)
    if "link" in known:
        optional = {id: replace(label, optional=True) for id, label in absent.items()}
        known["link"] = _scores(replace(gold, by_id=gold.by_id | optional), run, queries)["link"]
    known = {key: value for key, value in known.items() if key not in ("span", "type", "unscored")}
    count = sum(not label.optional for label in absent.values())
    return _scores(gold, run, queries) | {"known": {"absent": count, **known}}


def _scores(gold: Labels, run: Labels, queries: Mapping[str, Span] | None) -> dict[str, Any]:
    if queries is None and not _goes_by_spans(gold, run):
        answers = {id: label for id, label in run.by_id.items() if id in gold.by_id}
        scores = _by_query(gold.by_id, run.by_id) | {"type": score_types(gold.by_id, answers)}
    else:
        truths = by_span(gold, queries or {}, {})
        answers = by_span(run, queries or {}, truths)
        scores = msgspec.structs.asdict(score_spans(truths, answers, gold))
        required = {id: label for id, label in truths.items() if not label.optional}
        if gold.has_links and required.keys() <= answers.keys():
            scores = _by_query(required, answers) | scores
    return {key: msgspec.to_builtins(value) for key, value in scores.items() if value is not None}


def _goes_by_spans(gold: Labels, run: Labels) -> bool:
    """A run of given queries that lacks one is void, and must not pass for a run that missed a name."""
    if not (gold.has_ids and run.has_ids):
        return True
    if not run.by_id:
        return all(label.span or span_in_id(id) for id, label in gold.by_id.items())
    return all(map(span_in_id, run.by_id)) and (
        all(label.span or span_in_id(id) for id, label in gold.by_id.items())
        or gold.by_id.keys().isdisjoint(run.by_id)
    )


def _by_query(labels: Mapping[str, Label], run: Mapping[str, Label]) -> dict[str, Any]:
    gold = {id: label.link for id, label in labels.items()}
    return msgspec.structs.asdict(score(gold, links_for(gold, run))) | {"errors": break_down(gold, run)}
