"""One name, one answer: a document's spans of one name are one group, unless the text tells them apart."""

from typing import cast

import numpy as np

from onomast.arrays import Array, Counts, Indexes, Keys, Mask, numbered, pick, run_starts
from onomast.kb.base import KnowledgeBase
from onomast.kb.layout import hint_values
from onomast.kb.types import FineType
from onomast.languages.folding import MULTIPLIER
from onomast.linking.mentions.analysis import Analysis
from onomast.linking.mentions.linear import chances
from onomast.linking.mentions.types import ByType
from onomast.text.tokens import CAPITAL

_SENSES, _HINTS = 8, 8
_CLEAR = 0.97
"""The chance from which a context alone settles that a name is a person, an organisation or a place."""


def mixed(keys: Keys, *traits: Array) -> Keys:
    """Keys that are equal where all their traits are."""
    for trait in traits:
        keys = (keys + trait.astype(np.uint64)) * MULTIPLIER
    return keys


def representatives(groups: Keys, preferred: Counts | None = None) -> Indexes:
    """For each span, the one that stands for its group: the first of the most `preferred`."""
    order = np.argsort(groups, kind="stable") if preferred is None else np.lexsort((-preferred, groups))
    starts = run_starts(groups[order])
    chosen = np.empty(len(order), np.int64)
    chosen[order] = order[starts].repeat(np.concatenate([starts[1:], [len(order)]]) - starts)
    return chosen


def inherited(groups: Keys, *traits: Array) -> list[Array]:
    """Each trait, where a span with 0 takes that of its group's latest span with one, or else the first."""
    if not any(trait.any() for trait in traits):
        return list(traits)
    order, filled = np.argsort(groups, kind="stable"), []
    ordered, places = groups[order], np.arange(len(order))
    for trait in traits:
        values, is_set = trait[order], trait[order] != 0
        latest = np.maximum.accumulate(np.where(is_set, places, 0))
        coming = np.minimum.accumulate(np.where(is_set, places, len(order) - 1)[::-1])[::-1]
        source = np.where(is_set[latest] & (ordered[latest] == ordered), latest, coming)
        filled.append(np.empty_like(trait))
        filled[-1][order] = np.where(ordered[source] == ordered, values[source], 0)
    return filled


def clear_types(context: ByType, one_word: Mask) -> Array:
    """By span: a number for a person, an organisation or a place where its context is clear, and else 0."""
    likely = chances(context[:, [FineType.PER, FineType.ORG, FineType.GPE]])
    return cast(Array, (likely.argmax(axis=1) + 1) * (one_word & (likely.max(axis=1) > _CLEAR)))


def pooled_types(context: ByType, chosen: Indexes) -> tuple[ByType, Counts]:
    """By span: its group's evidence and size. Contexts are alike, so n of them count as the root of n."""
    sums, sizes = np.zeros(context.shape, np.float32), np.bincount(chosen, minlength=len(chosen))[chosen]
    cells = chosen[:, None] * context.shape[1] + np.arange(context.shape[1])
    np.add.at(sums.ravel(), cells.ravel(), context.ravel())
    return sums[chosen] / np.sqrt(sizes, dtype=np.float32)[:, None], sizes


def hints_before(kb: KnowledgeBase, text: Analysis, first: Indexes, keys: Keys, groups: Keys) -> Keys:
    """By span: the word before it, where that is a title hint of the name, as in "the satellite Kestrel".

    Else 0. A span that is alone in its group has nothing to be told from, and is not looked at.
    """
    before = np.where(pick(text.tight, np.where(first < len(text.tokens), first, -1), False), first - 1, -1)
    group, hints = numbered(groups)[1], np.zeros(len(first), np.uint64)
    is_noun = (pick(text.words.term, before, -1) >= 0) & (pick(text.tokens.shape, before) & CAPITAL == 0)
    spans = np.flatnonzero(is_noun & (np.bincount(group)[group] > 1))
    if len(spans):
        senses = kb.senses(keys[spans], _SENSES).rows
        listed = kb.ids("hints", senses.data["entity"], _HINTS)
        owners = spans[senses.owners[listed.owners]]
        hinted = owners[listed.data == hint_values(text.tokens.key[before[owners]])]
        hints[hinted] = text.tokens.key[before[hinted]]
    return hints
