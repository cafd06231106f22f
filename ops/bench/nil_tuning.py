"""Fits the demands of NIL clustering: python -m ops.bench.nil_tuning DATA WORK KB

A coordinate search for the best mean NIL B³+ F1 over gum-train, linked for real, and three sets of links
from the half of the dump that no test uses. KB is the whole dump's, with the reference KB.
"""

import sys
import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from statistics import mean

from msgspec.structs import replace

from onomast import Linker
from onomast.kb.base import KnowledgeBase
from onomast.kb.types import PERSON
from onomast.linking.answers import word_rarity
from onomast.linking.nil import NilInput, cluster_block, describe
from onomast.linking.nil.demands import TUNED, Demands
from onomast.linking.nil.names import block_of
from onomast.records import NilMention
from ops.bench import unseen
from ops.bench.clustering import nil_f1, nil_gold, with_reference_gold
from ops.bench.figures import Bench

_STEPS = (1.4, 1.15)
_ONE_BLOCK_IN, _ORDINARY_ARTICLES = 16, 20
_LINE_CHARACTERS = 200


@dataclass
class Trial:
    gold: dict[str, str]
    mentions: dict[str, NilMention]
    links: dict[str, str]

    def f1(self, demands: Demands) -> float:
        blocks: dict[str, list[str]] = defaultdict(list)
        for id, mention in self.mentions.items():
            blocks[mention.block].append(id)
        labels = dict(self.links)
        for block, ids in blocks.items():
            for cluster in cluster_block(block, [self.mentions[id].signature for id in ids], (), demands):
                labels |= dict.fromkeys((ids[member] for member in cluster.members), f"NIL{len(labels)}")
        return nil_f1(self.gold, labels)


def _ordinary(articles: Sequence[unseen.Article]) -> unseen.Labelled:
    """Whole blocks, drawn by a hash, so that namesakes and variants are as frequent as in the dump."""
    uses = (mention for found in unseen.first_links(articles).values() for mention in found[:_ORDINARY_ARTICLES])
    return unseen.labelled(x for x in uses if zlib.crc32(block_of(x[1].name).encode()) % _ONE_BLOCK_IN == 0)


def _all_nil(kb: KnowledgeBase, labelled: unseen.Labelled, *, one_line: bool = False) -> Trial:
    is_person = dict(
        zip(labelled.entities, kb.types(kb.find_titles([*labelled.entities.values()])) == PERSON, strict=True)
    )
    mentions = {}
    for item, query in ((item, query) for item in labelled.items for query in item.queries or ()):
        text, start = item.document.text, query.start or 0
        if one_line:
            first = max(start - _LINE_CHARACTERS // 2, 0)
            text, start = text[first : first + _LINE_CHARACTERS], start - first
        found = NilInput(
            query.name, query.name, start, start + len(query.name), is_person=bool(is_person[query.id])
        )
        [[mentions[query.id]]] = describe("context", [(text, [found])], partial(word_rarity, kb))
    return Trial(nil_gold(labelled.entities), mentions, {})


def trials(bench: Bench, kb_path: Path) -> dict[str, Trial]:
    items, gold = with_reference_gold(bench, "gum-train")
    answers = Linker(kb_path, ids="reference").link(items)
    mentions = {answer.query_id: answer.nil for answer in answers if answer.nil}
    kb, articles = KnowledgeBase(kb_path), unseen.wiki(bench).half(test=False)
    ordinary = _ordinary(articles)
    return {
        "gum-train": Trial(gold, mentions, {x.query_id: x.link or "NIL" for x in answers if not x.nil}),
        "namesakes": _all_nil(kb, unseen.namesakes(articles)),
        "ordinary": _all_nil(kb, ordinary),
        "one-line": _all_nil(kb, ordinary, one_line=True),
    }


def tune(sets: dict[str, Trial]) -> Demands:
    @cache
    def merit(demands: Demands) -> float:
        scores = {name: trial.f1(demands) for name, trial in sets.items()}
        print(demands, *(f"{name} {value:.2f}" for name, value in scores.items()), flush=True)
        return mean(scores.values())

    best = TUNED
    for step in _STEPS:
        for field in Demands.__struct_fields__:
            for factor in (step, 1 / step):
                while (
                    merit(tried := replace(best, **{field: float(f"{getattr(best, field) * factor:.3g}")}))
                    > merit(best) + 0.01
                ):
                    best = tried
    return best


if __name__ == "__main__":
    data, work, kb_path = map(Path, sys.argv[1:])
    print("Best:", tune(trials(Bench(data, work), kb_path)))
