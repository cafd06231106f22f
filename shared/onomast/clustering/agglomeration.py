"""Agglomerative clustering of the contexts of one name."""

import math
from collections.abc import Sequence

import numpy as np

from onomast.arrays import Array, Counts, Indexes, Mask, Offsets, Scores
from onomast.clustering.contexts import Entries, stacked
from onomast.clustering.similarity import dot, similarity
from onomast.kernels import kernel

Products = Array
"""float64 (clusters, clusters): the dot product of each two centroids."""

_USUAL_PRODUCT, _USUAL_WEIGHT = 0.055, 2.0
"""The mean product of two contexts of one name, and how many mentions that expectation counts for."""
_MOST_SCALING = 2.0
_NEVER = -1.0
"""The margin of a pair that cannot merge."""


def agglomerate(
    contexts: Sequence[bytes], weights: Sequence[int], thresholds: Sequence[float], apart: Sequence[bool]
) -> list[int]:
    """A label for each context. The time is cubic in their number.

    The best pair is merged for as long as its similarity reaches the geometric mean of its thresholds.
    No two of those marked `apart` come together.
    """
    columns = np.array(weights, np.float64), np.array(thresholds, np.float64), np.array(apart, bool)
    return list(_agglomerate(*stacked(contexts), *columns).tolist())


@kernel
def _agglomerate(entries: Entries, ptr: Offsets, weights: Counts, thresholds: Scores, apart: Mask) -> Indexes:
    """Label each of the stacked contexts with the first of its cluster.

    `weights`, `thresholds` and `apart` are (contexts,). They are overwritten: a cluster's stand at its label.
    """
    count = len(weights)
    labels, products, margins = np.arange(count), np.empty((count, count)), np.empty((count, count))
    for i in range(count):
        for j in range(i + 1):
            products[i, j] = products[j, i] = dot(entries, ptr, i, j)
    _scale_thresholds(products, weights, thresholds)
    for i in range(count):
        for j in range(i):
            margins[i, j] = _margin(products, thresholds, apart, i, j)
    while True:
        best, gone, kept = _NEVER, count, count
        for i in range(count):
            for j in range(i if labels[i] == i else 0):
                if margins[i, j] > best:
                    best, gone, kept = margins[i, j], i, j
        if best < 0:
            return labels
        share = weights[gone] / (weights[kept] + weights[gone])
        weights[kept] += weights[gone]
        thresholds[kept] += share * (thresholds[gone] - thresholds[kept])
        apart[kept] |= apart[gone]
        _move_centroid(products, kept, gone, share)
        for j in range(count):
            labels[j] = kept if labels[j] == gone else labels[j]
            margins[j, gone] = _NEVER
            if labels[j] == j:
                margins[j, kept] = margins[kept, j] = _margin(products, thresholds, apart, kept, j)


@kernel
def _move_centroid(products: Products, moved: int, towards: int, share: float) -> None:
    """Update `products` for a centroid that goes a share of the way to another, without reading words."""
    for j in range(len(products)):
        products[moved, j] += share * (products[towards, j] - products[moved, j])
    for j in range(len(products)):
        products[j, moved] += share * (products[j, towards] - products[j, moved])


@kernel
def _margin(products: Products, thresholds: Scores, apart: Mask, i: int, j: int) -> float:
    """By how much the similarity of clusters i and j is above their threshold."""
    if apart[i] and apart[j]:
        return _NEVER
    threshold = math.sqrt(thresholds[i] * thresholds[j])
    return similarity(products[i, j], products[i, i], products[j, j]) - threshold


@kernel
def _scale_thresholds(products: Products, weights: Counts, thresholds: Scores) -> None:
    """Raise the threshold of a context that resembles all the others, and lower it if it resembles none."""
    for i in range(len(thresholds)):
        total = weight = _USUAL_WEIGHT
        for j in range(len(thresholds)):
            if j != i:
                total, weight = total + weights[j] * products[i, j] / _USUAL_PRODUCT, weight + weights[j]
        thresholds[i] *= min(max(total / weight, 1 / _MOST_SCALING), _MOST_SCALING)
