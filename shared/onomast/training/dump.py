"""Training examples from a KB's held-out articles, as Milne and Witten took theirs from Wikipedia's links."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np

from onomast.arrays import Mask, pick
from onomast.kb.base import KnowledgeBase
from onomast.kb.held_out import HeldOutKb
from onomast.languages.folding import name_keys
from onomast.linking.candidates.generation import NIL
from onomast.linking.candidates.variants import known
from onomast.training.articles import Mention, mentions_of
from onomast.training.examples import Example, Source
from onomast.training.rewriting import examples_of

DRAWS = 2
"""Each article is rewritten so many times, with other entities hidden, so that no one draw shapes a model."""
_HIDDEN_LINKS = (0, 1, 3, 10, 30, 100)
_HIDDEN_SHARES = (0.55, 0.3, 0.15, 0.06, 0.02, 0.0)
"""Unknown entities are obscure ones, so the fewer links an entity has, the likelier it is to be hidden."""
_OWN_SHARE, _OWN_RIVAL_SHARE = 0.06, 0.03
"""Of the entities that the articles mean, and of the rest. Else an own entity would always be right."""


def _disguise(kb: HeldOutKb, meant: list[int], draw: int) -> Mask:
    """Hide some of the entities that the articles mention, and strip others to a name and a description."""
    entities = np.unique(np.array([entity for entity in meant if entity >= 0], np.int64))
    random = np.random.default_rng(draw)
    chances, hidden = random.random((2, len(entities))), np.zeros(kb.pages, bool)
    stripped = (random.random(kb.pages) < _OWN_RIVAL_SHARE) & kb.has_lead(np.arange(kb.pages))
    hidden[entities] = chances[0] < np.interp(kb.links(entities), _HIDDEN_LINKS, _HIDDEN_SHARES)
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
    return list(compress(names, known(kb, name_keys(names))))


def dump_sources(path: Path) -> list[Source]:
    """One for each draw."""
    views = [HeldOutKb(path) for _ in range(DRAWS)]
    articles = views[0].articles()
    mentions = list(mentions_of(KnowledgeBase(path, own=False), articles))
    namesakes, sources = _namesakes(views[0], mentions), []
    for draw, kb in enumerate(views):
        examples: list[Example] = []
        for group, article in enumerate(articles):
            made = examples_of(article.text, mentions[group], namesakes, group, draw, kb.language)
            examples += [example for example in made if example.gold]
        hidden = _disguise(kb, [entity for example in examples for entity in example.gold], draw)
        golds = (np.array(example.gold, np.int64) for example in examples)
        seen = [np.where(pick(hidden, gold, True), NIL, gold).tolist() for gold in golds]
        sources.append(
            Source(kb, [replace(each, gold=gold) for each, gold in zip(examples, seen, strict=True)])
        )
    return sources
