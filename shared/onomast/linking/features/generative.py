"""The iXa model of Barrena et al., section 5.1, after Han and Sun (2011). Probabilities are logarithms."""

import numpy as np

from onomast.arrays import Rows, pick
from onomast.linking.candidates.variants import Origin
from onomast.linking.features import overlap
from onomast.linking.features.table import ByMention, Column, Feature, Table
from onomast.text.tokens import tokenize


def entity_knowledge(t: Table) -> Column:
    """P(e) = (Count(e) + 1) / (|M| + N). NIL has no links, so P(NIL) = 1 / (|M| + N)."""
    knowledge: Column = np.log((t.kb.links(t.entity) + 1) / (t.kb.total_links + t.kb.pages))
    return knowledge


def _background_of_names(t: Table) -> ByMention:
    """The product of P_g(t) over the words of the name that was looked up."""
    mentions = t.mentions
    replaced = t.total(t.rows.origins & (1 << Origin.WRITTEN) > 0) == 0
    replaced &= t.total(t.rows.origins & (1 << Origin.EXPANSION) > 0) > 0
    names = [
        b if swap else a
        for a, b, swap in zip(mentions.names, mentions.expansions, replaced.tolist(), strict=True)
    ]
    tokens = tokenize("\0".join(names), t.kb.folding)
    owners = np.searchsorted(np.cumsum([len(name) + 1 for name in names]), tokens.start, "right")
    chance = (t.kb.words(tokens.key).count.astype(float) + 1) / (t.kb.total_words + len(t.kb.idf))
    return np.bincount(owners, np.log(chance), len(names))


def name_knowledge(t: Table) -> Column:
    """P(s|e) = (Count(e, s) + 1) / (Count(e) + S), and P(s|NIL) from the background model."""
    of_entities = np.log(
        (t.rows.links + 1) / np.maximum(t.kb.links(t.entity) + t.kb.name_counts(t.entity), 1)
    )
    return np.where(t.is_nil, t.each(_background_of_names(t)), of_entities)


def context_knowledge(t: Table) -> Column:
    """P(c|e), the product of λ P'_e(t) + (1 - λ) P_g(t) over the window. P(c|NIL) is that of P_g(t)."""
    window: Rows = t.once(overlap.windows).terms
    background = np.bincount(window.owners, -pick(t.kb.idf, window.data), len(window))
    return t.each(background) + t["context_gain"]


def _context_gain(t: Table) -> Column:
    gain = overlap.compare(t, t.once(overlap.windows), "contexts", with_gain=True).gain
    return np.where(t.is_nil, 0, gain)


def _difference(name: str) -> Feature:
    """From the best other candidate, NIL included. Between logarithms, that is a ratio."""

    def difference(t: Table) -> Column:
        values = t[name]
        of_nil = t.each(values[t.nil_rows])
        rival = t.rival(values, -1e6)
        ahead: Column = values - np.where(t.is_nil, rival, np.maximum(rival, of_nil))
        return ahead

    return difference


def _percentage(name: str) -> Feature:
    return lambda t: t.share(t[name])


_SCORES: dict[str, Feature] = {
    "p_entity": entity_knowledge,
    "p_name": name_knowledge,
    "p_context": context_knowledge,
    "p_entity_name": lambda t: t["p_entity"] + t["p_name"],
    "p_joint": lambda t: t["p_entity_name"] + t["p_context"],
}
GENERATIVE: dict[str, Feature] = {
    **_SCORES,
    **{f"{name}_difference": _difference(name) for name in _SCORES},
    **{f"{name}_percentage": _percentage(name) for name in _SCORES},
    "context_gain": _context_gain,
}
