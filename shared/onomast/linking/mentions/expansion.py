"""The first stage: analyse each document once, and tie every name to the longest one that it stands for."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from onomast.arrays import Array, Flags, Indexes, Keys, Mask, Offsets, TermIds, pick
from onomast.kb.base import KnowledgeBase
from onomast.languages.folding import name_keys
from onomast.linking.mentions.analysis import Analysis
from onomast.linking.mentions.chains import Spans, find_heads
from onomast.linking.mentions.cleaning import plain, prose, unwrapped
from onomast.linking.mentions.coreference import Relation
from onomast.linking.mentions.cues import cues_of, qualified_names
from onomast.linking.mentions.detection import Detector
from onomast.linking.mentions.shapes import Shapes, shapes_of
from onomast.linking.mentions.spotting import spot
from onomast.records import Answer, Item, Query
from onomast.text.markup import readable
from onomast.text.spans import locate_queries


class Mentions(Struct, frozen=True, kw_only=True):
    """The queries, and each passage's distinct names as their context. They are ordered by passage."""

    names: list[str]
    keys: Keys
    document: Indexes
    passage: Indexes
    first: Indexes
    last: Indexes
    """Tokens, with `last` exclusive."""
    query: Indexes
    """The index of the query, or -1 for context."""
    proper: Mask
    expansions: list[str]
    """The longest name that each stands for, or ""."""
    relation: Array
    """The `Relation` of each to that name."""
    head: Indexes
    """The context mention where that name first stands in the document, or -1."""
    enclosed: Mask
    """The mention is part of a longer name at that place."""
    qualified: list[str]
    """The name with the one after its comma, as in "Paris, Texas", or ""."""
    cues: Flags
    shapes: Shapes

    def __len__(self) -> int:
        return len(self.names)


class Expanded(Struct, frozen=True, kw_only=True):
    texts: list[str]
    raw: list[str]
    """The ids of the documents whose names were found, and not given."""
    queries: list[Query]
    failed: list[Answer]
    mentions: Mentions
    bounds: Offsets
    """Each document's first token, and then the number of tokens."""
    passages: Offsets
    """The same for passages."""
    terms: TermIds
    word_keys: Keys
    word_powers: Keys
    """These three are by token."""


def _query_spans(text: Analysis, whole: Sequence[str], documents: Indexes, queries: Sequence[Query]) -> Spans:
    starts, ends = np.array([(query.start, query.end) for query in queries], np.int64).reshape(-1, 2).T
    names = [
        plain(whole[at][query.start : query.end])
        for at, query in zip(documents.tolist(), queries, strict=True)
    ]
    starts, ends = starts + text.origins[documents], ends + text.origins[documents]
    first = np.searchsorted(text.tokens.end, starts, "right")
    return Spans(names, documents, first, np.maximum(first, np.searchsorted(text.tokens.start, ends)))


def firsts_by_key(groups: Indexes, keys: Keys) -> Indexes:
    """For each entry, the first one of its group that has its key."""
    order = np.lexsort((keys, groups))
    new = np.ones(len(order), bool)
    new[1:] = (groups[order][1:] != groups[order][:-1]) | (keys[order][1:] != keys[order][:-1])
    firsts = np.empty(len(order), np.int64)
    firsts[order] = order[new][np.cumsum(new) - 1]
    return firsts


def expand(
    kb: KnowledgeBase, items: Sequence[Item], detector: Detector, *, context: bool, coreference: bool
) -> Expanded:
    located = [locate_queries(item) for item in items]
    failed = [Answer.failed(r.query, r.reason) for found in located for r in found.rejected if r.query]
    texts = [readable(item.document) for item in items]
    whole = [unwrapped(kb, each) for each in texts]
    text = Analysis.of(kb, [prose(kb, each) for each in whole])
    found = detector(kb, text)
    names = [plain(name) for name in text.spans(found.first, found.last)]
    seen = Spans(names, np.searchsorted(text.bounds, found.first, "right") - 1, found.first, found.last)
    spotted = spot(text, found, seen, items)
    by_item = [
        spotted[i] if each.item.queries is None else each.item.queries for i, each in enumerate(located)
    ]
    queries = [query for some in by_item for query in some]
    asked = _query_spans(
        text, whole, np.repeat(np.arange(len(items)), [len(some) for some in by_item]), queries
    )

    # From here on, the recognised names and then the queries are one list of spans.
    spans, count = seen + asked, len(seen.names)
    cores = {name: kb.language.core(name) for name in spans.names}
    number = {name: index for index, name in enumerate(cores)}
    shapes = shapes_of(kb, list(cores.values())).take(
        np.array([number[name] for name in spans.names], np.int64)
    )
    keys = name_keys(spans.names)
    proper = np.append(found.proper, np.ones(len(queries), bool))
    passages, first_passages = text.passages
    passage = np.searchsorted(passages, spans.first, "right") - 1
    passage = np.clip(passage, first_passages[spans.document], first_passages[spans.document + 1] - 1)
    in_document = firsts_by_key(spans.document, keys)
    is_context = (firsts_by_key(passage[:count], keys[:count]) == np.arange(count)) & context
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
        names=[spans.names[index] for index in kept.tolist()],
        keys=keys[kept],
        document=spans.document[kept],
        passage=passage[kept],
        first=spans.first[kept],
        last=spans.last[kept],
        query=np.maximum(kept - count, -1),
        proper=proper[kept],
        expansions=[spans.names[index] if index >= 0 else "" for index in longer],
        relation=relation[kept],
        head=pick(place, head[kept], -1),
        enclosed=enclosed[kept],
        qualified=qualified_names(text, found, spans, kept),
        cues=cues_of(text, spans.document[kept], spans.first[kept], spans.last[kept]),
        shapes=shapes.take(kept),
    )
    return Expanded(
        texts=texts,
        raw=[item.document.id for item in items if item.queries is None],
        queries=queries,
        failed=failed,
        mentions=mentions,
        bounds=text.bounds,
        passages=passages,
        terms=text.words.term,
        word_keys=text.tokens.key,
        word_powers=text.tokens.power,
    )
