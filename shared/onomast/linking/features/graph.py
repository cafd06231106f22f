"""The links among each passage's candidates."""

from dataclasses import dataclass

import numpy as np

from onomast.arrays import Array, Rows, offsets, pick
from onomast.kernels import kernel
from onomast.linking.features.table import Table

MOST_OUT_LINKS = 2000


@dataclass(frozen=True)
class Graph:
    """A node is an entity in a passage."""

    node: Array
    """Of each row."""
    slots: Rows
    """Each passage's nodes, as places in the table's entities."""
    neighbours: Rows
    """Of each node: the context's candidates that it links to or that link to it, ascending."""
    mutual: Array
    """For each of those, whether the links run both ways."""


@kernel
def _links_among(
    ptr: Array, slots: Array, entities: Array, out_ptr: Array, out_links: Array, places: Array
) -> Array:
    found = []
    for passage in range(len(ptr) - 1):
        for node in range(ptr[passage], ptr[passage + 1]):
            places[entities[slots[node]]] = node + 1
        for node in range(ptr[passage], ptr[passage + 1]):
            for target in out_links[out_ptr[slots[node]] : out_ptr[slots[node] + 1]]:
                if places[target] > ptr[passage]:
                    found.append(node << 32 | (places[target] - 1))
    return np.array(found, np.int64)


def graph_of(t: Table) -> Graph:
    keys, node = np.unique((t.passage << 32) | t.slot, return_inverse=True)
    slots = Rows(offsets(np.bincount(keys >> 32, minlength=len(t.text.passages) - 1)), keys & 0xFFFFFFFF)
    out = t.kb.ids("out_links", t.entities, MOST_OUT_LINKS)
    links = _links_among(
        slots.ptr, slots.data, t.entities, out.ptr, out.data, np.zeros(t.kb.size + 1, np.int32)
    )
    edges, counts = np.unique(np.append(links, (links & 0xFFFFFFFF) << 32 | links >> 32), return_counts=True)
    in_context = np.zeros(len(keys), bool)
    in_context[node[t.is_context]] = True
    kept = in_context[edges & 0xFFFFFFFF]
    neighbours = Rows(offsets(np.bincount(edges[kept] >> 32, minlength=len(keys))), edges[kept] & 0xFFFFFFFF)
    return Graph(node, slots, neighbours, counts[kept] > 1)


def chain_keys(t: Table) -> Array:
    """By mention: a key that one name, and the names of one coreference chain, share."""
    mentions = t.mentions
    tied = (mentions.head >= 0) & ~mentions.enclosed
    return np.where(tied, pick(mentions.keys, mentions.head), mentions.keys)
