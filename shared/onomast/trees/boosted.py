"""Gradient-boosted trees as flat arrays."""

from itertools import pairwise
from typing import cast

import numpy as np
from msgspec import Struct

from onomast.arrays import Indexes, Matrix, Scores
from onomast.kernels import unchecked_kernel
from onomast.trees.columns import Columns

_ROWS_AT_ONCE = 128
_TOP_NODES = 15
"""Testing each of so many for every row, with the processor's vector instructions, beats walking to one."""
_STAGES = (0, 8, 24, 56)
"""After so many trees, the rows that are already hopeless drop out."""


@unchecked_kernel
def _add_leaves(
    feature: Indexes,
    threshold: Scores,
    leaves: Scores,
    by_name: Matrix,
    places: Indexes,
    rows: Indexes,
    out: Scores,
) -> None:
    """Add to out[i] the leaves that the instance by_name[places, rows[i]] reaches.

    The first three arrays have a row for each tree. Instances go through a tree together, a level at a time,
    so that no step waits for the one before.
    """
    inner, nodes = np.uint32(feature.shape[1]), np.empty(_ROWS_AT_ONCE, np.uint32)
    block = np.empty((len(places), _ROWS_AT_ONCE), np.float32)
    for first in range(0, len(rows), _ROWS_AT_ONCE):
        some, sums = rows[first : first + _ROWS_AT_ONCE], out[first : first + _ROWS_AT_ONCE]
        for place in range(len(places)):
            values = by_name[places[place]]
            for i in range(len(some)):
                block[place, i] = values[np.uint64(some[i])]
        for tree in range(len(feature)):
            features, thresholds, ends = feature[tree], threshold[tree], leaves[tree]
            for i in range(len(some)):
                nodes[i] = 0
            for top in range(min(_TOP_NODES, len(features))):
                tested, limit, at = block[features[top]], thresholds[top], np.uint32(top)
                for i in range(len(some)):
                    node = nodes[i]
                    nodes[i] = np.uint32(2 * at + 1) + np.uint32(tested[i] > limit) if node == at else node
            while nodes[0] < inner:
                for i in range(len(some)):
                    node = nodes[i]
                    nodes[i] = 2 * node + 1 + (block[features[node], np.uint64(i)] > thresholds[node])
            for i in range(len(some)):
                sums[i] += ends[np.uint32(nodes[i] - inner)]


def chances_of(log_odds: Scores) -> Scores:
    return cast(Scores, 1 / (1 + np.exp(-np.maximum(log_odds, -30))))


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

    def predict(self, values: Matrix) -> Scores:
        """Each row's probability."""
        return chances_of(self.log_odds(values))

    def log_odds(self, values: Matrix) -> Scores:
        return self.log_odds_of(Columns(self.features, values.T), np.arange(len(values)))

    def scores(self, columns: Columns, rows: Indexes, hopeless: float = 0.0) -> Scores:
        """Those rows' probabilities. One that falls under `hopeless` on the way meets no more trees."""
        return chances_of(self.log_odds_of(columns, rows, hopeless))

    def log_odds_of(self, columns: Columns, rows: Indexes, hopeless: float = 0.0) -> Scores:
        by_name, places = np.ascontiguousarray(columns.by_name, np.float32), columns.places(self.features)
        if len(by_name) != len(columns.names) or rows.max(initial=-1) >= by_name.shape[1]:
            raise ValueError(f"{len(columns.names)} features are needed, and there are {by_name.shape}")
        odds, alive = np.full(len(rows), self.bias), np.arange(len(rows))
        for start, stop in pairwise([*(_STAGES if hopeless else [0]), len(self.leaves)]):
            alive = alive[odds[alive] >= np.log(hopeless)] if start else alive
            sums, trees = odds[alive], slice(start, stop)
            _add_leaves(
                self.feature[trees],
                self.threshold[trees],
                self.leaves[trees],
                by_name,
                places,
                rows[alive],
                sums,
            )
            odds[alive] = sums
        return odds
