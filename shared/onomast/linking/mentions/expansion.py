"""The first stage: analyse each document once, and tie every name to the longest one that it stands for."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from onomast.arrays import Array, pick
from onomast.kb.base import KnowledgeBase
from onomast.languages import forms
from onomast.languages.folding import name_keys
from onomast.linking.mentions.analysis import Analysis
from onomast.linking.mentions.chains import Spans, find_heads
from onomast.linking.mentions.coreference import Relation
from onomast.linking.mentions.cues import cues_of, qualified_names
from onomast.linking.mentions.rules import recognise
from onomast.linking.mentions.shapes import Shapes, shapes_of
from onomast.linking.mentions.spotting import spot
from onomast.records import Answer, Item, Query
from onomast.text.markup import readable
from onomast.text.spans import locate_queries


class Mentions(Struct, frozen=True):
    """The queries, and each passage's distinct names as their context. They are ordered by passage."""

    names: list[str]
    keys: Array
    document: Array
    passage: Array
    first: Array
    last: Array
    """Tokens, with `last` exclusive."""
    query: Array
    """The index of the query, or -1 for context."""
    proper: Array
    expansions: list[str]
    """The longest name that each stands for, or ""."""
    relation: Array
    head: Array
    """The context mention where that name first stands in the document, or -1."""
    enclosed: Array
    """The mention is part of a longer name at that place."""
    qualified: list[str]
    """The name with the one after its comma, as in "Paris, Texas", or ""."""
    cues: Array
    shapes: Shapes

    def __len__(self) -> int:
        return len(self.names)


class Expanded(Struct, frozen=True):
    texts: list[str]
    queries: list[Query]
    failed: list[Answer]
    mentions: Mentions
    bounds: Array
    """Each document's first token, and then the number of tokens."""
    passages: Array
    """The same for passages."""
    terms: Array
    word_keys: Array
    word_powers: Array


def _query_spans(text: Analysis, documents: Array, queries: Sequence[Query]) -> Spans:
    starts, ends = np.array([(query.start, query.end) for query in queries], np.int64).reshape(-1, 2).T
    starts, ends = starts + text.origins[documents], ends + text.origins[documents]
    names = [forms.plain(text.text[a:b]) for a, b in zip(starts.tolist(), ends.tolist(), strict=True)]
    first = np.searchsorted(text.tokens.end, starts, "right")
    return Spans(names, documents, first, np.maximum(first, np.searchsorted(text.tokens.start, ends)))


def _firsts(groups: Array, keys: Array) -> Array:
    """For each entry, the first one of its group that has its key."""
    order = np.lexsort((keys, groups))
    new = np.ones(len(order), bool)
    new[1:] = (groups[order][1:] != groups[order][:-1]) | (keys[order][1:] != keys[order][:-1])
    firsts = np.empty(len(order), np.int64)
    firsts[order] = order[new][np.cumsum(new) - 1]
    return firsts


def expand(kb: KnowledgeBase, items: Sequence[Item], *, context: bool, coreference: bool) -> Expanded:
    located = [locate_queries(item) for item in items]
    failed = [Answer.failed(r.query, r.reason) for found in located for r in found.rejected if r.query]
    texts = [readable(item.document) for item in items]
    text = Analysis.of(kb, texts)
    found = recognise(kb, text)
    names = [forms.plain(name) for name in text.spans(found.first, found.last)]
    seen = Spans(names, np.searchsorted(text.bounds, found.first, "right") - 1, found.first, found.last)
    spotted = spot(kb, text, found, seen, items)
    by_item = [
        spotted[i] if each.item.queries is None else each.item.queries for i, each in enumerate(located)
    ]
    queries = [query for some in by_item for query in some]
    asked = _query_spans(text, np.repeat(np.arange(len(items)), [len(some) for some in by_item]), queries)

    # From here on, the recognised names and then the queries are one list of spans.
    spans, count = seen + asked, len(seen.names)
    cores = {name: forms.core(name) for name in spans.names}
    number = {name: index for index, name in enumerate(cores)}
    shapes = shapes_of(kb, list(cores.values())).take(
        np.array([number[name] for name in spans.names], np.int64)
    )
    keys = name_keys(spans.names)
    proper = np.append(found.proper, np.ones(len(queries), bool))
    passages, first_passages = text.passages()
    passage = np.searchsorted(passages, spans.first, "right") - 1
    passage = np.clip(passage, first_passages[spans.document], first_passages[spans.document + 1] - 1)
    in_document = _firsts(spans.document, keys)
    is_context = (_firsts(passage[:count], keys[:count]) == np.arange(count)) & context
    kept = np.flatnonzero(np.append(is_context, np.ones(len(queries), bool)))
    kept = kept[np.argsort(passage[kept], kind="stable")]

    head, relation = np.full(len(keys), -1), np.zeros(len(keys), np.uint8)
    around = np.searchsorted(found.first, spans.first, "right") - 1
    enclosed = (
        (pick(found.last, around) >= spans.last)
        & (spans.last > spans.first)
        & pick(found.proper, around, False)
    )
    enclosed &= pick(found.last - found.first, around) > spans.last - spans.first
    if coreference:
        head, relation = find_heads(text, spans, count, cores, shapes, proper, in_document)
        inside = enclosed & ((relation == Relation.NONE) | (relation >= Relation.REORDERED))
        relation[inside & (pick(in_document, head, -1) != pick(in_document, around, -1))] = Relation.INSIDE
        head = pick(in_document, np.where(inside, around, head), -1)
    place = np.full(len(keys), -1)
    place[kept] = np.arange(len(kept))
    longer = np.where(relation > Relation.SAME, head, -1)[kept].tolist()
    mentions = Mentions(
        [spans.names[index] for index in kept.tolist()],
        keys[kept],
        spans.document[kept],
        passage[kept],
        spans.first[kept],
        spans.last[kept],
        np.maximum(kept - count, -1),
        proper[kept],
        [spans.names[index] if index >= 0 else "" for index in longer],
        relation[kept],
        pick(place, head[kept], -1),
        enclosed[kept],
        qualified_names(text, found, spans, kept),
        cues_of(text, spans.document[kept], spans.first[kept], spans.last[kept]),
        shapes.take(kept),
    )
    tokens = text.tokens
    return Expanded(
        texts, queries, failed, mentions, text.bounds, passages, text.words.term, tokens.key, tokens.power
    )
