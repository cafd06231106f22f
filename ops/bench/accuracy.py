"""Every ranker on every measuring set, the default's confidence, and what a refit or training changes."""

import time
from collections.abc import Iterator, Sequence
from statistics import mean

import numpy as np

from onomast import Linker
from onomast.formats.gold import is_nil, read_gold
from onomast.linking.rankers import DEFAULT, RANKERS
from onomast.records import Answer, Ids
from onomast.scoring.queries import Scores, score
from onomast.training import labelled
from onomast.training.retrain import retrain
from ops.bench import inputs, raw_text, typed
from ops.bench.figures import Bench, Figure
from ops.bench.inputs import DEV, labels

GOLDS: dict[Ids, str] = {"wikipedia": "gold.tab", "reference": "gold-reference.tab"}
BINS, SEEDS = 10, 3
BOUNDS = {
    "dev accuracy": (80.8, None),
    "expected calibration error": (None, 3.5),
    "link F1 on untuned/": (62, None),
    "link F1 on raw/": (82, None),
    "typed F1": (65, None),
}
"""Under today's figures by the noise of a refit, so that only a real loss fails."""


def _gold(bench: Bench, name: str, ids: Ids) -> dict[str, str]:
    return read_gold(bench.data / "bench" / name / GOLDS[ids])


def _answers(bench: Bench, linker: Linker) -> dict[str, list[Answer]]:
    return {name: linker.link(inputs.labelled(bench, name)[0]) for name in DEV}


def _scores(bench: Bench, answers: dict[str, list[Answer]], ids: Ids) -> list[Scores]:
    return [score(_gold(bench, name, ids), labels(some)) for name, some in answers.items()]


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """The expected calibration error, over bins that hold equal numbers of answers."""
    bins = np.array_split(np.argsort(confidence, kind="stable"), BINS)
    return sum(abs(confidence[some].sum() - right[some].sum()) for some in bins) / len(right)


def _judged(bench: Bench, answers: dict[str, list[Answer]], ids: Ids) -> np.ndarray:
    """Two rows: each answer's confidence, and whether it is right."""
    pairs = []
    for name, some in answers.items():
        gold = _gold(bench, name, ids)
        pairs += [
            (a.confidence, a.link == (None if is_nil(gold[a.query_id]) else gold[a.query_id])) for a in some
        ]
    return np.array(pairs).T


def miscalibration(bench: Bench, linker: Linker) -> float:
    return calibration_error(*_judged(bench, _answers(bench, linker), "wikipedia"))


def _confidence(bench: Bench, answers: dict[str, list[Answer]], ids: Ids) -> Iterator[Figure]:
    from sklearn.metrics import roc_auc_score

    confidence, right = _judged(bench, answers, ids)
    error = 100 * calibration_error(confidence, right)
    yield Figure(f"expected calibration error, {GOLDS[ids]}", error, "%", at_most=4)
    yield Figure(f"AUROC, {GOLDS[ids]}", 100 * roc_auc_score(right, confidence), "%", at_least=77)


def _row(cells: Sequence[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def every_ranker(bench: Bench) -> Iterator[Figure]:
    """Prints the table of docs/accuracy.md. The papers' rankers cluster by name, as the papers do."""
    _row(["Ranker", "Gold", *DEV, "Mean"])
    _row(["---"] * (len(DEV) + 3))
    accuracy, ours = {}, {}
    for ids, gold in GOLDS.items():
        for name in RANKERS:
            linker = Linker(
                inputs.kb(bench, with_reference=True),
                name,
                None,
                "context" if name == DEFAULT else "name",
                ids,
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
        yield Figure(f"least lead over dict, {gold}", min(leads), "points", at_least=0)
        yield from _confidence(bench, ours[ids], ids)


def accuracies(bench: Bench, linker: Linker) -> list[float]:
    return [100 * each.accuracy for each in _scores(bench, _answers(bench, linker), "wikipedia")]


def _tuning_scores(bench: Bench, linker: Linker) -> dict[str, float]:
    answers = linker.link(inputs.labelled(bench, "gum-train")[0])
    spans, links, _ = np.mean(raw_text.qualities(bench, linker), axis=0)
    return {
        "accuracy on gum-train": 100
        * score(_gold(bench, "gum-train", "wikipedia"), labels(answers)).accuracy,
        "span F1 on raw/": spans,
        "link F1 on raw/": links,
        "typed F1": mean(typed.typed_f1s(bench, linker)),
    }


def three_seeds(bench: Bench) -> Iterator[Figure]:
    """The KB's own models, which are of seed 0, and two more fits of the detector and the default ranker.

    Nobody may read untuned/ or its errors: it shows what holds outside the sets that were tuned on.
    """
    runs = []
    for seed in range(SEEDS):
        with bench.scratch() as scratch:
            kb = inputs.kb_copy(bench, scratch / "kb")
            if seed:
                retrain(kb, names=[DEFAULT], seed=seed)
            linker = Linker(kb, ids="wikipedia")
            measured = {
                "dev accuracy": mean(accuracies(bench, linker)),
                "expected calibration error": 100 * miscalibration(bench, linker),
                "link F1 on untuned/": mean(x.link_f1 for x in raw_text.qualities(bench, linker, "untuned")),
            }
            runs.append(measured | _tuning_scores(bench, linker))
    for name in runs[0]:
        values, bounds = [run[name] for run in runs], BOUNDS.get(name, (None, None))
        yield Figure(name, mean(values), "%", *bounds, ", ".join(f"{x:.1f}" for x in values))


def with_gum_train(bench: Bench) -> Iterator[Figure]:
    kb, folder = inputs.kb(bench), bench.data / "bench" / "gum-train"
    sets = [labelled.LabelledSet(folder / "queries.xml", folder / "docs.sgml", folder / "gold.tab")]
    before = accuracies(bench, Linker(kb, ids="wikipedia"))
    with bench.scratch() as scratch:
        for name, dump in {"gum-train beside the dump": True, "gum-train in the dump's place": False}.items():
            started = time.process_time()
            (scratch / "model").write_bytes(labelled.train(kb, sets, dump=dump).model)
            yield Figure(f"{name} takes", time.process_time() - started, "CPU-seconds", at_most=60)
            after = accuracies(bench, Linker(kb, model=scratch / "model", ids="wikipedia"))
            detail = ", ".join(
                f"{title} {b:.1f} to {a:.1f}" for title, a, b in zip(DEV, after, before, strict=True)
            )
            yield Figure("and adds", mean(after) - mean(before), "points", detail=detail)
