"""Entities that are hidden from the KB and come back as the user's own."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

from onomast import Linker
from onomast.kb.own import add_entities
from onomast.scoring import score
from ops.bench import inputs, unseen
from ops.bench.clustering import labels
from ops.bench.figures import Bench, Figure

_MEASURING_SETS = ("gum-dev", "rss-500", "reddit-posts")


def _dev_accuracy(bench: Bench, kb: Path, hidden: set[str]) -> float:
    """Without the hidden entities' own queries, whose gain would mask the harm to others."""
    linker, accuracies = Linker(kb), []
    for name in _MEASURING_SETS:
        items, gold = inputs.labelled(bench, name)
        kept = {id: link for id, link in gold.items() if link.replace("_", " ") not in hidden}
        accuracies.append(100 * score(kept, labels(linker.link(items))).accuracy)
    return mean(accuracies)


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
