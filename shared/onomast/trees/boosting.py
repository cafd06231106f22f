"""Fitting boosted trees to yes-or-no labels, by Newton steps over binned values (Chen and Guestrin, 2016).

scikit-learn's learner reads every row and feature for every split, and cannot go on from other trees' scores.
This one reads a sample of each, and grows the complete trees that `Boosted` holds.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from onomast.arrays import Array, Indexes, Matrix, Scores
from onomast.kernels import unchecked_kernel
from onomast.trees.bagging import Sample
from onomast.trees.boosted import Boosted, chances_of

Bins = Array
"""uint8, with a row for each feature: how many of its edges lie under each instance's value."""

_BINS = 64
_ROWS_FOR_EDGES = 20_000
_ROW_SHARE, _LEAST_ROWS = 0.2, 20_000
"""A tree reads about this share of the rows, the worst predicted most often, and at least so many."""
_LEAST_GAIN = 1.0
"""A split that adds less to twice the log likelihood is not made."""


@dataclass(frozen=True)
class Boosting:
    trees: int
    depth: int
    rate: float
    features: float = 0.3
    """The share of the features that each level of a tree may choose from."""
    shrinkage: float = 10.0
    """The L2 penalty on a leaf."""


class _Drawn(NamedTuple):
    """The rows that one tree reads, with the loss's derivatives at each."""

    rows: Indexes
    gradient: Scores
    hessian: Scores


def _edges(values: Matrix, random: np.random.Generator) -> Matrix:
    """For each feature, ascending values that part its rows into bins of like size. The last is infinite."""
    edges = np.full((values.shape[1], _BINS), np.inf, np.float32)
    for row, column in zip(edges, values[random.permutation(len(values))[:_ROWS_FOR_EDGES]].T, strict=True):
        kept = np.unique(column)
        if len(kept) >= _BINS:
            # Some edges go by the distinct values, or a feature that is nearly always 0 would get none.
            by_rows, by_values = np.arange(1, 48) / 48, np.arange(1, 17) / 17
            kept = np.union1d(np.quantile(column, by_rows, method="lower"), np.quantile(kept, by_values))
        row[: len(kept)] = kept
    return edges


@unchecked_kernel
def _fill_bins(values: Matrix, edges: Matrix, bins: Bins) -> None:
    for row in range(len(values)):
        for feature in range(len(edges)):
            low, step = 0, _BINS // 2
            while step:
                low += step * (values[row, feature] > edges[feature, low + step - 1])
                step //= 2
            bins[feature, row] = low


@unchecked_kernel
def _grow(bins: Bins, drawn: _Drawn, choices: Indexes, shrinkage: float, feature: Indexes, cut: Bins) -> None:
    """Write each inner node's `feature`, out of its level's `choices`, and the last bin that goes left."""
    rows, gradient, hessian = drawn
    node = np.zeros(len(rows), np.int64)  # Counted from the first of its level.
    for level in range(len(choices)):
        nodes = 1 << level
        best = np.full(nodes, _LEAST_GAIN)
        for column in choices[level]:
            sums, binned = np.zeros((nodes, _BINS, 2), np.float32), bins[column]
            for i in range(len(rows)):
                sums[node[i], binned[rows[i]], 0] += gradient[i]
                sums[node[i], binned[rows[i]], 1] += hessian[i]
            for at in range(nodes):
                g, h, left_g, left_h = 0.0, 0.0, 0.0, 0.0
                for last in range(_BINS):
                    g, h = g + sums[at, last, 0], h + sums[at, last, 1]
                for last in range(_BINS - 1):
                    left_g, left_h = left_g + sums[at, last, 0], left_h + sums[at, last, 1]
                    gain = left_g**2 / (left_h + shrinkage) + (g - left_g) ** 2 / (h - left_h + shrinkage)
                    gain -= g**2 / (h + shrinkage)
                    if gain > best[at]:
                        best[at], feature[nodes - 1 + at], cut[nodes - 1 + at] = gain, column, last
        for i in range(len(rows)):
            place = nodes - 1 + node[i]
            node[i] = 2 * node[i] + (bins[feature[place], rows[i]] > cut[place])


@unchecked_kernel
def _find_leaves(bins: Bins, feature: Indexes, cut: Bins, leaf: Indexes) -> None:
    """Write the `leaf` of every row."""
    for row in range(len(leaf)):
        leaf[row] = 0
    while leaf[0] < len(feature):
        for row in range(len(leaf)):
            leaf[row] = 2 * leaf[row] + 1 + (bins[feature[leaf[row]], row] > cut[leaf[row]])
    for row in range(len(leaf)):
        leaf[row] -= len(feature)


