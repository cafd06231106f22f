"""JVN_TDT2 of Nguyen et al. (TAC-KBP 2012): three heuristics, applied incrementally, then a vector space."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from onomast.arrays import Indexes, Keys, Mask, Rows, offsets, pack
from onomast.kb import layout
from onomast.linking.candidates import variants
from onomast.linking.features import Features, overlap, phrases
from onomast.linking.features.graph import chain_keys, graph_of
from onomast.linking.features.table import Column, Table
from onomast.linking.mentions.expansion import Expansion
from onomast.linking.mentions.shapes import shapes_of
from onomast.linking.model import Model
from onomast.linking.rankers.base import PAPER_LIMITS, Decision, Ranker

_ROUNDS = 5
_RULES = (
    "It is the name's only candidate.",
    "Heuristic 1: its title hint stands near the name.",
    "Heuristic 2: the name is a title hint of an identified entity, and the two articles are linked.",
    "Heuristic 3: an earlier, coreferent name was linked to it.",
)
_ONLY, _HINTED, _LINKED, _COREFERENT = range(4)
_SURE = 0.9


class _Progress:
    """The candidates still in play, and the mentions that have one left."""

    def __init__(self, t: Table) -> None:
        self.t, self.alive = t, ~t.is_nil
        self.winner, self.rule = np.full(len(t.mentions), -1), np.full(len(t.mentions), -1)
        self.narrow(self.alive, _ONLY)

    def narrow(self, chosen: Mask, rule: int) -> None:
        """An open mention keeps only its chosen candidates, if it has any."""
        t = self.t
        chosen = chosen & self.alive & t.each(self.winner < 0)
        counts = t.total(chosen)
        self.alive = np.where(t.each(counts > 0), chosen, self.alive)
        rows = np.flatnonzero(chosen & t.each(counts == 1))
        self.winner[t.mention[rows]], self.rule[t.mention[rows]] = rows, rule

    @property
    def identified(self) -> Indexes:
        """The rows of the context's identified entities."""
        return self.winner[(self.winner >= 0) & self.t.mentions.is_context]


def _linked_to_hinter(t: Table, identified: Indexes) -> Mask:
    """Heuristic 2: candidates linked with an identified entity of which the name is a title hint."""
    graph = t.once(graph_of)
    hints = t.once(phrases.hints).take(t.slot[identified])
    hinting = pack(graph.node[identified][hints.owners], hints.data)
    neighbours = graph.neighbours.take(graph.node)
    sought = pack(neighbours.data, layout.hint_values(t.each(t.mentions.keys))[neighbours.owners])
    return np.bincount(neighbours.owners, np.isin(sought, hinting), len(t)) > 0


def _follow_first(t: Table, progress: _Progress, chains: Keys) -> None:
    """Heuristic 3: follow the chain's first name, if that is its longest or the main alias of its entity."""
    mentions = t.mentions
    context = np.flatnonzero(mentions.is_context)
    first: dict[tuple[int, int], int] = {}
    keys = list(zip(mentions.document.tolist(), chains.tolist(), strict=True))
    for mention in context.tolist():
        first.setdefault(keys[mention], mention)
    leader = np.array([first.get(key, -1) for key in keys], np.int64)
    row = np.where(leader >= 0, progress.winner[leader], -1)
    is_longest = mentions.keys[leader] == chains
    is_main_alias = t.rows.sources[row] & layout.TITLE > 0
    follows = (row >= 0) & (mentions.first[leader] < mentions.first) & (is_longest | is_main_alias)
    follows &= (progress.winner < 0) | (progress.rule == _ONLY)
    progress.winner[follows], progress.rule[follows] = row[follows], _COREFERENT


def _similarities(t: Table, identified: Indexes, chains: Keys) -> Column:
    """TF-IDF cosine of an entity's labels with all names, the chain's windows and the identified titles."""
    mentions, count = t.mentions, len(t.mentions)
    context = np.flatnonzero(mentions.is_context)
    titles = shapes_of(t.kb, [t.titles[slot] for slot in t.slot[identified].tolist()]).terms
    names = mentions.shapes.terms.take(context)
    passages = np.append(mentions.passage[context][names.owners], t.passage[identified][titles.owners])
    common = Rows.grouped(passages, np.append(names.data, titles.data), len(t.text.passages) - 1)
    members = defaultdict(list)
    keys = list(zip(mentions.passage.tolist(), chains.tolist(), strict=True))
    for mention in context.tolist():
        members[keys[mention]].append(mention)
    firsts = mentions.first.tolist()
    mates = [
        [m, *(other for other in members[key] if firsts[other] != firsts[m])] for m, key in enumerate(keys)
    ]
    windows = t.once(overlap.windows).terms.take(np.array([m for some in mates for m in some], np.int64))
    around = Rows(windows.ptr[offsets([len(some) for some in mates])], windows.data)
    bags = around.beside(common.take(np.where(mentions.asked, mentions.passage, -1)))
    return overlap.compare(t, overlap.Bags(bags, np.arange(count), overlap.nothing(count)), "labels").cosine


def _decide(t: Table, features: Features, _: Model | None) -> Decision:
    progress = _Progress(t)
    chains = np.where(variants.in_chain(t.mentions), chain_keys(t), t.mentions.keys)
    progress.narrow(features["hint_distance"] <= layout.WINDOW, _HINTED)
    for _round in range(_ROUNDS):
        progress.narrow(_linked_to_hinter(t, progress.identified), _LINKED)
        _follow_first(t, progress, chains)
    scores = np.where(progress.alive, _similarities(t, progress.identified, chains), 0)
    best = t.best(np.where(progress.alive, scores, -1))
    by_rule = progress.winner >= 0
    winner = np.where(by_rule, progress.winner, best)
    share = scores[winner] / np.maximum(t.total(scores), 1e-9)
    confidence = np.where(by_rule | t.is_nil[winner], _SURE, _SURE * share)
    reasons = {mention: _RULES[progress.rule[mention]] for mention in np.flatnonzero(by_rule).tolist()}
    return Decision(scores, winner, confidence, reasons)


RANKERS = (
    Ranker(
        "jvn2",
        variants.as_written,
        ("hint_distance",),
        _decide,
        limits=replace(PAPER_LIMITS, context=100),
        expansion=Expansion(context=True, by_rules=True),
    ),
)
