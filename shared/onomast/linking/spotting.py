"""Queries for raw text: those of the recognised names that a reader would want linked."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from onomast.kb.base import KnowledgeBase
from onomast.linking.analysis import Analysis
from onomast.linking.chains import Spans
from onomast.linking.recognition import Found
from onomast.records import Item, Query


def spot(
    kb: KnowledgeBase, text: Analysis, found: Found, seen: Spans, items: Sequence[Item]
) -> dict[int, list[Query]]:
    """The queries of each item that came without any, by its index."""
    raw = np.array([item.queries is None for item in items], bool)
    spans = np.flatnonzero(raw[seen.document] & found.proper)
    documents = seen.document[spans]
    starts = text.tokens.start[found.first[spans]] - text.origins[documents]
    ends = text.tokens.end[found.last[spans] - 1] - text.origins[documents]
    queries: dict[int, list[Query]] = defaultdict(list)
    for span, index, start, end in zip(
        spans.tolist(), documents.tolist(), starts.tolist(), ends.tolist(), strict=True
    ):
        item, doc_id = items[index], items[index].document.id
        position = item.query_position(len(queries[index]))
        queries[index].append(
            Query(f"{doc_id}:{start}-{end}", seen.names[span], doc_id, start, end, position)
        )
    return queries