def _draw(gradient: Scores, hessian: Scores, random: np.random.Generator) -> _Drawn:
    """Minimal variance sampling (Ibragimov and Gusev, 2019): a row's chance follows its gradient."""
    size = np.abs(gradient) + np.float32(1e-6)
    chance = np.minimum(size * np.float32(max(_ROW_SHARE * len(size), _LEAST_ROWS) / size.sum()), 1)
    rows = np.flatnonzero(random.random(len(size), np.float32) < chance)
    return _Drawn(rows, gradient[rows] / chance[rows], hessian[rows] / chance[rows])


def fit_boosted(
    sample: Sample, features: tuple[str, ...], recipe: Boosting, seed: int = 0, start: Scores | None = None
) -> Boosted:
    """With each row's log-odds as a `start`, the trees learn what to add: nothing, where the label is NaN."""
    random, inner = np.random.default_rng(seed), 2**recipe.depth - 1
    values, labels = np.ascontiguousarray(sample.values, np.float32), sample.labels.astype(np.float32)
    weights, edges = sample.weights.astype(np.float32), _edges(values, random)
    bins, leaf = np.empty(values.shape[::-1], np.uint8), np.empty(len(labels), np.int64)
    _fill_bins(values, edges, bins)
    # A node that does not split sends every row left.
    feature = np.zeros((recipe.trees, inner), np.uint16)
    cut = np.full((recipe.trees, inner), _BINS - 1, np.uint8)
    leaves = np.zeros((recipe.trees, inner + 1), np.float32)
    bias = np.log((weights @ labels + 0.5) / (weights @ (1 - labels) + 0.5)) if start is None else 0
    odds = (np.full(len(labels), bias) if start is None else start).astype(np.float32)
    labels = np.where(np.isnan(labels), chances_of(odds), labels)
    # The whole penalty would leave a small dump's trees no split at all.
    shrinkage = min(recipe.shrinkage, 1 + len(labels) / 1000) if start is None else recipe.shrinkage
    choices = np.tile(np.arange(len(features)), (recipe.depth, 1))
    for tree in range(recipe.trees if len(labels) else 0):
        chance = chances_of(odds)
        gradient, hessian = weights * (labels - chance), weights * chance * (1 - chance)
        some = random.permuted(choices, axis=1)[:, : max(1, round(recipe.features * len(features)))].copy()
        _grow(bins, _draw(gradient, hessian, random), some, shrinkage, feature[tree], cut[tree])
        _find_leaves(bins, feature[tree], cut[tree], leaf)
        pull, mass = (np.bincount(leaf, each, inner + 1) for each in (gradient, hessian))
        leaves[tree] = recipe.rate * pull / (mass + shrinkage)
        odds += leaves[tree][leaf]
    return Boosted(features, feature, edges[feature, cut], leaves, float(bias))


@dataclass(frozen=True)
class Halves:
    """Trees fitted to the even groups and trees fitted to the odd ones. Each scores the other's fairly."""

    even: Boosted
    odd: Boosted
    both: Boosted
    """Fitted to all the groups, for use."""
    earlier: Boosted | None
    """The trees that both go on from."""

    @classmethod
    def fitted(
        cls,
        sample: Sample,
        features: tuple[str, ...],
        recipe: Boosting,
        earlier: Boosted | None,
        workers: int,
        seed: int,
    ) -> "Halves":
        def fit(part: int) -> Boosted:
            some = sample.take(sample.groups % 2 == part) if part < 2 else sample
            start = earlier.log_odds(some.values) if earlier else None
            return fit_boosted(some, features, recipe, 3 * seed + part, start)

        with ThreadPoolExecutor(workers) as pool:
            both, even, odd = pool.map(fit, (2, 0, 1))
        return cls(even, odd, both, earlier)

    def _whole(self, trees: Boosted) -> Boosted:
        return self.earlier + trees if self.earlier else trees

    @property
    def forest(self) -> Boosted:
        return self._whole(self.both)

    def out_of_bag(self, values: Matrix, groups: Indexes) -> Scores:
        scores = np.empty(len(values))
        for trees, unseen in ((self.even, groups % 2 == 1), (self.odd, groups % 2 == 0)):
            scores[unseen] = self._whole(trees).predict(values[unseen])
        return scores
