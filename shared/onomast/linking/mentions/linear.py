"""Multinomial logistic regression over cues, which are hashed words and shapes."""

from typing import cast

import numpy as np
from msgspec import Struct

from onomast.arrays import Indexes, KeyIndex, Keys, Matrix
from onomast.kernels import kernel
from onomast.languages.folding import MULTIPLIER

Cues = Keys
"""A row for each instance and a column for each kind of cue. 0 is none."""

_LEAST_USES, _EPOCHS = 3, 3
"""For the dump. The user's labels are few, so there each cue counts, and is met twice as often."""
_RATE, _DROPOUT = 0.25, 0.15


def cues_of(*columns: tuple[int, Keys]) -> Cues:
    """Each column comes with its kind. One word is one cue in all the columns of a kind."""
    kinds = np.array([kind for kind, _ in columns], np.uint64)
    values = np.array([column.astype(np.uint64, copy=False) for _, column in columns]).T
    return np.where(values > 0, (values + kinds) * MULTIPLIER, np.uint64(0))


def chances(log_odds: Matrix) -> Matrix:
    """The softmax of each row."""
    odds = np.exp(log_odds - log_odds.max(axis=1, keepdims=True))
    return cast(Matrix, odds / odds.sum(axis=1, keepdims=True))


class Linear(Struct, frozen=True):
    cues: KeyIndex
    weights: Matrix
    """A row for each cue and a last one, of zeros, for any other. A column for each class."""

    def log_odds(self, cues: Cues) -> Matrix:
        """What the cues add to each class's log prior."""
        rows = self.cues.find(cues.T.ravel()).reshape(cues.T.shape)
        return cast(Matrix, self.weights.take(rows, axis=0).sum(axis=0))

    def __add__(self, other: "Linear") -> "Linear":
        cues = KeyIndex.of(np.union1d(self.cues.keys, other.cues.keys))
        rows = (np.append(each.cues.find(cues.keys), -1) for each in (self, other))
        return Linear(cues, self.weights[next(rows)] + other.weights[next(rows)])

    def is_sound(self, classes: int) -> bool:
        return self.weights.shape == (len(self.cues) + 1, classes) and bool(np.isfinite(self.weights).all())


@kernel
def _descend(rows: Indexes, labels: Indexes, start: Matrix, weights: Matrix, squares: Matrix) -> None:
    """One epoch of AdaGrad (Duchi et al., 2011). It updates `weights`, and their gradients' `squares`.

    `rows` has each instance's rows of `weights`, or -1, and `start` its log-odds without them.
    """
    error = np.empty(start.shape[1])
    for instance in range(len(labels)):
        for label in range(len(error)):
            error[label] = start[instance, label]
            for row in rows[instance]:
                error[label] += weights[row, label]
        total = 0.0
        for label in range(len(error)):
            error[label] = np.exp(error[label])
            total += error[label]
        for label in range(len(error)):
            gradient = error[label] / total - (label == labels[instance])
            for row in rows[instance]:
                if row >= 0:
                    squares[row, label] += gradient * gradient
                    weights[row, label] -= _RATE * gradient / np.sqrt(squares[row, label])


def log_prior(labels: Indexes, classes: int) -> Matrix:
    counts = np.bincount(labels, minlength=classes) + 1e-3
    return cast(Matrix, np.log(counts / counts.sum()).astype(np.float32))


def fit_linear(cues: Cues, labels: Indexes, classes: int, start: Matrix | None = None) -> Linear:
    """The weights add to each instance's log-odds in `start`, or else to the classes' prior."""
    least_uses, epochs = (_LEAST_USES, _EPOCHS) if start is None else (1, 2 * _EPOCHS)
    keys, uses = np.unique(cues[cues > 0], return_counts=True)
    index, random = KeyIndex.of(keys[uses >= least_uses]), np.random.default_rng(0)
    rows = index.find(cues.ravel()).reshape(cues.shape)
    start = np.broadcast_to(log_prior(labels, classes) if start is None else start, (len(labels), classes))
    weights = np.zeros((len(index) + 1, classes), np.float32)
    squares = np.ones_like(weights)
    for _ in range(epochs):
        order = random.permutation(len(labels))
        kept = np.where(random.random(rows.shape, np.float32) < _DROPOUT, -1, rows[order])
        _descend(kept, labels[order].astype(np.int64), start[order], weights, squares)
    return Linear(index, weights * np.float32(1 - _DROPOUT))
