"""Gradient-boosted trees as flat arrays."""

from typing import cast

import numpy as np
from msgspec import Struct

from onomast.arrays import Indexes, Matrix, Scores
from onomast.kernels import unchecked_kernel

_ROWS_AT_ONCE = 256
_TREES_AT_ONCE = 8
"""After so many, the rows that are already hopeless drop out."""


@unchecked_kernel
def _add_leaves(
    feature: Indexes, threshold: Scores, leaves: Scores, values: Matrix, floor: float, out: Scores
) -> None:
    """Add each row's leaves to its log-odds in `out`, until those fall under `floor`.

    The first three arrays have a row for each tree. Rows go through a tree together, a level at a time, so
    that no step waits for the one before.
    """
    inner, width, flat = np.uint32(feature.shape[1]), values.shape[1], values.ravel()
    starts, nodes = np.empty(_ROWS_AT_ONCE, np.uint64), np.empty(_ROWS_AT_ONCE, np.uint32)
    rows = np.empty(_ROWS_AT_ONCE, np.uint64)
    for first in range(0, len(values), _ROWS_AT_ONCE):
        count = min(_ROWS_AT_ONCE, len(values) - first)
        for i in range(count):
            rows[i], starts[i] = first + i, (first + i) * width
        for tree in range(len(feature)):
            features, thresholds, ends = feature[tree], threshold[tree], leaves[tree]
            for i in range(count):
                nodes[i] = 0
            while count and nodes[0] < inner:
                for i in range(count):
                    node = nodes[i]
                    nodes[i] = 2 * node + 1 + (flat[starts[i] + features[node]] > thresholds[node])
            for i in range(count):
                out[rows[i]] += ends[np.uint32(nodes[i] - inner)]
            if tree % _TREES_AT_ONCE == _TREES_AT_ONCE - 1:
                kept = 0
                for i in range(count):
                    rows[kept], starts[kept] = rows[i], starts[i]
                    kept += out[rows[i]] >= floor
                count = kept


def chances_of(log_odds: Scores) -> Scores:
    return cast(Scores, 1 / (1 + np.exp(-np.clip(log_odds, -30, 30))))


class Boosted(Struct, frozen=True):
    """Complete binary trees of one depth, a row for each. Node i has the children 2i + 1 and 2i + 2."""

    features: tuple[str, ...]
    feature: Indexes
    threshold: Scores
    leaves: Scores
    """What each adds to the log-odds."""
    bias: float

    def is_sound(self) -> bool:
        """Whether every walk stays within the arrays and ends at a number."""
        arrays = (self.feature, self.threshold, self.leaves)
        kinds = (np.uint16, np.float32, np.float32)
        if any(a.ndim != 2 or a.dtype != kind or not a.size for a, kind in zip(arrays, kinds, strict=True)):
            return False
        trees, leaves = self.leaves.shape
        return bool(
            leaves.bit_count() == 1
            and self.feature.shape == self.threshold.shape == (trees, leaves - 1)
            and self.feature.max() < len(self.features)
            and np.isfinite(self.leaves).all()
            and np.isfinite(self.bias)
        )

    def __add__(self, other: "Boosted") -> "Boosted":
        """Trees whose log-odds are the sum. The two sets alternate, so the strongest still come first."""
        features = tuple(dict.fromkeys(self.features + other.features))
        width = max(self.leaves.shape[1], other.leaves.shape[1])
        order = np.argsort(
            np.append(np.arange(len(self.leaves)), np.arange(len(other.leaves))), kind="stable"
        )
        both = zip(self._widened(features, width), other._widened(features, width), strict=True)
        feature, threshold, leaves = (np.vstack(pair)[order] for pair in both)
        return Boosted(features, feature, threshold, leaves, self.bias + other.bias)

    def _widened(self, features: tuple[str, ...], width: int) -> tuple[Indexes, Scores, Scores]:
        """The three arrays for trees with `width` leaves. The new nodes send every row left."""
        places = np.array([features.index(name) for name in self.features], np.uint16)
        more = ((0, 0), (0, width - self.leaves.shape[1]))
        threshold = np.pad(self.threshold, more, constant_values=np.inf)
        return (
            np.pad(places[self.feature], more),
            threshold,
            self.leaves.repeat(width // self.leaves.shape[1], 1),
        )

    def predict(self, values: Matrix, hopeless: float = 0.0) -> Scores:
        """Each row's probability. One that falls under `hopeless` on the way meets no more trees."""
        return chances_of(self.log_odds(values, hopeless))

    def log_odds(self, values: Matrix, hopeless: float = 0.0) -> Scores:
        if values.shape[1:] != (len(self.features),):
            raise ValueError(
                f"{len(self.features)} features are needed, and the rows have {values.shape[1:]}"
            )
        odds, floor = np.full(len(values), self.bias), np.log(hopeless) if hopeless else -np.inf
        values = np.ascontiguousarray(values, np.float32)
        _add_leaves(self.feature, self.threshold, self.leaves, values, floor, odds)
        return odds
