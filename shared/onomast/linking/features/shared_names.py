"""McNamee's shared named entities: the document's names that the entity's article links to."""

import numpy as np

from onomast.linking.features.graph import graph_of
from onomast.linking.features.table import Column, Feature, Table


def _shared_names(t: Table) -> Column:
    graph = t.once(graph_of)
    likely = np.zeros(len(graph.neighbours))
    likely[graph.node[t.is_context & (t.rows.prior > 0.5)]] = 1
    counts = np.bincount(graph.neighbours.owners, likely[graph.neighbours.data], len(likely))
    return counts[graph.node]


SHARED_NAMES: dict[str, Feature] = {"shared_names": _shared_names}
