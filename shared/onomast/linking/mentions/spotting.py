"""Queries for raw text: the names that the detector found."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from onomast.linking.mentions.analysis import Analysis
from onomast.linking.mentions.chains import Spans
from onomast.linking.mentions.detection import Found
from onomast.records import Item, Query
from onomast.text.tokens import DOT, SINGLE


def spot(text: Analysis, found: Found, seen: Spans, items: Sequence[Item]) -> dict[int, list[Query]]:
    """The queries of each item that came without any, by its index."""
    queries: dict[int, list[Query]] = defaultdict(list)
    raw = np.array([item.queries is None for item in items], bool)
    if not raw.any():
        return queries
    spans = np.flatnonzero(raw[seen.document] & (found.chance > 0))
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
