"""What the `context` clusterer gains over `name`, and what it costs."""

import random
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from onomast import Linker
from onomast.clustering import NilInput, Vocabulary, describe, partition
from onomast.formats.gold import read_gold
from onomast.kb.base import KnowledgeBase
from onomast.records import Answer, Clusterer, Item
from onomast.scoring.queries import score
from onomast.versions import code_version
from ops.bench import inputs, unseen
from ops.bench.figures import Bench, Figure
from ops.bench.measure import measure, onomast

_GAINS = {"gum-dev": 3, "rss-500": 0, "reddit-posts": 0}
_CLUSTERERS: tuple[Clusterer, ...] = ("context", "name")


def kb_with_reference(bench: Bench) -> Path:
    def make(folder: Path) -> None:
        options = "--out", folder / "kb", "--reference-kb", bench.data / "bench" / "reference-kb.xml.gz"
        measure(onomast("kb", "build", *inputs.plain_dump(bench), *options))

    return bench.kb or bench.cached(f"kb-reference-{code_version()}", make) / "kb"


def with_reference_gold(bench: Bench, name: str) -> tuple[list[Item], dict[str, str]]:
    return inputs.labelled(bench, name)[0], read_gold(bench.data / "bench" / name / "gold-reference.tab")


def labels(answers: Sequence[Answer]) -> dict[str, str]:
    return {answer.query_id: answer.link or answer.nil_cluster or "NIL" for answer in answers}


def nil_gold(entities: Mapping[str, str]) -> dict[str, str]:
    numbers: dict[str, int] = {}
    return {id: f"NIL{numbers.setdefault(title, len(numbers))}" for id, title in entities.items()}


def nil_f1(gold: Mapping[str, str], system: Mapping[str, str]) -> float:
    return 100 * score(gold, system).nil.b3_plus_f1


def measuring_sets(bench: Bench) -> Iterator[Figure]:
    linkers = [Linker(kb_with_reference(bench), clusterer=each, ids="reference") for each in _CLUSTERERS]
    for title, gain in _GAINS.items():
        items, gold = with_reference_gold(bench, title)
        context, name = (nil_f1(gold, labels(linker.link(items))) for linker in linkers)
        detail = f"NIL B³+ F1 {context:.1f} against {name:.1f}"
        yield Figure(f"context over name, {title}", context - name, "points", at_least=gain, detail=detail)


def namesakes(bench: Bench) -> Iterator[Figure]:
    test, kb = unseen.tests(bench).namesakes, unseen.kb(bench)
    names = {query.name for item in test.items for query in item.queries or ()}
    yield Figure(
        "ambiguous names", len(names), "names", at_least=200,
        detail=f"{len(test.entities):,} queries of {len(set(test.entities.values()))} hidden entities",
    )  # fmt: skip
    runs = {each: Linker(kb, clusterer=each).link(test.items) for each in _CLUSTERERS}
    context, name = (labels(run) for run in runs.values())
    alone = {x.query_id: x.link or f"NIL{number}" for number, x in enumerate(runs["name"])}
    gold = nil_gold(test.entities)
    found = {answer.query_id: gold[answer.query_id] for answer in runs["name"] if answer.link is None}
    yield Figure(
        "answered NIL", 100 * len(found) / len(gold), "%", detail="the rest score 0 under every clusterer"
    )
    for scope, truth, target in [("all queries", gold, 8), ("those answered NIL", found, None)]:
        ours = nil_f1(truth, context)
        for rival, theirs in [("name", nil_f1(truth, name)), ("singletons", nil_f1(truth, alone))]:
            detail = f"B³+ F1 {ours:.1f} against {theirs:.1f}"
            yield Figure(f"context over {rival}, {scope}", ours - theirs, "points", target, detail=detail)


def one_name(bench: Bench) -> Iterator[Figure]:
    """Real contexts, each a different passage of the dump, all said to be about a person called Smith."""
    vocabulary = Vocabulary(KnowledgeBase(inputs.kb(bench)))
    texts = [article.text for article in unseen.wiki(bench).articles if len(article.text) > 10_000]
    generator, signatures, block = random.Random(0), [], ""
    for _ in range(bench.scaled(1_000)):
        cuts = [(text, generator.randrange(len(text) - 2_000)) for text in generator.choices(texts, k=100)]
        smith = NilInput("Smith", "Smith", 1_000, 1_005, type="PER")
        for [mention] in describe(
            "context", [(text[at : at + 2_000], [smith]) for text, at in cuts], vocabulary
        ):
            block = mention.block
            signatures.append(mention.signature)

    def seconds(count: int) -> float:
        started = time.process_time()
        partition(block, signatures[:count])
        return time.process_time() - started

    seconds(200)  # loads the compiled code
    count = len(signatures)
    tenth, whole = seconds(count // 10), seconds(count)
    detail = f"{count:,} mentions in {whole:.1f} CPU-seconds, {count // 10:,} in {tenth:.1f}"
    yield Figure("time for ten times the mentions", whole / tenth, at_most=15, detail=detail)
