"""Fitting the detector, the typer and every trained ranker to a KB's own held-out articles."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from onomast import wire
from onomast.kb.base import MODEL_SUFFIX
from onomast.kb.manifest import locked, read_manifest, revise
from onomast.linking.choosing import DETECTOR, TYPER
from onomast.linking.mentions.rules import recognise
from onomast.linking.model import Model
from onomast.linking.rankers import DEFAULT, RANKERS
from onomast.linking.rankers.base import Ranker
from onomast.progress import Progress, silent, usable_cores
from onomast.training.dump import Dump
from onomast.training.examples import Source, batches_of

LEAST_ARTICLES, LEAST_QUERIES = 12, 200
"""With less, no ranker is trained."""
PAPER_ARTICLES = 600
"""The 500 and 100 of Nguyen et al. The forests of Barrena et al. get as many."""


def sources_for(ranker: Ranker, draws: list[list[Source]]) -> list[Source]:
    if ranker.name == DEFAULT:
        return [source for draw in draws for source in draw]
    # One model serves both kinds of ids, so half of its articles are read under each.
    # The weighted examples are for features that the papers' rankers lack.
    return [
        replace(
            source,
            examples=[
                example
                for example in source.examples
                if example.group < PAPER_ARTICLES and example.weight == 1
            ],
            has_reference=bool(half) and ranker.reference_only and source.kb.manifest.has_reference,
        )
        for half, source in enumerate(draws[0])
    ]


def described(sources: Sequence[Source]) -> str:
    articles = {example.group for source in sources for example in source.examples}
    return (
        f"{sum(source.queries for source in sources):,} mentions in {len(articles):,} of the dump's articles"
    )


def is_enough(sources: Sequence[Source]) -> bool:
    articles = {example.group for source in sources for example in source.examples}
    return len(articles) >= LEAST_ARTICLES and sum(source.queries for source in sources) >= LEAST_QUERIES


def fit_to_dump(ranker: Ranker, draws: list[list[Source]], workers: int, seed: int = 0) -> Model:
    sources = sources_for(ranker, draws)
    batches = [batch for source in sources for batch in batches_of(source, ranker)]
    return ranker.fitted(batches, workers, seed).model(ranker.name, described(sources))


def retrain(
    kb: Path,
    *,
    workers: int | None = None,
    progress: Progress | None = None,
    names: Collection[str] = RANKERS,
    seed: int = 0,
) -> list[str]:
    """Returns the names of the rankers that now have a model."""
    read_manifest(kb)
    report, workers = progress or silent, workers or usable_cores()
    rankers = [ranker for ranker in RANKERS.values() if ranker.forests and ranker.name in names]
    models: dict[str, object] = {}

    def write(folder: Path) -> None:
        for name, model in models.items():
            if model is not None:
                (folder / f"{name}{MODEL_SUFFIX}").write_bytes(wire.encode(model))

    with locked(kb):
        steps = len(rankers) + 2
        report("Training", 0, steps)
        dump = Dump(kb, seed)
        models[DETECTOR], models[TYPER] = dump.detector, dump.typers[0]
        report("Training", len(models), steps)
        draws = dump.sources(dump.detector or recognise)
        for ranker in rankers if is_enough(draws[0]) else ():
            models[ranker.name] = fit_to_dump(ranker, draws, workers, seed)
            report("Training", len(models), steps)
        revise(kb, "models", write)
    return [name for name in models if name in RANKERS]
