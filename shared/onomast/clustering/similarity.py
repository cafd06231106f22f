"""Comparing contexts."""

import math
from collections.abc import Sequence

import numpy as np

from onomast.arrays import Keys, Offsets, Scores
from onomast.clustering.contexts import LEVELS, Entries, level_of, stacked, word_of
from onomast.kernels import kernel
from onomast.languages.folding import MULTIPLIER


@kernel
def dot(entries: Entries, ptr: Offsets, row: int, other: int) -> float:
    """The dot product of two of the stacked contexts, by a merge of their sorted words."""
    i, j, total = ptr[row], ptr[other], 0.0
    while i < ptr[row + 1] and j < ptr[other + 1]:
        left, right = word_of(entries[i]), word_of(entries[j])
        if left == right:
            total += float(level_of(entries[i]) * level_of(entries[j])) ** 2
        i, j = i + (left <= right), j + (right <= left)
    return total / float(LEVELS) ** 4


@kernel
def similarity(product: float, square: float, other_square: float) -> float:
    """The geometric mean of two clusters' average link and their centroids' cosine.

    The arguments are the centroids' dot products with each other and with themselves. Average link alone
    would cut an entity with many mentions into topics, and the cosine alone let it swallow others.
    """
    return product / math.sqrt(math.sqrt(square * other_square)) if product > 0 else 0.0


def similarities(context: bytes, others: Sequence[bytes]) -> list[float]:
    return list(_similarities_to_last(*stacked([*others, context])).tolist())


@kernel
def _similarities_to_last(entries: Entries, ptr: Offsets) -> Scores:
    """The similarity of the last of the stacked contexts to each of the others."""
    last = len(ptr) - 2
    square, values = dot(entries, ptr, last, last), np.empty(last)
    for row in range(last):
        values[row] = similarity(dot(entries, ptr, last, row), square, dot(entries, ptr, row, row))
    return values


def minhash_order(contexts: Sequence[bytes], seed: int) -> list[int]:
    """An order in which similar contexts often stand together: by a word that weighted MinHash draws."""
    return list(_draw_words(*stacked(contexts), seed).argsort(kind="stable").tolist())


@kernel
def _draw_words(entries: Entries, ptr: Offsets, seed: int) -> Keys:
    """A word of each stacked context, drawn in proportion to its squared weight.

    Each word gets an exponential waiting time from its hash and the seed, so that all contexts draw alike.
    """
    drawn = np.zeros(len(ptr) - 1, np.int64)
    for row in range(len(drawn)):
        least = math.inf
        for entry in entries[ptr[row] : ptr[row + 1]]:
            mixed = np.uint64(word_of(entry) | seed << 24) * MULTIPLIER
            mixed = (mixed ^ mixed >> np.uint64(29)) * MULTIPLIER
            wait = -math.log((mixed + 1.0) / 2.0**64) / float(level_of(entry)) ** 4
            if wait < least:
                least, drawn[row] = wait, word_of(entry)
    return drawn
