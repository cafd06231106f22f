"""Fitting every trained ranker to a KB's own held-out articles."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from onomast import wire
from onomast.kb.base import MODEL_SUFFIX
from onomast.kb.manifest import locked, read_manifest, revise
from onomast.linking.model import Model
from onomast.linking.rankers import DEFAULT, RANKERS
from onomast.linking.rankers.base import Ranker
from onomast.progress import Progress, silent, usable_cores
from onomast.training.dump import dump_sources
from onomast.training.examples import Source, batches_of

LEAST_ARTICLES, LEAST_QUERIES = 12, 200
"""With less, no ranker is trained."""
PAPER_ARTICLES = 600
"""The 500 and 100 of Nguyen et al. The forests of Barrena et al. get as many."""


def sources_for(ranker: Ranker, draws: list[Source]) -> list[Source]:
    if ranker.name == DEFAULT:
        return draws
    dump = draws[0]
    examples = [example for example in dump.examples if example.group < PAPER_ARTICLES]
    if not (ranker.reference_only and dump.kb.manifest.has_reference):
        return [replace(dump, examples=examples)]
    # One model serves both kinds of ids, so half of its articles are read under each.
    halves = ([example for example in examples if example.group % 2 == half] for half in (0, 1))
    return [replace(dump, examples=half, has_reference=bool(index)) for index, half in enumerate(halves)]


def described(sources: Sequence[Source]) -> str:
    articles = {example.group for source in sources for example in source.examples}
    return (
        f"{sum(source.queries for source in sources):,} mentions in {len(articles):,} of the dump's articles"
    )


def is_enough(dump: Source) -> bool:
    return (
        len({example.group for example in dump.examples}) >= LEAST_ARTICLES and dump.queries >= LEAST_QUERIES
    )


def fit_to_dump(ranker: Ranker, draws: list[Source], workers: int) -> Model:
    sources = sources_for(ranker, draws)
    batches = [batch for source in sources for batch in batches_of(source, ranker)]
    return ranker.fitted(batches, workers).model(ranker.name, described(sources))


def retrain(kb: Path, *, workers: int | None = None, progress: Progress | None = None) -> list[str]:
    """Returns the names of the rankers that now have a model."""
    read_manifest(kb)
    report = progress or silent
    rankers = [ranker for ranker in RANKERS.values() if ranker.forests]
    models: dict[str, bytes] = {}

    def write(folder: Path) -> None:
        for name, content in models.items():
            (folder / f"{name}{MODEL_SUFFIX}").write_bytes(content)

    with locked(kb):
        report("Training", 0, len(rankers))
        draws = dump_sources(kb)
        for ranker in rankers if is_enough(draws[0]) else ():
            models[ranker.name] = wire.encode(fit_to_dump(ranker, draws, workers or usable_cores()))
            report("Training", len(models), len(rankers))
        revise(kb, "models", write)
    return list(models)
