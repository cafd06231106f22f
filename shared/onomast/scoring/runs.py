"""Scoring a file of answers by its queries, by its spans or by both, whichever it shares with the gold."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from onomast.errors import InputError
from onomast.formats.faults import Fault
from onomast.formats.gold import Label, Labels, Span, span_in_id
from onomast.formats.queries import read_queries
from onomast.scoring.queries import break_down, links_for, score
from onomast.scoring.spans import by_span, score_spans


def query_spans(path: Path, encoding: str = "utf-8") -> dict[str, Span]:
    spans = {}
    for _, query in read_queries(path, encoding):
        if isinstance(query, Fault):
            raise InputError(str(query))
        if query.start is not None:
            end = query.start + len(query.name) if query.end is None else query.end
            spans[query.id] = Span(query.doc_id, query.start, end)
    return spans


def score_run(gold: Labels, run: Labels, queries: Mapping[str, Span] | None = None) -> dict[str, Any]:
    """TAC's measures if every query of the gold is answered, and those of spans if the run found its own."""
    if queries is None and not _goes_by_spans(gold, run):
        return _by_query({id: label.link for id, label in gold.by_id.items()}, run.by_id)
    truths, answers = by_span(gold, queries or {}), by_span(run, queries or {})
    scores: dict[str, Any] = msgspec.to_builtins(score_spans(truths, answers, gold.documents))
    required = {id: label.link for id, label in truths.items() if not label.optional}
    return (_by_query(required, answers) if required.keys() <= answers.keys() else {}) | scores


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


def _by_query(gold: Mapping[str, str], run: Mapping[str, Label]) -> dict[str, Any]:
    scores: dict[str, Any] = msgspec.to_builtins(score(gold, links_for(gold, run)))
    return scores | {"errors": msgspec.to_builtins(break_down(gold, run))}
