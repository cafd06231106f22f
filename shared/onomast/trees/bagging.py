"""Fitting a forest whose trees each see whole articles, so that the other trees can score them fairly."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from onomast.arrays import Indexes, Mask, Matrix, Scores, offsets
from onomast.trees.forest import Forest

_ROWS_PER_TREE = 20_000
"""A tree sees at least this many rows where there are so many, whatever its share."""
_MOST_SHARE = 0.63


@dataclass(frozen=True)
class Recipe:
    trees: int
    share: float
    """Of the groups, for each tree."""
    least_leaf: int
    features: float
    """The share of the features that a split may choose from."""
    depth: int = 24


@dataclass(frozen=True)
class Sample:
    values: Matrix
    labels: Mask
    groups: Indexes
    weights: Scores

    @classmethod
    def of(cls, values: Matrix, labels: Mask, groups: Indexes, weight: float) -> "Sample":
        return cls(values, labels, groups, np.full(len(labels), weight))

    def take(self, rows: Mask) -> "Sample":
        return Sample(self.values[rows], self.labels[rows], self.groups[rows], self.weights[rows])

    @classmethod
    def joined(cls, parts: Sequence["Sample"]) -> "Sample":
        return cls(*(np.concatenate([getattr(part, f) for part in parts]) for f in cls.__dataclass_fields__))


@dataclass(frozen=True)
class Bagged:
    forest: Forest
    unseen: Mask
    """By tree and group."""

    def out_of_bag(self, values: Matrix, groups: Indexes) -> Scores:
        return self.forest.predict(values, groups, self.unseen)


def rounded_down(thresholds: Scores) -> Scores:
    """The largest float32 that is not above a threshold splits float32 values just as the threshold does."""
    near = thresholds.astype(np.float32)
    return np.where(near > thresholds, np.nextafter(near, np.float32(-np.inf)), near)


def _flat(tree: Any, classes: Mask) -> tuple[Indexes, Scores, Indexes]:
    """Each node's feature, threshold and right child, as `Forest` holds them."""
    is_leaf = tree.children_left < 0
    chance = np.clip(tree.value[:, 0, :] @ classes.astype(float), 0, 1)
    return (
        np.where(is_leaf, 0, tree.feature),
        np.where(is_leaf, chance, rounded_down(tree.threshold)),
        np.maximum(tree.children_right, 0),
    )


def fit_forest(
    sample: Sample, features: tuple[str, ...], recipe: Recipe, groups: int, workers: int
) -> Bagged:
    from sklearn.tree import DecisionTreeClassifier

    random = np.random.default_rng(0)
    share = min(_MOST_SHARE, max(recipe.share, _ROWS_PER_TREE / max(len(sample.labels), 1)))
    # Every group is in the same number of trees, so each has some that did not see it.
    seen = random.permuted(np.tile(np.arange(recipe.trees)[:, None], groups), axis=0) < int(
        share * recipe.trees
    )
    least_leaf = max(
        2, min(recipe.least_leaf, int(recipe.least_leaf * (len(sample.labels) / _ROWS_PER_TREE) ** 0.5))
    )

    def grow(number: int) -> tuple[Indexes, Scores, Indexes]:
        rows = np.flatnonzero(seen[number][sample.groups])
        rows = rows if len(rows) else np.arange(len(sample.labels))
        learner = DecisionTreeClassifier(
            criterion="entropy", max_depth=recipe.depth, min_samples_leaf=least_leaf,
            max_features=recipe.features, random_state=number,
        )  # fmt: skip
        learner.fit(np.asfortranarray(sample.values[rows]), sample.labels[rows], sample.weights[rows])
        return _flat(learner.tree_, learner.classes_)

    with ThreadPoolExecutor(workers) as pool:
        feature, threshold, right = zip(*pool.map(grow, range(recipe.trees)), strict=True)
    roots = offsets([len(nodes) for nodes in right])[:-1]
    shifted = [np.where(nodes > 0, nodes + root, 0) for nodes, root in zip(right, roots, strict=True)]
    forest = Forest(
        features,
        roots.astype(np.uint32),
        np.concatenate(feature).astype(np.uint16),
        np.concatenate(threshold).astype(np.float32),
        np.concatenate(shifted).astype(np.uint32),
    )
    return Bagged(forest, ~seen)
