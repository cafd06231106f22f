"""The default ranker's answers for a batch."""

import numpy as np

from onomast.linking.features import Features
from onomast.linking.features.table import Table
from onomast.linking.features.walk import ranked
from onomast.linking.model import Model
from onomast.linking.rankers.base import Decision
from onomast.linking.rankers.forest.passes import DOUBT, ROWS_AT_ONCE, Evidence, nil_weights
from onomast.linking.rankers.forest.statements import fits_title, leaders, statements


def decide(t: Table, features: Features, model: Model | None) -> Decision:
    assert model is not None
    first, second, judge, calibrator = (
        model.trees[name] for name in ("first", "second", "nil", "calibrator")
    )
    rows, early = np.flatnonzero(~t.is_nil), np.zeros(len(t))
    columns = features.columns(first.features)
    for start in range(0, len(rows), ROWS_AT_ONCE):
        some = rows[start : start + ROWS_AT_ONCE]
        early[some] = first.predict(features.values[some].take(columns, axis=1))
    fits = fits_title(t)
    evidence = Evidence(t, features, early * fits, sorted(model.features))
    late = second.predict(evidence.values(second.features, evidence.finalists))
    scores, best = evidence.add_scores(t, late * fits[evidence.finalists], model.constants.get(DOUBT, 0))

    wanted = np.flatnonzero(ranked(t))
    nil_scores, confidence = np.ones(len(best)), np.zeros(len(best))
    nil_scores[wanted] = judge.predict(evidence.values(judge.features, best[wanted]))
    winner = evidence.add_nil_scores(t, scores, best, nil_scores * nil_weights(t, model.constants))
    evidence.columns["nil_score"] = t.each(nil_scores)
    confidence[wanted] = calibrator.predict(evidence.values(calibrator.features, best[wanted]))

    reasons: dict[int, str] = {}
    for rows, reason, least in statements(t, evidence, scores, winner):
        mentions = t.mention[rows]
        overruled = mentions[winner[mentions] != rows]
        confidence[overruled] = 0
        winner[mentions], confidence[mentions] = rows, np.maximum(confidence[mentions], least)
        reasons |= dict.fromkeys(overruled.tolist(), reason)
    leader = leaders(t, scores, winner) if "head_score" in second.features else np.arange(len(best))
    return Decision(scores, winner[leader], confidence[leader], reasons, evidence.columns)
