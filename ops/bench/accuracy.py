"""Every ranker on every measuring set, the default's confidence, and what each of its parts adds."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean

import numpy as np

from onomast import Linker
from onomast.formats.gold import is_nil, read_gold
from onomast.linking.features.coherence import CHAIN, RELATED
from onomast.linking.features.walk import WALK
from onomast.linking.rankers import DEFAULT, RANKERS, forest
from onomast.progress import usable_cores
from onomast.records import Answer, Ids
from onomast.scoring.queries import Scores, score
from onomast.training import labelled
from onomast.training.dump import Dump
from onomast.training.retrain import fit_to_dump
from ops.bench import inputs
from ops.bench.clustering import kb_with_reference, labels
from ops.bench.figures import Bench, Figure

SETS = ("gum-dev", "rss-500", "reddit-posts")
GOLDS: dict[Ids, str] = {"wikipedia": "gold.tab", "reference": "gold-reference.tab"}
BINS = 10


def _gold(bench: Bench, name: str, ids: Ids) -> dict[str, str]:
    return read_gold(bench.data / "bench" / name / GOLDS[ids])


def _answers(bench: Bench, linker: Linker) -> dict[str, list[Answer]]:
    return {name: linker.link(inputs.labelled(bench, name)[0]) for name in SETS}


def _scores(bench: Bench, answers: dict[str, list[Answer]], ids: Ids) -> list[Scores]:
    return [score(_gold(bench, name, ids), labels(some)) for name, some in answers.items()]


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """The expected calibration error, over bins that hold equal numbers of answers."""
    bins = np.array_split(np.argsort(confidence, kind="stable"), BINS)
    return sum(abs(confidence[some].sum() - right[some].sum()) for some in bins) / len(right)


def _confidence(bench: Bench, answers: dict[str, list[Answer]], ids: Ids) -> Iterator[Figure]:
    from sklearn.metrics import roc_auc_score

    pairs = []
    for name, some in answers.items():
        gold = _gold(bench, name, ids)
        pairs += [
            (a.confidence, a.link == (None if is_nil(gold[a.query_id]) else gold[a.query_id])) for a in some
        ]
    confidence, right = np.array(pairs).T
    error = 100 * calibration_error(confidence, right)
    yield Figure(f"expected calibration error, {GOLDS[ids]}", error, "%", at_most=8)
    yield Figure(f"AUROC, {GOLDS[ids]}", 100 * roc_auc_score(right, confidence), "%", at_least=80)


def _row(cells: Sequence[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def every_ranker(bench: Bench) -> Iterator[Figure]:
    """Prints the table of docs/accuracy.md. The papers' rankers cluster by name, as the papers do."""
    _row(["Ranker", "Gold", *SETS, "Mean"])
    _row(["---"] * (len(SETS) + 3))
    accuracy, ours = {}, {}
    for ids, gold in GOLDS.items():
        for name in RANKERS:
            linker = Linker(
                kb_with_reference(bench), name, None, "context" if name == DEFAULT else "name", ids
            )
            answers = _answers(bench, linker)
            scores = _scores(bench, answers, ids)
            accuracy[ids, name] = [100 * each.accuracy for each in scores]
            columns = [
                [*some, mean(some)] for some in (accuracy[ids, name], [100 * x.b3_plus_f1 for x in scores])
            ]
            _row([f"`{name}`", gold, *(f"{a:.1f} / {b:.1f}" for a, b in zip(*columns, strict=True))])
            if name == DEFAULT:
                ours[ids] = answers
    yield Figure("dev accuracy", mean(accuracy["wikipedia", DEFAULT]), "%", at_least=80)
    for ids, gold in GOLDS.items():
        means = {name: mean(accuracy[ids, name]) for name in RANKERS}
        rival = max(means.keys() - {DEFAULT}, key=means.__getitem__)
        yield Figure(f"mean over {rival}, the next best, {gold}", means[DEFAULT] - means[rival], "points", 0)
        leads = (a - b for a, b in zip(accuracy[ids, DEFAULT], accuracy[ids, "dict"], strict=True))
        yield Figure(f"least lead over dict, {gold}", min(leads), "points", at_least=-1)
        yield from _confidence(bench, ours[ids], ids)


def _accuracies(bench: Bench, linker: Linker) -> list[float]:
    return [100 * each.accuracy for each in _scores(bench, _answers(bench, linker), "wikipedia")]


def _change(name: str, better: Sequence[float], worse: Sequence[float]) -> Figure:
    detail = ", ".join(f"{title} {b:.1f} to {a:.1f}" for title, a, b in zip(SETS, better, worse, strict=True))
    return Figure(f"{name} adds", mean(better) - mean(worse), "points", detail=detail)


def ablations(bench: Bench) -> Iterator[Figure]:
    """Each forest is fitted anew without the part."""
    kb: Path = kb_with_reference(bench)
    linker = Linker(kb, ids="wikipedia")
    dump = Dump(kb, usable_cores()).sources(linker.pipeline.detector)
    whole = _accuracies(bench, linker)
    lesser = {
        "expansion, with the coreference that rests on it": forest.ranker(expansion=False),
        "coreference (one answer for a chain)": forest.ranker(tuple(CHAIN)),
        "relatedness": forest.ranker(tuple(RELATED)),
        "the random walk": forest.ranker(tuple(WALK)),
    }
    for part, ranker in lesser.items():
        linker.pipeline.ranker, linker.pipeline.model = ranker, fit_to_dump(ranker, dump, usable_cores())
        yield _change(part, whole, _accuracies(bench, linker))


def with_gum_train(bench: Bench) -> Iterator[Figure]:
    kb, folder = kb_with_reference(bench), bench.data / "bench" / "gum-train"
    sets = [labelled.LabelledSet(folder / "queries.xml", folder / "docs.sgml", folder / "gold.tab")]
    before = _accuracies(bench, Linker(kb, ids="wikipedia"))
    with bench.scratch() as scratch:
        for name, dump in {"gum-train beside the dump": True, "gum-train in the dump's place": False}.items():
            trained = labelled.train(kb, sets, dump=dump)
            (scratch / "model").write_bytes(trained.model)
            yield _change(
                name, _accuracies(bench, Linker(kb, model=scratch / "model", ids="wikipedia")), before
            )
            yield Figure("its cross-validated accuracy", 100 * trained.accuracy, "%")
