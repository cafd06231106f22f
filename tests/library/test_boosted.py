import numpy as np
from msgspec.structs import replace
from sklearn.ensemble import HistGradientBoostingClassifier

from onomast.trees.bagging import Sample
from onomast.trees.boosted import Boosting, fit_boosted


def test_the_flat_trees_predict_what_scikit_learn_does(monkeypatch):
    random, learners, fit = np.random.default_rng(0), [], HistGradientBoostingClassifier.fit
    monkeypatch.setattr(HistGradientBoostingClassifier, "fit", lambda *given: learners.append(fit(*given)))
    values = random.normal(size=(3000, 4)).astype(np.float32)
    labels = values[:, 0] * values[:, 1] + random.normal(size=3000) / 2 > 0
    recipe = Boosting(trees=40, leaves=12, depth=5, rate=0.2, least_leaf=10, features=1.0)
    trees = fit_boosted(Sample.of(values, labels, np.zeros(3000, np.int64), 1), tuple("abcd"), recipe, 1)
    assert np.allclose(trees.predict(values), learners[0].predict_proba(values)[:, 1], atol=1e-5)
    assert trees.is_sound() and not replace(trees, features=("a",)).is_sound()
