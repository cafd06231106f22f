"""Fits the thresholds of NIL clustering: python -m ops.bench.nil_tuning DATA WORK KB

A coordinate search for the best mean NIL B³+ F1 over gum-train and five sets of links from the half of the
dump that no test uses, with their entities hidden. KB is the whole dump's, with the reference KB.
The defaults split a little more readily than its best, which merges two clear topics that share a few words.
"""

import sys
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import compress
from pathlib import Path
from statistics import mean

import numpy as np
from msgspec.structs import replace

from onomast.arrays import Array
from onomast.clustering import partition
from onomast.clustering.mentions import BY_CONTEXT
from onomast.clustering.names import analyse
from onomast.clustering.profiles import decode, encode
from onomast.clustering.thresholds import TUNED, Thresholds
from onomast.kb.base import KnowledgeBase, Senses
from onomast.kb.types import PERSON
from onomast.linker import in_batches
from onomast.linking.pipeline import Pipeline
from onomast.records import Ids, Item, NilMention, Settings
from ops.bench import inputs
from ops.bench.articles import Article, Labelled, Link, Use, ambiguous, first_links, half, labelled
from ops.bench.clustering import nil_f1, nil_gold
from ops.bench.figures import Bench, Figure

_STEPS = (1.4, 1.15)
_ONE_BLOCK_IN, _OBSCURE_ARTICLES = 24, 20
_LINE_CHARACTERS = 200
_PEOPLE_PER_SURNAME = 5


@dataclass
class Trial:
    gold: dict[str, str]
    mentions: dict[str, NilMention]
    links: dict[str, str]
    names: dict[str, str]

    def f1_by_name(self) -> float:
        return nil_f1(self.gold, self.links | nil_gold(self.names))

    def f1(self, thresholds: Thresholds) -> float:
        blocks: dict[str, list[str]] = defaultdict(list)
        for id, mention in self.mentions.items():
            blocks[mention.block].append(id)
        labels = dict(self.links)
        for block, ids in blocks.items():
            for cluster in partition(block, [self.mentions[id].signature for id in ids], thresholds):
                labels |= dict.fromkeys((ids[member] for member in cluster), f"NIL{len(labels)}")
        return nil_f1(self.gold, labels)


class _KbWithout(KnowledgeBase):
    """No name leads to a hidden entity."""

    def __init__(self, path: Path, hidden: list[str]) -> None:
        super().__init__(path)
        self._hidden = np.zeros(self.size, bool)
        self._hidden[self.find_titles(hidden)] = True

    def senses(self, keys: Array, limit: int) -> Senses:
        found = super().senses(keys, limit)
        entries, owners = found.rows.data, found.rows.owners
        gone = self._hidden[entries["entity"]]
        count = found.count - np.bincount(owners[gone], minlength=len(keys))
        links = found.links - np.bincount(owners, entries["links"] * gone, len(keys)).astype(np.int32)
        return Senses(found.rows.where(~gone), count, links, found.occurrences)


def _ordinary(articles: Sequence[Article]) -> list[Use]:
    """Entities obscure enough to be unknown, in whole blocks, so that each keeps its namesakes."""
    obscure = (found for found in first_links(articles).values() if len(found) <= _OBSCURE_ARTICLES)
    uses = (use for found in obscure for use in found)
    return [use for use in uses if zlib.crc32(analyse(use[1].name, "en").block.encode()) % _ONE_BLOCK_IN == 0]


