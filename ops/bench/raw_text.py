"""Finding names and linking them, beside the longest capitalised dictionary match."""

import re
from collections.abc import Iterator, Sequence, Set

import numpy as np

from onomast import Linker
from onomast.formats.gold import is_nil
from onomast.kb.base import KnowledgeBase
from onomast.languages.folding import name_keys
from onomast.linking.candidates.variants import known
from onomast.linking.mentions.rules import LONGEST_MATCH
from onomast.records import Item, Query
from onomast.text.markup import readable
from onomast.text.tokens import CAPITAL, tokenize
from ops.bench import inputs
from ops.bench.figures import Bench, Figure

Spans = dict[tuple[str, int | None, int | None], str | None]
"""The link of each document, start and end. None is NIL."""

_ENDS_A_NAME = re.compile(r"[\n!?;]")


def _longest_matches(kb: KnowledgeBase, item: Item) -> Item:
    """From left to right, the longest dictionary name whose first and last words have a capital."""
    text, queries, done = readable(item.document), [], 0
    tokens = tokenize(text)
    capitals = np.flatnonzero(tokens.shape & CAPITAL)
    for first in capitals.tolist():
        start = int(tokens.start[first])
        if start < done:
            continue
        ends = tokens.end[capitals[(capitals >= first) & (capitals < first + LONGEST_MATCH)]].tolist()
        names = [text[start:end] for end in ends if not _ENDS_A_NAME.search(text, start, end)]
        if len(hits := np.flatnonzero(known(kb, name_keys(names)))):
            done = ends[hits[-1]]
            name = item.document.text[start:done]
            queries.append(Query(f"{item.document.id}:{start}", name, item.document.id, start, done))
    return Item(item.document, tuple(queries), item.position)


def _linked(linker: Linker, items: Sequence[Item]) -> Spans:
    return {(answer.doc_id, answer.start, answer.end): answer.link for answer in linker.link(items)}


def _measures(gold: Set[object], found: Set[object]) -> tuple[float, float, float]:
    """Precision, recall and F1."""
    shared = 100 * len(gold & found)
    return shared / max(len(found), 1), shared / len(gold), 2 * shared / (len(gold) + len(found))


def _links(spans: Spans) -> set[object]:
    return {(span, link) for span, link in spans.items() if link}


def _runs(bench: Bench, name: str) -> tuple[Spans, dict[str, Spans]]:
    items, labels = inputs.labelled(bench, name)
    gold: Spans = {
        (query.doc_id, query.start, query.end): None if is_nil(labels[query.id]) else labels[query.id]
        for item in items
        for query in item.queries or ()
    }
    ours, plain = (Linker(inputs.kb(bench), ranker, ids="wikipedia") for ranker in ("forest", "dict"))
    return gold, {
        "Onomast": _linked(ours, [Item(item.document, None, index) for index, item in enumerate(items)]),
        "baseline": _linked(plain, [_longest_matches(plain.pipeline.kb, item) for item in items]),
    }


def against_longest_match(bench: Bench) -> Iterator[Figure]:
    """A span counts with both ends exact, NILs included. A link counts with its span and its entity."""
    gold, runs = _runs(bench, "gum-dev")
    link_f1 = {}
    for side, found in runs.items():
        for kind, sets in {
            "span": (gold.keys(), found.keys()),
            "link": (_links(gold), _links(found)),
        }.items():
            precision, recall, link_f1[side] = _measures(*sets)
            detail = f"precision {precision:.1f}, recall {recall:.1f}"
            yield Figure(f"gum-dev, {side}: {kind} F1", link_f1[side], "%", detail=detail)
    yield Figure("link F1 over the baseline", link_f1["Onomast"] - link_f1["baseline"], "points", at_least=10)
    gold, runs = _runs(bench, "rss-500")
    for side, found in runs.items():
        yield Figure(f"rss-500, {side}: span recall", _measures(gold.keys(), found.keys())[1], "%")
        yield Figure(f"rss-500, {side}: link recall", _measures(_links(gold), _links(found))[1], "%")
