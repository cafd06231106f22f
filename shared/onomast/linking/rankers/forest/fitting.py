"""Fitting the default ranker. Each forest learns from scores that the one before gave to unseen articles."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from onomast.arrays import Indexes, Mask, Scores
from onomast.linking.rankers.fitting import Batch, Fit, Fitter
from onomast.linking.rankers.forest.passes import DOUBT, Evidence, leaders
from onomast.trees.bagging import Sample
from onomast.trees.boosting import Boosting, Halves

FIRST = Boosting(trees=48, depth=6, rate=0.2)
SECOND = Boosting(trees=110, depth=7, rate=0.095, features=0.2, shrinkage=20)
JUDGE = Boosting(trees=70, depth=6, rate=0.12)
CALIBRATOR = Boosting(trees=35, depth=4, rate=0.2, features=0.5)
_MOST_DOUBT, _ENOUGH_QUERIES = 0.7, 6000
_UNKNOWN_WEIGHT = 1.8
"""For the calibrator. Other text names unknown entities more often than the dump's examples do."""


def _doubt(batches: Sequence[Batch]) -> float:
    """Trees that have seen few links are too sure. But a user's labels may overrule the dictionary."""
    if any(batch.is_users for batch in batches):
        return 0
    return _MOST_DOUBT * max(0, 1 - sum(len(batch.gold) for batch in batches) / _ENOUGH_QUERIES)


def _learnable(batch: Batch) -> Mask:
    """Where the gold says only "outside the reference KB", a candidate outside it may be right or wrong."""
    t = batch.table
    rows: Mask = batch.asked & ~t.is_nil & ~(batch.right & t.each(batch.right[t.nil_rows]))
    return rows


def fit(f: Fitter) -> Fit:
    first = f.boost("first", FIRST, [f.rows("first", b, _learnable(b)) for b in f.batches])
    seen, names = [], sorted({name for some in f.features.values() for name in some})
    for b in f.batches:
        evidence = Evidence(b.table, b.features, f.scores("first", first, b, ~b.table.is_nil), names)
        evidence.table.forget()
        seen.append((replace(b, table=evidence.table, right=b.right[evidence.rows]), evidence))

    def sample(
        name: str, b: Batch, evidence: Evidence, shown: Indexes, judged: Indexes, kept: Mask
    ) -> Sample:
        return f.sample(b, judged[kept], evidence.columns.values(f.features[name], shown[kept]))

    def unseen(name: str, halves: Halves, b: Batch, evidence: Evidence, rows: Indexes) -> Scores:
        return halves.out_of_bag(
            evidence.columns.values(f.features[name], rows), b.group[b.table.mention[rows]]
        )

    parts = [sample("second", b, e, e.finalists, e.finalists, _learnable(b)[e.finalists]) for b, e in seen]
    second = f.boost("second", SECOND, parts)
    doubt = _doubt(f.batches)
    scored = [(b, e, *e.add_scores(unseen("second", second, b, e, e.finalists), doubt)) for b, e in seen]
    parts = [sample("nil", b, e, best, b.table.nil_rows, b.table.mentions.asked) for b, e, _, best in scored]
    judge = f.boost("nil", JUDGE, parts)
    parts, winners = [], []
    for b, e, scores, best in scored:
        winner = e.add_nil_scores(scores, best, unseen("nil", judge, b, e, best))
        winners.append(e.rows[winner[leaders(b.table, scores, winner)]])
        part = sample("calibrator", b, e, best, winner, b.table.mentions.asked)
        is_unknown = b.right[b.table.nil_rows][b.table.mentions.asked] & (not b.is_users)
        parts.append(replace(part, weights=part.weights * np.where(is_unknown, _UNKNOWN_WEIGHT, 1)))
    calibrator = f.boost("calibrator", CALIBRATOR, parts)
    forests = {
        "first": first.forest,
        "second": second.forest,
        "nil": judge.forest,
        "calibrator": calibrator.forest,
    }
    return Fit(forests, {DOUBT: doubt}, winners)
