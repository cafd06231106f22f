"""What the `context` clusterer gains over `name`, and what it costs."""

import random
from collections.abc import Iterator, Mapping

from onomast import Linker
from onomast.clustering import NilInput, Vocabulary, describe, partition
from onomast.kb.base import KnowledgeBase
from onomast.records import Clusterer
from onomast.scoring.queries import score
from ops.bench import articles, inputs
from ops.bench.figures import GROWTH, Bench, Figure
from ops.bench.measure import cpu_time

_GAINS = {"gum-dev": 3, "rss-500": 0, "reddit-posts": 0}
_CLUSTERERS: tuple[Clusterer, ...] = ("context", "name")


def nil_gold(entities: Mapping[str, str]) -> dict[str, str]:
    numbers: dict[str, int] = {}
    return {id: f"NIL{numbers.setdefault(title, len(numbers))}" for id, title in entities.items()}


def nil_f1(gold: Mapping[str, str], system: Mapping[str, str]) -> float:
    return 100 * score(gold, system).nil.b3_plus_f1


def measuring_sets(bench: Bench) -> Iterator[Figure]:
    kb = inputs.kb(bench, with_reference=True)
    linkers = [Linker(kb, clusterer=each, ids="reference") for each in _CLUSTERERS]
    for title, gain in _GAINS.items():
        items, gold = inputs.labelled(bench, title, "gold-reference.tab")
        context, name = (nil_f1(gold, inputs.labels(linker.link(items))) for linker in linkers)
        detail = f"NIL B³+ F1 {context:.1f} against {name:.1f}"
        yield Figure(f"context over name, {title}", context - name, "points", at_least=gain, detail=detail)


def one_name(bench: Bench) -> Iterator[Figure]:
    """Real contexts, each a different passage of the dump, all said to be about a person called Smith."""
    vocabulary = Vocabulary(KnowledgeBase(inputs.kb(bench)))
    texts = [article.text for article in articles.read(bench) if len(article.text) > 10_000]
    generator, signatures, block = random.Random(0), [], ""
    for _ in range(bench.scaled(1_000)):
        cuts = [(text, generator.randrange(len(text) - 2_000)) for text in generator.choices(texts, k=100)]
        smith = NilInput("Smith", "Smith", 1_000, 1_005, type="PER")
        for [mention] in describe(
            "context", [(text[at : at + 2_000], [smith]) for text, at in cuts], vocabulary
        ):
            block = mention.block
            signatures.append(mention.signature)

    partition(block, signatures[:200])  # Loads the compiled code.
    count = len(signatures)
    tenth, whole = (cpu_time(partition, block, signatures[:some]) for some in (count // 10, count))
    detail = f"{count:,} mentions in {whole:.1f} CPU-seconds, {count // 10:,} in {tenth:.1f}"
    yield Figure("time for ten times the mentions", whole / tenth, at_most=GROWTH, detail=detail)
