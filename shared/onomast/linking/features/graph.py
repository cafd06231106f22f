"""The links among each passage's candidates."""

from dataclasses import dataclass

import numpy as np

from onomast.arrays import Csr, EntityIds, Indexes, Keys, Mask, Rows, numbered, pack, pick, unpack
from onomast.kernels import kernel
from onomast.linking.features.table import Table

MOST_OUT_LINKS = 2000
_SIEVE = 1 << 15


@dataclass(frozen=True)
class Graph:
    """A node is an entity in a passage."""

    node: Indexes
    """Of each row."""
    slots: Rows
    """Each passage's nodes, as places in the table's entities."""
    neighbours: Rows
    """Of each node: the context's candidates that it links to or that link to it, ascending."""
    mutual: Mask
    """For each of those, whether the links run both ways."""


@kernel
def _links_among(nodes: Csr, entities: EntityIds, out_links: Csr) -> Indexes:
    """The source node and then the target node of every link inside a passage, in one flat array.

    `nodes` has a row for each passage, of places in `entities`. `out_links` has a row for each of those.
    """
    found = []
    # By an entity's low bits: whether the passage may have it. This fits the cache, and stops most links.
    sieve = np.zeros(_SIEVE, np.bool_)
    present = np.empty(len(nodes.data), np.int64)  # By node: its entity. A passage's are ascending.
    for passage in range(len(nodes.ptr) - 1):
        first, last = nodes.ptr[passage], nodes.ptr[passage + 1]
        for node in range(first, last):
            present[node] = entities[nodes.data[node]]
            sieve[present[node] & (_SIEVE - 1)] = True
        for node in range(first, last):
            slot = nodes.data[node]
            for target in out_links.data[out_links.ptr[slot] : out_links.ptr[slot + 1]]:
                if sieve[target & (_SIEVE - 1)]:
                    low, high = first, last - 1
                    while low < high:
                        middle = (low + high) // 2
                        low, high = (middle + 1, high) if present[middle] < target else (low, middle)
                    if present[low] == target:
                        found.append(node)
                        found.append(low)
        for node in range(first, last):
            sieve[present[node] & (_SIEVE - 1)] = False
    return np.array(found, np.int64)


def graph_of(t: Table) -> Graph:
    nodes, node = numbered(pack(t.passage, t.slot))
    slots = Rows.of_pairs(nodes, len(t.text.passages) - 1)
    out_links = t.kb.ids("out_links", t.entities, MOST_OUT_LINKS)
    source, target = _links_among(slots.csr, t.entities, out_links.csr).reshape(-1, 2).T
    edges, counts = np.unique(np.append(pack(source, target), pack(target, source)), return_counts=True)
    in_context = np.zeros(len(nodes), bool)
    in_context[node[t.is_context]] = True
    kept = in_context[unpack(edges)[1]]
    return Graph(node, slots, Rows.of_pairs(edges[kept], len(nodes)), counts[kept] > 1)


def chain_keys(t: Table) -> Keys:
    """By mention: a key that one name, and the names of one coreference chain, share."""
    mentions = t.mentions
    tied = (mentions.head >= 0) & ~mentions.enclosed
    return np.where(tied, pick(mentions.keys, mentions.head), mentions.keys)
