"""The default ranker's answers for a batch."""

import numpy as np

from onomast.linking.features import Features
from onomast.linking.features.table import Table
from onomast.linking.features.walk import ranked
from onomast.linking.model import Model
from onomast.linking.rankers.base import Decision
from onomast.linking.rankers.forest.passes import DOUBT, Evidence, leaders, nil_weights


def decide(t: Table, features: Features, model: Model | None) -> Decision:
    assert model is not None
    first, second, judge, calibrator = (
        model.trees[name] for name in ("first", "second", "nil", "calibrator")
    )
    rows, early = np.flatnonzero(~t.is_nil), np.zeros(len(t))
    early[rows] = first.scores(features, rows)
    evidence = Evidence(t, features, early, [*second.features, *judge.features, *calibrator.features])
    late = second.scores(evidence.columns, evidence.finalists)
    scores, best = evidence.add_scores(late, model.constants.get(DOUBT, 0))

    wanted = np.flatnonzero(ranked(t))
    nil_scores, confidence = np.ones(len(best)), np.zeros(len(best))
    nil_scores[wanted] = judge.scores(evidence.columns, best[wanted])
    winner = evidence.add_nil_scores(scores, best, nil_scores * nil_weights(t, model.constants))
    evidence.add(["nil_score"], evidence.table.each(nil_scores))
    confidence[wanted] = calibrator.scores(evidence.columns, best[wanted])

    leader, by_row = leaders(evidence.table, scores, winner), np.zeros(len(t))
    by_row[evidence.rows] = scores
    return Decision(by_row, evidence.rows[winner[leader]], confidence[leader], evidence=evidence.of_row)