def _one_line(article: Article, link: Link) -> Use:
    first = max(link.start - _LINE_CHARACTERS // 2, 0)
    line = article.text[first : first + _LINE_CHARACTERS]
    return Article(f"{article.title}:{first}", line, []), replace(link, start=link.start - first)


def _surname_only(article: Article, link: Link) -> Use:
    surname = link.name.split()[-1]
    before, after = (
        x.replace(link.name, surname) for x in (article.text[: link.start], article.text[link.start :])
    )
    shortened = Article(f"{article.title}:{link.name}", before + after, [])
    return shortened, replace(link, name=surname, start=len(before))


def _surnames(kb: KnowledgeBase, uses: Sequence[Use]) -> list[Use]:
    """People, of whom every second article gives the surname alone."""
    is_person = kb.types(kb.find_titles([link.entity for _, link in uses])) == PERSON
    return [_surname_only(*use) if n % 2 else use for n, use in enumerate(compress(uses, is_person))]


def _linked(kb: KnowledgeBase, items: Sequence[Item], gold: dict[str, str], ids: Ids) -> Trial:
    pipeline = Pipeline(kb, Settings(ids=ids))
    answers = [answer for batch in in_batches(items) for answer in pipeline.link(batch)]
    links = {answer.query_id: answer.link or "NIL" for answer in answers if not answer.nil}
    names = {answer.query_id: answer.name for answer in answers if answer.nil}
    return Trial(gold, {answer.query_id: answer.nil for answer in answers if answer.nil}, links, names)


def _hidden(kb: Path, links: Labelled) -> Trial:
    """Only the queries that are answered NIL, so that the ranker's false links do not weigh the sets."""
    without = _KbWithout(kb, [*links.entities.values()])
    trial = _linked(without, links.items, nil_gold(links.entities), "wikipedia")
    return Trial({id: trial.gold[id] for id in trial.mentions}, trial.mentions, {}, trial.names)


def _under_shared_surnames(people: Trial) -> Trial:
    """Few of the dump's unknown people share a name, so some at a time are given one."""
    numbers: dict[str, int] = {}
    mentions = {}
    for id, mention in people.mentions.items():
        family = numbers.setdefault(people.gold[id], len(numbers)) // _PEOPLE_PER_SURNAME
        profile = replace(decode(mention.signature), name=analyse("Smith", "en").name, personal=1.0)
        mentions[id] = NilMention(f"{BY_CONTEXT}{family}", encode(profile))
    return Trial(people.gold, mentions, {}, {id: each.block for id, each in mentions.items()})


def namesakes(bench: Bench) -> Iterator[Figure]:
    """The row. It takes the half that was not tuned on, and scores the queries that are answered NIL."""
    trial = _hidden(inputs.kb(bench), ambiguous(half(bench, test=True)))
    context, name = trial.f1(TUNED), trial.f1_by_name()
    detail = f"{context:.1f} against {name:.1f}; {len(trial.gold):,} queries of {len({*trial.gold.values()})}"
    yield Figure("context over name", context - name, "points", at_least=6, detail=detail)


def trials(bench: Bench, kb: Path) -> dict[str, Trial]:
    articles = half(bench, test=False)
    ordinary = _ordinary(articles)
    surnames = _hidden(kb, labelled(_surnames(KnowledgeBase(kb), ordinary)))
    return {
        "gum-train": _linked(
            KnowledgeBase(kb), *inputs.labelled(bench, "gum-train", "gold-reference.tab"), "reference"
        ),
        "namesakes": _hidden(kb, ambiguous(articles)),
        "ordinary": _hidden(kb, labelled(ordinary)),
        "surnames": surnames,
        "shared-surnames": _under_shared_surnames(surnames),
        "one-line": _hidden(kb, labelled(_one_line(*use) for use in ordinary)),
    }


def tune(sets: dict[str, Trial]) -> Thresholds:
    @cache
    def merit(thresholds: Thresholds) -> float:
        scores = {name: trial.f1(thresholds) for name, trial in sets.items()}
        print(thresholds, *(f"{name} {value:.2f}" for name, value in scores.items()), flush=True)
        return mean(scores.values())

    best = TUNED
    for step in _STEPS:
        for field in Thresholds._fields:
            for factor in (step, 1 / step):
                while (
                    merit(tried := best._replace(**{field: float(f"{getattr(best, field) * factor:.3g}")}))
                    > merit(best) + 0.01
                ):
                    best = tried
    return best


if __name__ == "__main__":
    data, work, kb_path = map(Path, sys.argv[1:])
    sets = trials(Bench(data, work), kb_path)
    print(best := tune(sets), "is the best")
    for name, trial in sets.items():
        print(f"{name} ({len(trial.gold):,}): context {trial.f1(best):.1f}, name {trial.f1_by_name():.1f}")
