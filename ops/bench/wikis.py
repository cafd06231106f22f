"""Small wikis in other languages: `forest` beside `dict`, and the names that are found in raw text."""

from collections.abc import Iterator
from pathlib import Path
from statistics import mean

from msgspec.structs import replace

from onomast import Linker
from onomast.formats.corpus import Corpus
from onomast.formats.gold import read_gold
from onomast.kb.build import build_kb
from onomast.scoring.queries import score
from onomast.training.retrain import retrain
from ops.bench.figures import Bench, Figure
from ops.bench.inputs import labels


def _measure(folder: Path, kb: Path) -> tuple[float, float, float]:
    """The accuracy of `forest` and of `dict`, and the share of the linked spans that are found."""
    with Corpus.read(None, folder / "docs.jsonl") as corpus:
        items = list(corpus.items())
    gold, linker = read_gold(folder / "gold.tab"), Linker(kb)
    forest, plain = (score(gold, labels(each.link(items))).accuracy for each in (linker, Linker(kb, "dict")))
    found = {(a.doc_id, a.start, a.end) for a in linker.link([replace(item, queries=None) for item in items])}
    spans = [(query.doc_id, query.start, query.end) for item in items for query in item.queries or ()]
    return 100 * forest, 100 * plain, 100 * mean(span in found for span in spans)


def other_languages(bench: Bench) -> Iterator[Figure]:
    leads = []
    for folder in sorted((bench.data / "wikis").iterdir()):
        with bench.scratch() as scratch:
            build_kb([folder / "dump.xml.bz2"], scratch / "kb", train=retrain)
            forest, plain, found = _measure(folder, scratch / "kb")
        leads.append(forest - plain)
        detail = f"{forest:.1f} against {plain:.1f}"
        yield Figure(f"{folder.name}: forest over dict", leads[-1], "points", at_least=-1, detail=detail)
        yield Figure(f"{folder.name}: linked spans that are found", found, "%", at_least=75)
    yield Figure("forest over dict, in the mean", mean(leads), "points", at_least=0.3)
