"""Finding names and linking them, beside other linkers' stored answers for the same texts."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

from msgspec import convert

from onomast import Linker
from onomast.formats.corpus import Corpus
from onomast.records import Answer
from ops.bench import inputs
from ops.bench.figures import Bench, Figure
from ops.bench.spans import Found, Quality, quality, rows_of

SETS = {"raw": ("news-fair", "wiki-fair"), "untuned": ("kore50", "oke", "reuters-128")}
"""The errors on raw/ were read while tuning. untuned/ is for measuring only."""
PEERS = {"ReFinED": "refined", "REL": "rel", "DBpedia Spotlight": "spotlight"}


def _linked(linker: Linker, docs: Path) -> list[Answer]:
    with Corpus.read(None, docs) as corpus:
        return linker.link(corpus.items())


def qualities(bench: Bench, linker: Linker, kind: str = "raw") -> list[Quality]:
    """On each set of that kind."""
    results = []
    for folder in (bench.data / kind / name for name in SETS[kind]):
        answers = _linked(linker, folder / "docs.jsonl")
        results.append(
            quality(folder, (Found(a.doc_id, a.start, a.end, a.title, None, a.type) for a in answers))
        )
    return results


def against_peers(bench: Bench) -> Iterator[Figure]:
    for kind, names in SETS.items():
        folders = [bench.data / kind / name for name in names]
        linkers = {"Onomast": qualities(bench, Linker(inputs.kb(bench), ids="wikipedia"), kind)}
        for peer, file in PEERS.items():
            if (folders[0] / f"{file}.jsonl").exists():
                linkers[peer] = [
                    quality(x, convert(rows_of(x / f"{file}.jsonl"), list[Found])) for x in folders
                ]
        for linker, results in linkers.items():
            measures = zip(("span F1", "link F1", "type accuracy"), zip(*results, strict=True), strict=True)
            for measure, values in measures:
                if any(values):
                    detail = ", ".join(
                        f"{name} {value:.1f}" for name, value in zip(names, values, strict=True)
                    )
                    yield Figure(f"{linker} on {kind}/: {measure}", mean(values), "%", detail=detail)


def two_answers(bench: Bench) -> Iterator[Figure]:
    answers = _linked(Linker(inputs.kb(bench), ids="wikipedia"), bench.data / "corpora" / "bbc.tar.gz")
    given = defaultdict(set)
    for answer in answers:
        given[answer.doc_id, answer.name].add(answer.link or answer.nil_cluster)
    split, articles = {id for (id, _), some in given.items() if len(some) > 1}, {id for id, _ in given}
    detail = f"{len(split):,} of {len(articles):,}"
    yield Figure(
        "articles that give a name two answers", 100 * len(split) / len(articles), "%", None, 1.5, detail
    )
