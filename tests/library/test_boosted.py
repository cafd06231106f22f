import numpy as np
import pytest
from msgspec.structs import replace
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import log_loss

from onomast.trees.bagging import Sample
from onomast.trees.boosting import Boosting, fit_boosted
from onomast.trees.columns import Columns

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


def walked(trees, values):
    odds = trees.bias
    for feature, threshold, leaves in zip(trees.feature, trees.threshold, trees.leaves, strict=True):
        node = 0
        while node < len(feature):
            node = 2 * node + 1 + (values[feature[node]] > threshold[node])
        odds += float(leaves[node - len(feature)])
    return odds


@pytest.mark.parametrize("depth", [1, 4, 5, 7])
def test_rows_reach_the_leaves_of_a_plain_walk_whatever_the_order_of_the_columns(depth):
    seen = sample(2000, depth)
    trees, rows = fit_boosted(seen, tuple("abcd"), Boosting(9, depth, 0.5, 1)), np.arange(900, 0, -3)
    columns = Columns(tuple("dxcba"), seen.values.T[[3, 0, 2, 1, 0]])
    assert trees.log_odds_of(columns, rows) == pytest.approx([walked(trees, seen.values[x]) for x in rows])


def test_only_rows_that_fall_under_the_hopeless_chance_meet_fewer_trees():
    seen = sample(2000, 0)
    trees, rows = fit_boosted(seen, tuple("abcd"), RECIPE), np.arange(2000)
    whole, cut = (trees.scores(Columns(tuple("abcd"), seen.values.T), rows, least) for least in (0, 0.45))
    assert (cut != whole).any() and (cut[cut != whole] < 0.45).all()
