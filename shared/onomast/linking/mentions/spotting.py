"""Queries for raw text: those of the recognised names that a reader would want linked."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from onomast.arrays import Array, pick
from onomast.kb.base import KnowledgeBase
from onomast.languages import lexicon
from onomast.languages.folding import name_keys
from onomast.linking.mentions.analysis import Analysis
from onomast.linking.mentions.chains import Spans
from onomast.linking.mentions.rules import Found
from onomast.records import Item, Query
from onomast.text.spans import LONGEST_NAME
from onomast.text.tokens import ALL_CAPITALS, CAPITAL, DOT, NUMBER, SINGLE

_LINKED_OFTEN = 0.1
"""The link probability that vouches for a name whose capitals do not."""


def _are_names(kb: KnowledgeBase, text: Analysis, seen: Spans) -> Array:
    """The recogniser also gathers context, so it lets through dates, labels and sentences' first words."""
    first, last, tokens = seen.first, seen.last, text.tokens
    senses = kb.senses(name_keys(seen.names), 1)
    vouched = senses.links > _LINKED_OFTEN * senses.occurrences
    has_capital = tokens.shape & CAPITAL > 0
    document = np.searchsorted(text.bounds, np.arange(len(tokens)), "right").astype(np.uint64)
    word = tokens.key + document
    capitalised_inside = np.isin(word[first], word[has_capital & ~text.opening])
    also_lower = np.isin(word[first], word[~has_capital])
    # An interjection is followed by punctuation, and a sentence's subject by more words.
    goes_on = pick(text.tight, np.where(last < len(tokens), last, -1), False)
    opener = (last - first == 1) & text.opening[first] & (tokens.shape[first] & ALL_CAPITALS == 0)
    is_rare = text.words.count[first] < 3
    is_known = (senses.count > 0) & (text.words.capitalised[first] > 0.9)
    doubtful = opener & ~capitalised_inside & (also_lower | ~(is_known | is_rare & goes_on))
    numbered = (last - first == 2) & (tokens.shape[last - 1] & NUMBER > 0)
    doubtful |= ~has_capital[first] | numbered & (text.words.capitalised[first] < 0.5)
    words = np.append(0, np.cumsum((text.classes & lexicon.DATE == 0) & (tokens.shape & NUMBER == 0)))
    # Encoded data, such as a mail's attachment, looks like one long word with capitals.
    fits = np.array([len(name) < LONGEST_NAME for name in seen.names], bool)
    names: Array = (vouched | ~doubtful) & (words[last] > words[first]) & fits
    return names


def spot(
    kb: KnowledgeBase, text: Analysis, found: Found, seen: Spans, items: Sequence[Item]
) -> dict[int, list[Query]]:
    """The queries of each item that came without any, by its index."""
    queries: dict[int, list[Query]] = defaultdict(list)
    raw = np.array([item.queries is None for item in items], bool)
    if not raw.any():
        return queries
    spans = np.flatnonzero(raw[seen.document] & found.proper & _are_names(kb, text, seen))
    first, last = found.first[spans], found.last[spans] - 1
    dotted = (last > first) & (text.tokens.shape[last] & SINGLE > 0) & (text.tokens.gap[last] == DOT)
    columns = (spans, seen.document[spans], text.tokens.start[first], text.tokens.end[last], dotted)
    for span, index, start, end, has_dots in zip(*(column.tolist() for column in columns), strict=True):
        last_dot = "." if has_dots and text.text[end] == "." else ""
        item, doc_id, origin = items[index], items[index].document.id, int(text.origins[index])
        start, end = start - origin, end - origin + len(last_dot)
        position = item.query_position(len(queries[index]))
        queries[index].append(
            Query(f"{doc_id}:{start}-{end}", seen.names[span] + last_dot, doc_id, start, end, position)
        )
    return queries
