"""Training examples from a KB's held-out articles, as Milne and Witten took theirs from Wikipedia's links."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress
from pathlib import Path

import numpy as np

from onomast.arrays import Array, Mask, pick
from onomast.kb.base import KnowledgeBase
from onomast.kb.held_out import HeldOutKb
from onomast.linking.candidates.generation import NIL
from onomast.linking.candidates.variants import known
from onomast.linking.mentions.detection import Detector
from onomast.linking.mentions.learned.detector import LearnedDetector
from onomast.linking.mentions.types import Typer
from onomast.linking.topics import Topics
from onomast.training.articles import Mention, mentions_of
from onomast.training.detector import fit_detector
from onomast.training.examples import Example, Source
from onomast.training.rewriting import examples_of
from onomast.training.topics import fit_terms, topics_of
from onomast.training.types import fit_typers

DRAWS = 2
"""Each article is rewritten so many times, with other entities hidden, so that no one draw shapes a model."""
_HIDDEN_LINKS = (0, 1, 3, 10, 30, 100)
_HIDDEN_SHARES = (0.55, 0.3, 0.15, 0.06, 0.02, 0.0)
"""Unknown entities are obscure ones, so the fewer links an entity has, the likelier it is to be hidden."""
_HIDING = (1.0, 0.3)
"""By draw: a factor on those shares, since some corpora name far more unknown entities than others."""
_OWN_SHARE, _OWN_RIVAL_SHARE = 0.06, 0.03
"""Of the entities that the articles mean, and of the rest. Else an own entity would always be right."""


def _disguise(kb: HeldOutKb, meant: list[int], hiding: float, seed: int) -> Mask:
    """Hide some of the entities that the articles mention, and strip others to a name and a description."""
    entities = np.unique(np.array([entity for entity in meant if entity >= 0], np.int64))
    random = np.random.default_rng(seed)
    chances, hidden = random.random((2, len(entities))), np.zeros(kb.pages, bool)
    stripped = (random.random(kb.pages) < _OWN_RIVAL_SHARE) & kb.has_lead(np.arange(kb.pages))
    hidden[entities] = chances[0] < hiding * np.interp(kb.links(entities), _HIDDEN_LINKS, _HIDDEN_SHARES)
    stripped[entities] = (chances[1] < _OWN_SHARE) & kb.has_lead(entities) & ~hidden[entities]
    kb.disguise(hidden, stripped)
    return hidden


def _namesakes(kb: KnowledgeBase, mentions: Sequence[Sequence[Mention]]) -> list[str]:
    """Names for people whom Wikipedia lacks: chance pairs of a given name and a surname, that someone has."""
    people = sorted({m.name for some in mentions for m in some if m.person and m.name.count(" ") == 1})
    if not people:
        return []
    parts = [name.split(" ") for name in people]
    pairs = np.random.default_rng(0).integers(len(people), size=(20 * len(people), 2)).tolist()
    names = [
        f"{parts[a][0]} {parts[b][1]}"
        for a, b in pairs
        if parts[a][0] != parts[b][0] and parts[a][1] != parts[b][1]
    ]
    return list(compress(names, known(kb, kb.name_keys(names))))


class Dump:
    """A KB's held-out articles, and the models that are learnt from them before any ranker."""

    def __init__(self, path: Path, workers: int, seed: int = 0) -> None:
        self._path, self._workers, self._seed = path, workers, seed
        self._kb, self._articles = KnowledgeBase(path, own=False), HeldOutKb(path).articles()

    @cached_property
    def _mentions(self) -> list[list[Mention]]:
        return list(mentions_of(self._kb, self._articles))

    @cached_property
    def detector(self) -> LearnedDetector | None:
        return fit_detector(self._kb, HeldOutKb(self._path), self._articles, self._workers, self._seed)

    @cached_property
    def typers(self) -> Sequence[Typer | None]:
        return fit_typers(self._kb, self._articles, self._mentions) or (None, None, None)

    @cached_property
    def _term_topics(self) -> Array | None:
        return fit_terms(HeldOutKb(self._path))

    def topics(self, kb: KnowledgeBase | None = None) -> Topics | None:
        """Of the entities as that view of the KB has them. By default, the whole."""
        return None if self._term_topics is None else topics_of(kb or self._kb, self._term_topics)

    def sources(self, detector: Detector) -> list[list[Source]]:
        """For each draw, the even articles and the odd ones."""
        namesakes, draws = _namesakes(HeldOutKb(self._path), self._mentions), []
        topics = self.topics(HeldOutKb(self._path))
        for draw in range(DRAWS):
            kb, seed, examples = HeldOutKb(self._path), draw + DRAWS * self._seed, list[Example]()
            for group, article in enumerate(self._articles):
                made = examples_of(article.text, self._mentions[group], namesakes, group, seed, kb.language)
                examples += [example for example in made if example.gold]
            meant = [entity for example in examples for entity in example.gold]
            hidden = _disguise(kb, meant, _HIDING[draw], seed)
            golds = (np.array(example.gold, np.int64) for example in examples)
            seen = [np.where(pick(hidden, gold, True), NIL, gold).tolist() for gold in golds]
            examples = [replace(each, gold=gold) for each, gold in zip(examples, seen, strict=True)]
            halves = ([example for example in examples if example.group % 2 == half] for half in (0, 1))
            draws.append(
                [
                    Source(kb, some, detector, self.typers[1 + half], topics)
                    for half, some in enumerate(halves)
                ]
            )
        return draws
