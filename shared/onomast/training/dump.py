"""Training examples from a KB's held-out articles, as Milne and Witten took theirs from Wikipedia's links."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from random import Random

import numpy as np

from onomast.arrays import Mask, pick
from onomast.kb.base import KnowledgeBase
from onomast.kb.held_out import HeldOutKb
from onomast.kb.layout import FURTHER_ARTICLES
from onomast.linking.candidates.generation import NIL
from onomast.linking.mentions.detection import Detector
from onomast.linking.mentions.learned.detector import LearnedDetector
from onomast.linking.mentions.learned.titles import TitleWords
from onomast.linking.mentions.types import Typer
from onomast.training.articles import Mention, mentions_of
from onomast.training.concepts import concept_words, concepts_of
from onomast.training.detector import fit_detector
from onomast.training.examples import Example, Source
from onomast.training.names import Span, labelled
from onomast.training.namesakes import Namesakes
from onomast.training.phrases import Phrases
from onomast.training.rewriting import examples_of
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


class Dump:
    """A KB's held-out articles, and the models that are learnt from them before any ranker."""

    def __init__(
        self, path: Path, seed: int = 0, *, most: int | None = None, typer: Typer | None = None
    ) -> None:
        """A few articles, and a `typer` that has seen them, serve where only the examples' features count."""
        self._typer = typer
        self._path, self._seed = path, seed
        self._kb, self._articles = KnowledgeBase(path, own=False), HeldOutKb(path).articles()[:most]

    @cached_property
    def _concepts(self) -> Mask:
        return concepts_of(HeldOutKb(self._path))

    @cached_property
    def _titles(self) -> TitleWords:
        return TitleWords.of(self._kb).with_trait(*concept_words(HeldOutKb(self._path), self._concepts))

    @cached_property
    def _spans(self) -> list[list[Span]]:
        return list(labelled(self._kb, self._titles, self._articles))

    @cached_property
    def _mentions(self) -> list[list[Mention]]:
        return [
            mentions_of(self._kb, self.typers[0], *each)
            for each in zip(self._articles, self._spans, strict=True)
        ]

    @cached_property
    def detector(self) -> LearnedDetector | None:
        return fit_detector(HeldOutKb(self._path), self._titles, self._articles, self._spans, self._seed)

    @cached_property
    def typers(self) -> Sequence[Typer | None]:
        if self._typer:
            return [self._typer] * 3
        held_out = HeldOutKb(self._path)
        further = held_out.articles(FURTHER_ARTICLES)
        ours = zip(self._articles, self._spans, strict=True)
        others = zip(further, labelled(self._kb, self._titles, further), strict=True)
        typers = fit_typers(self._kb, held_out, list(ours), others, self._concepts)
        return typers or (None, None, None)

    def _examples(self, namesakes: Namesakes, seed: int) -> Iterator[Example]:
        language = self._kb.language
        for group, (article, mentions) in enumerate(zip(self._articles, self._mentions, strict=True)):
            random = Random(group + seed * 100_000)
            yield from examples_of(article.text, mentions, namesakes, group, language, random)
            if self.typers[0]:
                yield from Phrases(article.text, mentions, namesakes, language, random).examples(group)

    def sources(self, detector: Detector) -> list[list[Source]]:
        """For each draw, the even articles and the odd ones."""
        namesakes, draws = (
            Namesakes.among(HeldOutKb(self._path), self.typers[0], list(chain(*self._mentions))),
            [],
        )
        if not self.typers[0]:
            # Only a type could tell such a person from the thing.
            namesakes = replace(namesakes, of_things=())
        for draw in range(DRAWS):
            kb, seed = HeldOutKb(self._path), draw + DRAWS * self._seed
            examples = [example for example in self._examples(namesakes, seed) if example.gold]
            hidden = _disguise(kb, [entity for each in examples for entity in each.gold], _HIDING[draw], seed)
            golds = (np.array(example.gold, np.int64) for example in examples)
            seen = [np.where(pick(hidden, gold, True), NIL, gold).tolist() for gold in golds]
            examples = [replace(each, gold=gold) for each, gold in zip(examples, seen, strict=True)]
            halves = ([example for example in examples if example.group % 2 == half] for half in (0, 1))
            draws.append(
                [Source(kb, some, detector, self.typers[1 + half]) for half, some in enumerate(halves)]
            )
        return draws
