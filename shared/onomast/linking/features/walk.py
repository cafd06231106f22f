"""Personalised PageRank over the links among a passage's candidates (Barrena et al., section 5.2)."""

import numpy as np

from onomast.arrays import Array
from onomast.kernels import kernel
from onomast.linking.features.graph import graph_of
from onomast.linking.features.table import Feature, Table

DAMPING = 0.85
_STEPS = 6


@kernel
def _walk(
    nodes: Array, mentions: Array, keys: Array, ptr: Array, node: Array, restart: Array, wanted: Array,
    edge_ptr: Array, edges: Array, out: Array,
) -> None:  # fmt: skip
    """`nodes` and `mentions` bound each passage's. A mention's candidates get what one more step brings."""
    rank, start, spread = np.zeros(len(edge_ptr)), np.zeros(len(edge_ptr)), np.zeros(len(edge_ptr))
    active = np.empty(len(edge_ptr), np.int64)
    for passage in range(len(nodes) - 1):
        first, last = mentions[passage], mentions[passage + 1]
        for row in range(ptr[first], ptr[last]):
            start[node[row]] += restart[row]
        size = 0
        for v in range(nodes[passage], nodes[passage + 1]):
            if start[v] > 0 and edge_ptr[v + 1] > edge_ptr[v]:
                active[size] = v
                size += 1
        others = first + np.flatnonzero(restart[ptr[first:last]] > 0)
        for mention in range(first, last):
            if not wanted[mention] or ptr[mention + 1] - ptr[mention] == 1:
                continue
            start[nodes[passage] : nodes[passage + 1]] = 0
            total = 1e-9
            for other in others:
                if keys[other] != keys[mention]:
                    for row in range(ptr[other], ptr[other + 1]):
                        start[node[row]] += restart[row]
                        total += restart[row]
            for v in range(nodes[passage], nodes[passage + 1]):
                rank[v] = start[v] / total
            for _ in range(_STEPS):
                for v in active[:size]:
                    spread[v] = rank[v] / (edge_ptr[v + 1] - edge_ptr[v])
                for v in active[:size]:
                    arriving = 0.0
                    for u in edges[edge_ptr[v] : edge_ptr[v + 1]]:
                        arriving += spread[u]
                    rank[v] = (1 - DAMPING) * start[v] / total + DAMPING * arriving
            for row in range(ptr[mention], ptr[mention + 1] - 1):
                v = node[row]
                out[row] = (1 - DAMPING) * start[v] / total
                for u in edges[edge_ptr[v] : edge_ptr[v + 1]]:
                    out[row] += DAMPING * rank[u] / max(1, edge_ptr[u + 1] - edge_ptr[u])


def ranked(t: Table) -> Array:
    """By mention: the queries, and the context mentions that head their chains."""
    mentions = t.mentions
    wanted: Array = mentions.query >= 0
    wanted[mentions.head[wanted & (mentions.head >= 0)]] = True
    return wanted


def page_rank(t: Table) -> Array:
    """The walk restarts at the other names' candidates, by their priors."""
    graph, out = t.once(graph_of), np.zeros(len(t))
    bounds = np.searchsorted(t.mentions.passage, np.arange(len(t.text.passages)))
    restart = np.where(t.is_context, t.rows.prior.astype(float), 0)
    _walk(
        graph.slots.ptr, bounds, t.mentions.keys, t.rows.ptr, graph.node, restart, ranked(t),
        graph.neighbours.ptr, graph.neighbours.data, out,
    )  # fmt: skip
    return out


WALK: dict[str, Feature] = {
    "page_rank": page_rank,
    "page_rank_percentage": lambda t: t["page_rank"] / (t.each(t.total(t["page_rank"])) + 1e-9),
}
