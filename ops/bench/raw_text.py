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

SETS = ("news-fair", "wiki-fair")
PEERS = {"ReFinED": "refined", "REL": "rel", "DBpedia Spotlight": "spotlight"}


def _linked(linker: Linker, docs: Path) -> list[Answer]:
    with Corpus.read(None, docs) as corpus:
        return linker.link(corpus.items())


def qualities(bench: Bench, linker: Linker) -> list[Quality]:
    """On each of SETS."""
    results = []
    for folder in (bench.data / "raw" / name for name in SETS):
        answers = _linked(linker, folder / "docs.jsonl")
        results.append(
            quality(folder, (Found(a.doc_id, a.start, a.end, a.title, None, a.type) for a in answers))
        )
    return results


def _figure(name: str, values: tuple[float, ...], at_least: float | None = None) -> Figure:
    detail = ", ".join(f"{title} {value:.1f}" for title, value in zip(SETS, values, strict=True))
    return Figure(name, mean(values), "%", at_least=at_least, detail=detail)


def against_peers(bench: Bench) -> Iterator[Figure]:
    spans, links, types = zip(*qualities(bench, Linker(inputs.kb(bench), ids="wikipedia")), strict=True)
    yield _figure("Onomast: span F1", spans, 87)
    yield _figure("Onomast: link F1", links, 83.3)
    yield _figure("Onomast: type accuracy", types, 82)
    for peer, file in PEERS.items():
        folders = (bench.data / "raw" / name for name in SETS)
        results = [quality(each, convert(rows_of(each / f"{file}.jsonl"), list[Found])) for each in folders]
        spans, links, _ = zip(*results, strict=True)
        yield _figure(f"{peer}: span F1", spans)
        yield _figure(f"{peer}: link F1", links)


def two_answers(bench: Bench) -> Iterator[Figure]:
    answers = _linked(Linker(inputs.kb(bench), ids="wikipedia"), bench.data / "corpora" / "bbc.tar.gz")
    given = defaultdict(set)
    for answer in answers:
        given[answer.doc_id, answer.name].add(answer.link or answer.nil_cluster)
    split, articles = {id for (id, _), some in given.items() if len(some) > 1}, {id for id, _ in given}
    detail = f"{len(split):,} of {len(articles):,}"
    yield Figure(
        "articles that give a name two answers", 100 * len(split) / len(articles), "%", None, 8, detail
    )
