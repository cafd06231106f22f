"""Gradient-boosted trees as flat arrays, and fitting them."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import cast

import numpy as np
from msgspec import Struct

from onomast.arrays import Indexes, Matrix, Scores
from onomast.kernels import unchecked_kernel
from onomast.trees.bagging import Sample, rounded_down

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

    def predict(self, values: Matrix, hopeless: float = 0.0) -> Scores:
        """Each row's probability. One that falls under `hopeless` on the way meets no more trees."""
        if values.shape[1:] != (len(self.features),):
            raise ValueError(
                f"{len(self.features)} features are needed, and the rows have {values.shape[1:]}"
            )
        odds, floor = np.full(len(values), self.bias), np.log(hopeless) if hopeless else -np.inf
        values = np.ascontiguousarray(values, np.float32)
        _add_leaves(self.feature, self.threshold, self.leaves, values, floor, odds)
        return cast(Scores, 1 / (1 + np.exp(-np.clip(odds, -30, 30))))


@dataclass(frozen=True)
class Boosting:
    trees: int
    leaves: int
    depth: int
    rate: float
    least_leaf: int
    features: float = 0.3
    """The share of the features that a split may choose from."""
    shrinkage: float = 5.0
    """The L2 penalty on a leaf."""


def fit_boosted(
    sample: Sample, features: tuple[str, ...], recipe: Boosting, workers: int, seed: int = 0
) -> Boosted:
    from sklearn.ensemble import HistGradientBoostingClassifier
    from threadpoolctl import threadpool_limits

    inner = 2**recipe.depth - 1
    # A node that sends every row left stands in for the depth that a branch lacks.
    feature = np.zeros((recipe.trees, inner), np.uint16)
    threshold = np.full((recipe.trees, inner), np.inf, np.float32)
    leaves = np.zeros((recipe.trees, inner + 1), np.float32)
    if len(np.unique(sample.labels)) < 2:
        share = (sample.labels.sum() + 0.5) / (len(sample.labels) + 1)
        return Boosted(features, feature[:1], threshold[:1], leaves[:1], float(np.log(share / (1 - share))))
    learner = HistGradientBoostingClassifier(
        learning_rate=recipe.rate,
        max_iter=recipe.trees,
        max_leaf_nodes=recipe.leaves,
        max_depth=recipe.depth,
        min_samples_leaf=max(5, min(recipe.least_leaf, len(sample.labels) // 300)),
        l2_regularization=recipe.shrinkage,
        max_features=recipe.features,
        max_bins=63,
        early_stopping=False,
        random_state=seed,
    )
    weights = None if np.ptp(sample.weights) == 0 else sample.weights
    with threadpool_limits(workers, "openmp"):
        learner.fit(sample.values, sample.labels, weights)
    for tree, (predictor,) in enumerate(learner._predictors):
        nodes, pending = predictor.nodes, [(0, 0)]
        while pending:
            source, place = pending.pop()
            node = nodes[source]
            if not node["is_leaf"]:
                feature[tree, place], threshold[tree, place] = (
                    node["feature_idx"],
                    rounded_down(node["num_threshold"]),
                )
                pending += [(node["left"], 2 * place + 1), (node["right"], 2 * place + 2)]
            elif place < inner:
                pending.append((source, 2 * place + 1))
            else:
                leaves[tree, place - inner] = node["value"]
    return Boosted(features, feature, threshold, leaves, float(learner._baseline_prediction[0, 0]))


@dataclass(frozen=True)
class Halves:
    """Trees fitted to the even groups and trees fitted to the odd ones. Each scores the other's fairly."""

    even: Boosted
    odd: Boosted

    @classmethod
    def fitted(
        cls, sample: Sample, features: tuple[str, ...], recipe: Boosting, workers: int, seed: int
    ) -> "Halves":
        def fit(half: int) -> Boosted:
            return fit_boosted(sample.take(sample.groups % 2 == half), features, recipe, 1, 2 * seed + half)

        with ThreadPoolExecutor(workers) as pool:
            return cls(*pool.map(fit, (0, 1)))

    @property
    def forest(self) -> Boosted:
        """The mean of the two, in log-odds. Their trees alternate, so that the strongest still come first."""
        order = np.argsort(
            np.append(np.arange(len(self.even.leaves)), np.arange(len(self.odd.leaves))), kind="stable"
        )
        feature, threshold, leaves = (
            np.vstack([getattr(self.even, name), getattr(self.odd, name)])[order]
            for name in ("feature", "threshold", "leaves")
        )
        return Boosted(
            self.even.features, feature, threshold, leaves / 2, (self.even.bias + self.odd.bias) / 2
        )

    def out_of_bag(self, values: Matrix, groups: Indexes) -> Scores:
        scores, is_odd = np.empty(len(values)), groups % 2 == 1
        scores[is_odd], scores[~is_odd] = self.even.predict(values[is_odd]), self.odd.predict(values[~is_odd])
        return scores
