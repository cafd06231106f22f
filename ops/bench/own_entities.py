"""How well the user's own entities, which have no links, compete with Wikipedia's."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

from onomast import Linker
from onomast.lists.changes import add_entities
from onomast.records import Document, Item, OwnEntity, Query
from onomast.scoring.queries import score
from ops.bench import inputs, unseen
from ops.bench.clustering import labels
from ops.bench.figures import Bench, Figure

_MEASURING_SETS = ("gum-dev", "rss-500", "reddit-posts")
_MERCURY = OwnEntity(
    "C1",
    "Mercury",
    description="Mercury is a logistics company. It delivers parcels and freight by lorry and van, "
    "and runs warehouses and depots for retailers and other business customers.",
    type="ORG",
)
_TEXTS = {
    "C1": (
        "Mercury said on Monday that it would open three warehouses and hire 400 van drivers, as retailers "
        "send more parcels. The company's freight business grew by a tenth last year.",
        "Parcels piled up at depots after lorry drivers at Mercury went on strike over pay.",
        "We moved our deliveries to Mercury because its freight rates were lower, and customers now get "
        "their parcels a day sooner.",
    ),
    "Mercury_(planet)": (
        "Mercury is the smallest planet and the closest to the Sun, which it orbits every 88 days. Like "
        "Venus it has no moon, and its surface is covered in craters.",
        "The spacecraft flew past Venus twice before it entered orbit around Mercury.",
        "Astronomers watched through telescopes as Mercury crossed the face of the Sun, a transit that is "
        "seen from Earth thirteen times in a century.",
    ),
}


def _dev_accuracy(bench: Bench, kb: Path, hidden: set[str]) -> float:
    """Without the hidden entities' own queries, whose gain would mask the harm to others."""
    linker, accuracies = Linker(kb), []
    for name in _MEASURING_SETS:
        items, gold = inputs.labelled(bench, name)
        kept = {id: link for id, link in gold.items() if link.replace("_", " ") not in hidden}
        accuracies.append(100 * score(kept, labels(linker.link(items))).accuracy)
    return mean(accuracies)


def mercury(bench: Bench) -> Iterator[Figure]:
    """A company of the user's against its famous namesakes, on texts written for this row."""
    with bench.scratch() as scratch:
        kb = shutil.copytree(inputs.kb(bench), scratch / "kb", copy_function=os.link)
        add_entities(kb, [_MERCURY])
        linker = Linker(kb, ids="wikipedia")
        for link, texts in _TEXTS.items():
            items = [Item(Document("d", text), (Query("q", "Mercury", "d"),)) for text in texts]
            found = [linker.link([item])[0].link or "NIL" for item in items]
            yield Figure(f"linked to {link}", found.count(link), "texts", len(texts), detail=", ".join(found))


def added_back(bench: Bench) -> Iterator[Figure]:
    chosen, without = unseen.tests(bench), unseen.kb(bench)
    with bench.scratch() as scratch:
        kb = shutil.copytree(without, scratch / "kb", copy_function=os.link)
        add_entities(kb, chosen.own_entities)
        answers = Linker(kb).link(chosen.own.items)
        right = sum(answer.link == unseen.own_id(chosen.own.entities[answer.query_id]) for answer in answers)
        detail = f"{right:,} of {len(answers):,} mentions of {len(chosen.own_entities)} entities"
        yield Figure("mentions linked to their entity", 100 * right / len(answers), "%", 75, detail=detail)
        before, after = (_dev_accuracy(bench, each, chosen.hidden) for each in (without, kb))
        detail = f"{before:.2f} before they are added, {after:.2f} after"
        yield Figure("fall in dev accuracy", before - after, "points", at_most=0.5, detail=detail)
