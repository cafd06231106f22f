"""The relatedness of Milne and Witten (2008) between candidates and a passage's identified entities."""

from dataclasses import dataclass

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from onomast.arrays import Counts, Csr, Flags, Indexes, Rows, Scores, borrowed_zeros, numbered, offsets, pack
from onomast.kernels import kernel
from onomast.linking.features.graph import chain_keys
from onomast.linking.features.table import ByMention, Column, Feature, Table

MOST_ANCHORS = 63
"""Identified entities for each passage: the surest. Each is a bit of one word."""
MOST_IN_LINKS = 1000
"""Beyond this, an entity's in-links are sampled and what it shares is estimated."""
UNAMBIGUOUS = 0.95


def semantic_relatedness(links_a: Counts, links_b: Counts, shared: Counts, pages: int) -> Scores:
    """Sem(e1, e2) of Milne and Witten, clamped to [0, 1], for pairs that share an in-link."""
    larger, smaller = np.maximum(links_a, links_b), np.minimum(links_a, links_b)
    related: Scores = 1 - np.log(larger / shared) / np.log(pages / smaller)
    return np.clip(related, 0, 1)


@kernel
def _shared_links(nodes: Csr, anchors: Csr, in_links: Csr, linked_anchors: Flags) -> Counts:
    """A node, an anchor and their number of shared in-links, for each pair in a passage that shares any.

    `nodes` and `anchors` have a row for each passage, of rows of `in_links`. The result is one flat array of
    triples, whose nodes and anchors are places in those two. `linked_anchors` is borrowed zeros. It holds, by
    page, a bit for each of the passage's anchors that the page links to.
    """
    found = []
    counts = np.zeros(MOST_ANCHORS, np.int64)
    link_ptr, links = in_links
    for passage in range(len(nodes.ptr) - 1):
        here = anchors.data[anchors.ptr[passage] : anchors.ptr[passage + 1]]
        for bit in range(len(here)):
            for source in links[link_ptr[here[bit]] : link_ptr[here[bit] + 1]]:
                linked_anchors[source] |= 1 << bit
        for node in range(nodes.ptr[passage], nodes.ptr[passage + 1]):
            for source in links[link_ptr[nodes.data[node]] : link_ptr[nodes.data[node] + 1]]:
                bits = linked_anchors[source]
                while bits:
                    counts[trailing_zeros(bits)] += 1
                    bits &= bits - 1  # Clears the lowest.
            for bit in range(len(here)):
                if counts[bit]:
                    found.append(node)
                    found.append(anchors.ptr[passage] + bit)
                    found.append(counts[bit])
                    counts[bit] = 0
        for anchor in here:
            for source in links[link_ptr[anchor] : link_ptr[anchor + 1]]:
                linked_anchors[source] = 0
    return np.array(found, np.int64)


@dataclass(frozen=True)
class Related:
    """Pairs of a row and an anchor of another name, where their entities differ and are related."""

    row: Indexes
    anchor: Indexes
    """The anchor's own row."""
    value: Scores
    weight: ByMention
    """By mention: the total weight of its passage's anchors, without those of its own name."""


def anchors_of(t: Table, weights: Column) -> Rows:
    """For each passage, the context's rows with the greatest weights above 0."""
    rows = np.flatnonzero(t.is_context & (weights > 0))
    rows = rows[np.argsort(-weights[rows], kind="stable")]
    passages = len(t.text.passages) - 1
    return Rows.grouped(t.passage[rows], rows, passages).take(np.arange(passages), MOST_ANCHORS)


def relate(t: Table, rows: Indexes, weights: Column) -> Related:
    anchors, passages = anchors_of(t, weights), len(t.text.passages) - 1
    entities, slots = numbered(t.entity[np.append(rows, anchors.data)])
    keys, node = numbered(pack(t.passage[rows], slots[: len(rows)]))
    nodes, anchor_slots = Rows.of_pairs(keys, passages), slots[len(rows) :]
    links, counts = t.kb.ids("in_links", entities, MOST_IN_LINKS), t.kb.id_counts("in_links", entities)
    with borrowed_zeros(t.kb.pages, np.int64) as zeros:
        found = _shared_links(nodes.csr, Csr(anchors.ptr, anchor_slots), links.csr, zeros)
    pair_node, pair_anchor, seen = found.reshape(-1, 3).T
    ours, theirs = counts[nodes.data[pair_node]], counts[anchor_slots[pair_anchor]]
    sampled = np.minimum(1, MOST_IN_LINKS / np.maximum(ours, theirs))
    shared = np.minimum(seen / sampled, np.minimum(ours, theirs))
    value = semantic_relatedness(ours, theirs, shared, t.kb.pages)

    pairs = Rows(offsets(np.bincount(pair_node, minlength=len(keys))), np.arange(len(seen))).take(node)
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


def mean_relatedness(t: Table, related: Related, weights: Column) -> Column:
    """SR(e) of Nguyen et al.: the mean of Sem(e, e') over the contextual entities, here with weights."""
    sums = np.bincount(related.row, related.value * weights[related.anchor], len(t))
    mean: Column = sums / np.maximum(t.each(related.weight), 1e-9)
    return mean


def _to_unambiguous(t: Table) -> Column:
    sure = (t["commonness"] >= UNAMBIGUOUS) | t.each(np.diff(t.rows.ptr) == 2)
    weights = sure * 1.0
    rows = np.flatnonzero(t.each(t.mentions.asked) & ~t.is_nil)
    return mean_relatedness(t, relate(t, rows, weights), weights)


RELATEDNESS: dict[str, Feature] = {"relatedness": _to_unambiguous}
