"""Decision forests as flat arrays."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct

from onomast.arrays import Indexes, Mask, Matrix, Scores
from onomast.kernels import kernel
from onomast.trees.columns import Columns

_ROWS_AT_ONCE = 512


class _Nodes(NamedTuple):
    roots: Indexes
    feature: Indexes
    threshold: Scores
    right: Indexes


@kernel
def _vote(trees: _Nodes, values: Matrix, counted: Mask, groups: Indexes, out: Scores) -> None:
    """Add each row's leaves to `out`, from the trees for which counted[tree, the row's group] holds.

    Rows go through one tree together, a level at a time, so that no step waits for the one before.
    """
    roots, feature, threshold, right = trees
    rows, nodes = np.empty(_ROWS_AT_ONCE, np.uint32), np.empty(_ROWS_AT_ONCE, np.uint32)
    for start in range(0, len(values), _ROWS_AT_ONCE):
        for tree in range(len(roots)):
            walking = np.uint32(0)
            for row in range(start, min(start + _ROWS_AT_ONCE, len(values))):
                rows[walking], nodes[walking] = row, roots[tree]
                walking += np.uint32(counted[tree, groups[row]])
            while walking:
                still = np.uint32(0)
                for i in range(walking):
                    at, node = rows[i], nodes[i]
                    is_leaf = right[node] == 0
                    out[at] += threshold[node] * is_leaf
                    goes_right = values[at, feature[node]] > threshold[node]
                    rows[still], nodes[still] = at, node + 1 + goes_right * (right[node] - node - 1)
                    still += np.uint32(not is_leaf)
                walking = still


class Forest(Struct, frozen=True):
    """A node's left child follows it. A leaf has 0 for `right`, and its probability in `threshold`."""

    features: tuple[str, ...]
    roots: Indexes
    feature: Indexes
    threshold: Scores
    right: Indexes

    def is_sound(self) -> bool:
        """Whether every walk stays within the arrays and ends at a probability."""
        arrays = (self.roots, self.feature, self.threshold, self.right)
        kinds, size = (np.uint32, np.uint16, np.float32, np.uint32), len(self.right) if self.right.ndim else 0
        if any(
            array.ndim != 1 or array.dtype != kind or not len(array)
            for array, kind in zip(arrays, kinds, strict=True)
        ):
            return False
        if not len(self.feature) == len(self.threshold) == size:
            return False
        leaves, inner = self.threshold[self.right == 0], np.flatnonzero(self.right)
        return bool(
            self.roots.max() < size
            and self.right.max() < size
            and self.feature.max() < len(self.features)
            and (self.right[inner] > inner + 1).all()
            and ((leaves >= 0) & (leaves <= 1)).all()
        )

    def scores(self, columns: Columns, rows: Indexes) -> Scores:
        return self.predict(columns.values(self.features, rows))

    def predict(self, values: Matrix, groups: Indexes | None = None, counted: Mask | None = None) -> Scores:
        """The mean over the trees. With `counted`, a row has only the trees that are true for its group."""
        if groups is None or counted is None:
            groups, counted = np.zeros(len(values), np.int64), np.ones((len(self.roots), 1), bool)
        sums = np.zeros(len(values))
        values = np.ascontiguousarray(values, np.float32)
        _vote(_Nodes(self.roots, self.feature, self.threshold, self.right), values, counted, groups, sums)
        mean: Scores = sums / counted.sum(axis=0)[groups]
        return mean
