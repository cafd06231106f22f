import numpy as np
import pytest
from msgspec.structs import replace
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import log_loss

from onomast.trees.bagging import Sample
from onomast.trees.boosting import Boosting, fit_boosted

RECIPE = Boosting(trees=60, depth=4, rate=0.2, features=0.5)


def sample(rows, seed):
    """The last feature matters in one row of a hundred, and is 0 in the others."""
    random = np.random.default_rng(seed)
    values = random.normal(size=(rows, 4)).astype(np.float32)
    values[:, 3] *= random.random(rows) < 0.01
    labels = values[:, 0] * values[:, 1] + 20 * values[:, 3] + random.normal(size=rows) / 2 > 0
    return Sample.of(values, labels, np.zeros(rows, np.int64), 1)


def test_trees_from_samples_of_the_rows_predict_as_well_as_scikit_learns():
    seen, unseen = sample(60_000, 0), sample(20_000, 1)
    trees = fit_boosted(seen, tuple("abcd"), RECIPE)
    peer = HistGradientBoostingClassifier(max_iter=60, max_depth=4, learning_rate=0.2, early_stopping=False)
    theirs = log_loss(unseen.labels, peer.fit(seen.values, seen.labels).predict_proba(unseen.values))
    chances, rare = trees.predict(unseen.values), np.abs(unseen.values[:, 3]) > 0.5
    assert log_loss(unseen.labels, chances) < 1.02 * theirs
    assert np.mean((chances > 0.5)[rare] == unseen.labels[rare]) > 0.95
    assert trees.is_sound() and not replace(trees, features=("a",)).is_sound()


def test_more_trees_go_on_from_the_first_whatever_their_depth_and_features():
    seen = sample(5000, 0)
    first = fit_boosted(replace_values(seen, [0, 2]), ("a", "c"), Boosting(5, 2, 0.2, 1))
    start = first.log_odds(seen.values[:, [0, 2]])
    more = fit_boosted(replace_values(seen, [1, 0]), ("b", "a"), RECIPE, start=start)
    both = first + more
    assert both.is_sound() and both.features == ("a", "c", "b")
    odds = both.log_odds(seen.values[:, [0, 2, 1]])
    assert odds == pytest.approx(start + more.log_odds(seen.values[:, [1, 0]]), abs=1e-5)
    assert np.mean((odds > 0) == seen.labels) > 0.7 > np.mean((start > 0) == seen.labels)


def replace_values(sample, columns):
    return Sample.of(sample.values[:, columns], sample.labels, sample.groups, 1)


@pytest.mark.parametrize("labels", [[], [True], [False] * 9])
def test_a_sample_with_nothing_to_tell_apart_gives_sound_trees(labels):
    values, groups = np.ones((len(labels), 1), np.float32), np.zeros(len(labels), np.int64)
    assert fit_boosted(Sample.of(values, np.array(labels, bool), groups, 1), ("a",), RECIPE).is_sound()
