"""The relatedness of Milne and Witten (2008) between candidates and a passage's identified entities."""

from dataclasses import dataclass

import numpy as np

from onomast.arrays import Array, Rows, offsets
from onomast.kernels import kernel
from onomast.linking.features.graph import chain_keys
from onomast.linking.features.table import Feature, Table

MOST_ANCHORS = 63
"""Identified entities for each passage: the surest. Each is a bit of one word."""
MOST_IN_LINKS = 1000
"""Beyond this, an entity's in-links are sampled and what it shares is estimated."""
UNAMBIGUOUS = 0.95


def semantic_relatedness(links_a: Array, links_b: Array, shared: Array, pages: int) -> Array:
    """Sem(e1, e2) of Milne and Witten, clamped to [0, 1], for pairs that share an in-link."""
    larger, smaller = np.maximum(links_a, links_b), np.minimum(links_a, links_b)
    related: Array = 1 - np.log(larger / shared) / np.log(pages / smaller)
    return np.clip(related, 0, 1)


@kernel
def _shared_links(
    node_ptr: Array,
    nodes: Array,
    anchor_ptr: Array,
    anchors: Array,
    link_ptr: Array,
    links: Array,
    marks: Array,
) -> Array:
    """(node << 6 | anchor) << 16 | shared in-links, for each pair in a passage that shares any."""
    found = []
    counts = np.zeros(64, np.int64)
    for passage in range(len(node_ptr) - 1):
        here = anchors[anchor_ptr[passage] : anchor_ptr[passage + 1]]
        for bit in range(len(here)):
            for source in links[link_ptr[here[bit]] : link_ptr[here[bit] + 1]]:
                marks[source] |= 1 << bit
        for node in range(node_ptr[passage], node_ptr[passage + 1]):
            for source in links[link_ptr[nodes[node]] : link_ptr[nodes[node] + 1]]:
                mark = marks[source]
                while mark:
                    # The lowest bit is a power of two, and those differ modulo 67.
                    counts[_BIT_OF[(mark & -mark) % 67]] += 1
                    mark &= mark - 1
            for bit in range(len(here)):
                if counts[bit]:
                    found.append((node << 6 | bit) << 16 | counts[bit])
                    counts[bit] = 0
        for anchor in here:
            for source in links[link_ptr[anchor] : link_ptr[anchor + 1]]:
                marks[source] = 0
    return np.array(found, np.int64)


_BIT_OF = np.zeros(67, np.int64)
_BIT_OF[[(1 << bit) % 67 for bit in range(MOST_ANCHORS)]] = np.arange(MOST_ANCHORS)


@dataclass(frozen=True)
class Related:
    """Pairs of a row and an anchor of another name, where their entities differ and are related."""

    row: Array
    anchor: Array
    """The anchor's own row."""
    value: Array
    weight: Array
    """By mention: the total weight of its passage's anchors, without those of its own name."""


def anchors_of(t: Table, weights: Array) -> Rows:
    """For each passage, the context's rows with the greatest weights above 0."""
    rows = np.flatnonzero(t.is_context & (weights > 0))
    rows = rows[np.argsort(-weights[rows], kind="stable")]
    passages = len(t.text.passages) - 1
    return Rows.grouped(t.passage[rows], rows, passages).take(np.arange(passages), MOST_ANCHORS)


def relate(t: Table, rows: Array, weights: Array) -> Related:
    anchors, passages = anchors_of(t, weights), len(t.text.passages) - 1
    entities, slots = np.unique(t.entity[np.append(rows, anchors.data)], return_inverse=True)
    keys, node = np.unique((t.passage[rows] << 32) | slots[: len(rows)], return_inverse=True)
    node_ptr, node_slots = offsets(np.bincount(keys >> 32, minlength=passages)), keys & 0xFFFFFFFF
    anchor_slots = slots[len(rows) :]
    links, counts = t.kb.ids("in_links", entities, MOST_IN_LINKS), t.kb.id_counts("in_links", entities)
    marks = np.zeros(t.kb.pages, np.int64)
    found = _shared_links(node_ptr, node_slots, anchors.ptr, anchor_slots, links.ptr, links.data, marks)
    pair_node = found >> 22
    pair_anchor = anchors.ptr[keys[pair_node] >> 32] + (found >> 16 & 63)
    ours, theirs = counts[node_slots[pair_node]], counts[anchor_slots[pair_anchor]]
    sampled = np.minimum(1, MOST_IN_LINKS / np.maximum(ours, theirs))
    shared = np.minimum((found & 0xFFFF) / sampled, np.minimum(ours, theirs))
    value = semantic_relatedness(ours, theirs, shared, t.kb.pages)

    pairs = Rows(offsets(np.bincount(pair_node, minlength=len(keys))), np.arange(len(found))).take(node)
    row, anchor = rows[pairs.owners], anchors.data[pair_anchor[pairs.data]]
    chains = chain_keys(t)
    kept = (chains[t.mention[row]] != chains[t.mention[anchor]]) & (t.entity[row] != t.entity[anchor])
    mentions = np.unique(t.mention[rows])
    around = anchors.take(t.mentions.passage[mentions])
    asker = mentions[around.owners]
    others = weights[around.data] * (chains[asker] != chains[t.mention[around.data]])
    return Related(
        row[kept], anchor[kept], value[pairs.data][kept], np.bincount(asker, others, len(t.mentions))
    )


def mean_relatedness(t: Table, related: Related, weights: Array) -> Array:
    """SR(e) of Nguyen et al.: the mean of Sem(e, e') over the contextual entities, here with weights."""
    sums = np.bincount(related.row, related.value * weights[related.anchor], len(t))
    mean: Array = sums / np.maximum(t.each(related.weight), 1e-9)
    return mean


def _to_unambiguous(t: Table) -> Array:
    sure = (t["commonness"] >= UNAMBIGUOUS) | t.each(np.diff(t.rows.ptr) == 2)
    weights = sure * 1.0
    rows = np.flatnonzero(t.each(t.mentions.query >= 0) & ~t.is_nil)
    return mean_relatedness(t, relate(t, rows, weights), weights)


RELATEDNESS: dict[str, Feature] = {"relatedness": _to_unambiguous}
