"""One name, one answer: a document's spans of one name are one group, unless the text tells them apart."""

from typing import cast

import numpy as np

from onomast.arrays import Array, Counts, Indexes, Keys, Mask, run_starts
from onomast.kb.types import FineType
from onomast.languages.folding import MULTIPLIER
from onomast.linking.mentions.linear import chances
from onomast.linking.mentions.types import ByType

_CLEAR = 0.9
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
    chosen[order] = np.repeat(order[starts], np.diff(starts, append=len(order)))
    return chosen


def inherited(groups: Keys, trait: Array) -> Array:
    """A span whose trait is 0 takes that of its group's latest span with one, or else of the first."""
    if not trait.any():
        return trait
    order = np.argsort(groups, kind="stable")
    latest = order[np.maximum.accumulate(np.where(trait[order] != 0, np.arange(len(order)), 0))]
    taken = np.empty_like(trait)
    taken[order] = np.where(groups[latest] == groups[order], trait[latest], 0)
    return np.where(taken != 0, taken, trait[representatives(groups, (trait != 0) * 1)])


def clear_types(context: ByType, one_word: Mask) -> Array:
    """By span: a number for a person, an organisation or a place where its context is clear, and else 0."""
    likely = chances(context[:, [FineType.PER, FineType.ORG, FineType.GPE]])
    return cast(Array, (likely.argmax(axis=1) + 1) * (one_word & (likely.max(axis=1) > _CLEAR)))


def pooled_types(context: ByType, chosen: Indexes) -> tuple[ByType, Counts]:
    """By span: its group's evidence and size. Contexts are alike, so n of them count as the root of n."""
    sums, sizes = np.zeros_like(context), np.bincount(chosen, minlength=len(chosen))[chosen]
    np.add.at(sums, chosen, context)
    return sums[chosen] / np.sqrt(sizes, dtype=np.float32)[:, None], sizes
