"""Queries for raw text: the names that the detector found."""

from collections.abc import Sequence

import numpy as np

from onomast.arrays import Indexes
from onomast.linking.mentions.analysis import Analysis
from onomast.linking.mentions.chains import Spans
from onomast.records import Item, Query
from onomast.text.tokens import DOT, SINGLE


def spot(text: Analysis, seen: Spans, spans: Indexes, items: Sequence[Item]) -> list[Query]:
    """A query for each of `spans`, which ascend."""
    document, first, last = seen.document[spans], seen.first[spans], seen.last[spans] - 1
    dotted = (last > first) & (text.tokens.shape[last] & SINGLE > 0) & (text.tokens.gap[last] == DOT)
    ends = text.tokens.end[last]
    dotted[dotted] = [text.text[end] == "." for end in ends[dotted].tolist()]
    starts, ends = text.tokens.start[first] - text.origins[document], ends + dotted - text.origins[document]
    number = np.arange(len(spans)) - np.searchsorted(document, document)
    columns = (column.tolist() for column in (spans, document, starts, ends, dotted, number))
    ids, positions = [item.document.id for item in items], [item.query_position(0) for item in items]
    return [
        Query(
            f"{ids[at]}:{start}-{end}",
            seen.names[span] + "." * dot,
            ids[at],
            start,
            end,
            positions[at] + index,
        )
        for span, at, start, end, dot, index in zip(*columns, strict=True)
    ]
