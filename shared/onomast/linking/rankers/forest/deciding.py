"""The default ranker's answers for a batch."""

import numpy as np

from onomast.linking.features import Features
from onomast.linking.features.table import Table
from onomast.linking.features.walk import ranked
from onomast.linking.model import Model
from onomast.linking.rankers.base import Decision
from onomast.linking.rankers.forest.passes import DOUBT, Evidence, leaders, nil_weights

ROWS_AT_ONCE = 2048
"""So many stay in the processor's cache until they are scored."""


def decide(t: Table, features: Features, model: Model | None) -> Decision:
    assert model is not None
    first, second, judge, calibrator = (
        model.trees[name] for name in ("first", "second", "nil", "calibrator")
    )
    rows, early = np.flatnonzero(~t.is_nil), np.zeros(len(t))
    for start in range(0, len(rows), ROWS_AT_ONCE):
        some = rows[start : start + ROWS_AT_ONCE]
        early[some] = first.predict(features.values(first.features, some))
    evidence = Evidence(t, features, early, sorted(model.features))
    late = second.predict(evidence.values(second.features, evidence.finalists))
    scores, best = evidence.add_scores(t, late, model.constants.get(DOUBT, 0))

    wanted = np.flatnonzero(ranked(t))
    nil_scores, confidence = np.ones(len(best)), np.zeros(len(best))
    nil_scores[wanted] = judge.predict(evidence.values(judge.features, best[wanted]))
    winner = evidence.add_nil_scores(t, scores, best, nil_scores * nil_weights(t, model.constants))
    evidence.columns["nil_score"] = t.each(nil_scores)
    confidence[wanted] = calibrator.predict(evidence.values(calibrator.features, best[wanted]))

    leader = leaders(t, scores, winner)
    return Decision(scores, winner[leader], confidence[leader], evidence=evidence.columns)
