"""Personalised PageRank over the links among a passage's candidates (Barrena et al., section 5.2)."""

from typing import NamedTuple

import numpy as np

from onomast.arrays import Csr, Keys, Mask, Offsets
from onomast.kernels import kernel
from onomast.linking.features.graph import graph_of
from onomast.linking.features.table import Column, Feature, Table

DAMPING = 0.85
_STEPS = 6


class _Walkers(NamedTuple):
    """The mentions, for the kernel."""

    bounds: Offsets
    """Of each passage's."""
    keys: Keys
    wanted: Mask
    """Those whose candidates are to be ranked."""
    nodes: Csr
    """The node of each of their candidates."""


@kernel
def _walk(nodes: Offsets, neighbours: Csr, walkers: _Walkers, restart: Column, out: Column) -> None:
    """Write each wanted candidate's rank to `out`: what it gets from one more step after the last.

    `nodes` bounds each passage's nodes. Each mention has its own walk, which restarts at the other names.
    """
    mentions, keys, wanted, (ptr, node) = walkers
    edge_ptr, edges = neighbours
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


def ranked(t: Table) -> Mask:
    """By mention: the queries, and the context mentions that head their chains."""
    mentions = t.mentions
    wanted: Mask = mentions.asked.copy()
    wanted[mentions.head[wanted & (mentions.head >= 0)]] = True
    return wanted


def page_rank(t: Table) -> Column:
    """The walk restarts at the other names' candidates, by their priors."""
    graph, out = t.once(graph_of), np.zeros(len(t))
    bounds = np.searchsorted(t.mentions.passage, np.arange(len(t.text.passages)))
    restart = np.where(t.is_context, t.rows.prior.astype(float), 0)
    walkers = _Walkers(bounds, t.mentions.keys, ranked(t), Csr(t.rows.ptr, graph.node))
    _walk(graph.slots.ptr, graph.neighbours.csr, walkers, restart, out)
    return out


WALK: dict[str, Feature] = {
    "page_rank": page_rank,
    "page_rank_percentage": lambda t: t["page_rank"] / (t.each(t.total(t["page_rank"])) + 1e-9),
}
