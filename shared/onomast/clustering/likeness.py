"""Comparing contexts, and agglomerative clustering over them."""

import math
from collections.abc import Sequence

import numpy as np

from onomast.arrays import Array
from onomast.clustering.contexts import LEVELS, stacked
from onomast.kernels import kernel
from onomast.languages.folding import MULTIPLIER

_USUAL_PRODUCT, _USUAL_WEIGHT = 0.055, 2.0
"""The mean product of two contexts of one name, and how many mentions that expectation counts for."""
_MOST_SCALING = 2.0


@kernel
def _dot(entries: Array, ptr: Array, row: int, other: int) -> float:
    i, j, total = ptr[row], ptr[other], 0.0
    while i < ptr[row + 1] and j < ptr[other + 1]:
        left, right = entries[i] >> 8, entries[j] >> 8
        if left == right:
            total += float((entries[i] & 0xFF) * (entries[j] & 0xFF)) ** 2
        i, j = i + (left <= right), j + (right <= left)
    return total / float(LEVELS) ** 4


@kernel
def _likeness(product: float, square: float, other_square: float) -> float:
    """The geometric mean of two clusters' average link and their centroids' cosine.

    The first alone would cut an entity with many mentions into topics, and the second let it swallow others.
    """
    return product / math.sqrt(math.sqrt(square * other_square)) if product > 0 else 0.0


def likenesses(context: bytes, others: Sequence[bytes]) -> list[float]:
    values = np.empty(len(others))
    _compare_with_last(*stacked([*others, context]), values)
    return list(values.tolist())


@kernel
def _compare_with_last(entries: Array, ptr: Array, values: Array) -> None:
    last = len(values)
    square = _dot(entries, ptr, last, last)
    for row in range(last):
        values[row] = _likeness(_dot(entries, ptr, last, row), square, _dot(entries, ptr, row, row))


def like_with_like(contexts: Sequence[bytes], seed: int) -> list[int]:
    """An order in which similar contexts often stand together: by a word that weighted MinHash draws."""
    drawn = np.zeros(len(contexts), np.int64)
    _draw(*stacked(contexts), seed, drawn)
    return list(drawn.argsort(kind="stable").tolist())


@kernel
def _draw(entries: Array, ptr: Array, seed: int, drawn: Array) -> None:
    for row in range(len(drawn)):
        least = math.inf
        for entry in entries[ptr[row] : ptr[row + 1]]:
            mixed = np.uint64(entry >> 8 | seed << 24) * MULTIPLIER
            mixed = (mixed ^ mixed >> np.uint64(29)) * MULTIPLIER
            wait = -math.log((mixed + 1.0) / 2.0**64) / float(entry & 0xFF) ** 4
            if wait < least:
                least, drawn[row] = wait, entry >> 8


def agglomerate(
    contexts: Sequence[bytes], weights: Sequence[int], demands: Sequence[float], apart: Sequence[bool]
) -> list[int]:
    """A label for each context, after merging the best pair for as long as its likeness meets the geometric
    mean of its demands. No two of those marked `apart` come together. The time is cubic in the contexts."""
    count = len(contexts)
    labels = np.arange(count)
    columns = np.array(weights, np.float64), np.array(demands, np.float64), np.array(apart, bool)
    _agglomerate(*stacked(contexts), *columns, np.empty((count, count)), np.empty((count, count)), labels)
    return list(labels.tolist())


@kernel
def _margin(products: Array, demands: Array, apart: Array, i: int, j: int) -> float:
    if apart[i] and apart[j]:
        return -1.0
    return _likeness(products[i, j], products[i, i], products[j, j]) - math.sqrt(demands[i] * demands[j])


@kernel
def _scale_demands(products: Array, weights: Array, demands: Array) -> None:
    """A context that is like all the others must meet more, and one that is like none less."""
    for i in range(len(demands)):
        total = weight = _USUAL_WEIGHT
        for j in range(len(demands)):
            if j != i:
                total, weight = total + weights[j] * products[i, j] / _USUAL_PRODUCT, weight + weights[j]
        demands[i] *= min(max(total / weight, 1 / _MOST_SCALING), _MOST_SCALING)


@kernel
def _agglomerate(
    entries: Array, ptr: Array, weights: Array, demands: Array, apart: Array,
    products: Array, margins: Array, labels: Array,
) -> None:  # fmt: skip
    """`products` holds the centroids' dot products, which a merge updates without going back to words."""
    count = len(labels)
    for i in range(count):
        for j in range(i + 1):
            products[i, j] = products[j, i] = _dot(entries, ptr, i, j)
    _scale_demands(products, weights, demands)
    for i in range(count):
        for j in range(i):
            margins[i, j] = _margin(products, demands, apart, i, j)
    while True:
        best, gone, kept = -1.0, count, count
        for i in range(count):
            for j in range(i if labels[i] == i else 0):
                if margins[i, j] > best:
                    best, gone, kept = margins[i, j], i, j
        if best < 0:
            return
        share = weights[gone] / (weights[kept] + weights[gone])
        weights[kept] += weights[gone]
        demands[kept] += share * (demands[gone] - demands[kept])
        apart[kept] |= apart[gone]
        for j in range(count):
            products[kept, j] += share * (products[gone, j] - products[kept, j])
        for j in range(count):
            products[j, kept] += share * (products[j, gone] - products[j, kept])
            labels[j] = kept if labels[j] == gone else labels[j]
        for j in range(count):
            margins[j, gone] = -1.0
            if labels[j] == j:
                margins[j, kept] = margins[kept, j] = _margin(products, demands, apart, kept, j)
