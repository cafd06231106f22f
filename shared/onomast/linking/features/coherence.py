"""The second pass's features: how a candidate fits the links that the first pass is sure of."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np

from onomast.arrays import Indexes, Keys, Mask, Rows, Scores, numbered, pack, pick
from onomast.kb.types import FineType
from onomast.linking.features.graph import chain_keys, graph_of
from onomast.linking.features.relatedness import Related, mean_relatedness, relate
from onomast.linking.features.table import Column, Table
from onomast.linking.mentions.pooling import mixed

SURE = 0.4
"""The first-pass score from which a context name's best candidate counts."""


class Support(NamedTuple):
    """The summed weight of other names' sure links."""

    same: Column
    """To the row's own entity."""
    neighbours: Column
    """To entities that it links to, or that link to it."""
    mutual: Column


@dataclass(frozen=True)
class SecondPass:
    table: Table
    scores: Column
    """Of the first pass, by row."""
    rows: Indexes
    """Those that the second pass looks at."""

    @cached_property
    def weights(self) -> Column:
        t = self.table
        return np.where(t.is_context & (self.scores >= SURE) & (t.lead(self.scores) > 0), self.scores, 0)

    @cached_property
    def related(self) -> Related:
        return relate(self.table, self.rows, self.weights)

    @cached_property
    def relatedness(self) -> Column:
        return mean_relatedness(self.table, self.related, self.weights)

    def strongest(self, values: Column) -> Column:
        most = np.zeros(len(self.table))
        np.maximum.at(most, self.related.row, values * self.weights[self.related.anchor])
        return most

    @cached_property
    def near_relatedness(self) -> Column:
        t, related = self.table, self.related
        apart = np.abs(t.mentions.first[t.mention[related.row]] - t.mentions.first[t.mention[related.anchor]])
        return self.strongest(related.value / (1 + apart / 20))

    @cached_property
    def support(self) -> Support:
        t, graph, chains = self.table, self.table.once(graph_of), chain_keys(self.table)
        sure = np.flatnonzero(self.weights)
        of_node = Rows.grouped(graph.node[sure], sure, len(graph.neighbours))
        edges = Rows(graph.neighbours.ptr, np.arange(len(graph.mutual))).take(graph.node[self.rows])

        def weigh(rows: Indexes, nodes: Indexes, factor: Scores, names: Keys) -> Column:
            found = of_node.take(nodes)
            row = rows[found.owners]
            other = names[t.mention[row]] != names[t.mention[found.data]]
            return np.bincount(row, self.weights[found.data] * other * factor[found.owners], len(t))

        rows, neighbours = self.rows[edges.owners], graph.neighbours.data[edges.data]
        return Support(
            weigh(self.rows, graph.node[self.rows], np.ones(len(self.rows)), t.mentions.keys),
            weigh(rows, neighbours, np.ones(len(rows)), chains),
            weigh(rows, neighbours, graph.mutual[edges.data], chains),
        )

    @cached_property
    def head_score(self) -> Column:
        """The first pass's score for the row's entity at the head of its chain; -1 without a head."""
        t = self.table
        head = t.each(np.where(t.mentions.head != np.arange(len(t.mentions)), t.mentions.head, -1))
        keys = pack(t.mention, t.entity)
        sought = pack(head, t.entity)
        at = np.minimum(np.searchsorted(keys, sought), len(keys) - 1)
        return np.where(head < 0, -1, np.where(keys[at] == sought, self.scores[at], 0))


def _of_other_names(p: SecondPass, values: Column) -> Column:
    """The mean over the passage's other names of their best candidate's value, or -1 if there are none."""
    t, mentions = p.table, p.table.mentions
    own = t.most(values)
    sums, counts = (
        np.bincount(mentions.passage, each * mentions.is_context) for each in (own, mentions.proper)
    )
    counted = t.once(_in_context)
    others = counts[mentions.passage] - counted
    return t.each(np.where(others > 0, (sums[mentions.passage] - own * counted) / np.maximum(others, 1), -1))


def _in_context(t: Table) -> Mask:
    """By mention. A query that the detector found stands in the context too, as a mention of its own."""
    name = numbered(mixed(t.mentions.keys, t.mentions.passage))[1]
    return np.bincount(name, t.mentions.is_context)[name] > 0


def _type_support(p: SecondPass) -> Column:
    """The share of the first pass's scores for the passage's other names that goes to the row's type."""
    t, scores = p.table, p.scores * p.table.is_context
    by_passage, by_mention = (
        np.bincount(cell, scores)[cell]
        for cell in (of * len(FineType) + t.rows.fine_type for of in (t.passage, t.mention))
    )
    others = np.bincount(t.passage, scores)[t.passage] - t.each(t.total(scores))
    return cast(Column, np.round((by_passage - by_mention) / (others + 0.5), 4))


SecondFeature = Callable[[SecondPass], Column]

FIRST_PASS: dict[str, SecondFeature] = {
    "first_score": lambda p: p.scores,
    "first_score_lead": lambda p: p.table.lead(p.scores),
    "first_score_total": lambda p: p.table.each(p.table.total(p.scores)),
    "linked_elsewhere": lambda p: p.support.same,
    "linked_elsewhere_lead": lambda p: p.table.lead(p.support.same),
}
CHAIN: dict[str, SecondFeature] = {
    "head_score": lambda p: p.head_score,
    "head_best_score": lambda p: p.table.each(pick(p.table.most(p.scores), p.table.mentions.head, -1)),
}
RELATED: dict[str, SecondFeature] = {
    "mean_relatedness": lambda p: p.relatedness,
    "mean_relatedness_lead": lambda p: p.table.lead(p.relatedness),
    "top_relatedness": lambda p: p.strongest(p.related.value),
    "near_relatedness": lambda p: p.near_relatedness,
    "near_relatedness_lead": lambda p: p.table.lead(p.near_relatedness),
    "sure_links": lambda p: p.table.each(p.related.weight),
}
NEIGHBOURS: dict[str, SecondFeature] = {
    "neighbours": lambda p: p.support.neighbours,
    "neighbours_lead": lambda p: p.table.lead(p.support.neighbours),
    "mutual_neighbours": lambda p: p.support.mutual,
}
OTHER_NAMES: dict[str, SecondFeature] = {
    "type_support": _type_support,
    "others_known": lambda p: _of_other_names(p, p.scores),
    "others_fame": lambda p: _of_other_names(p, p.scores * np.log1p(p.table.kb.links(p.table.entity))),
    "others_unheard_of": lambda p: _of_other_names(p, p.table.each(np.diff(p.table.rows.ptr) == 1) * 1.0),
}
SECOND_PASS = FIRST_PASS | CHAIN | RELATED | NEIGHBOURS | OTHER_NAMES
