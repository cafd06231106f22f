"""Training examples from a KB's held-out articles, as Milne and Witten took theirs from Wikipedia's links."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from onomast.arrays import Array, pick
from onomast.kb.base import KnowledgeBase
from onomast.kb.held_out import HeldOutKb
from onomast.linking.candidates import NIL
from onomast.training.articles import mentions_of
from onomast.training.examples import Example, Source
from onomast.training.rewriting import examples_of

_HIDDEN_LINKS = (0, 1, 3, 10, 30, 100)
_HIDDEN_SHARES = (0.55, 0.3, 0.15, 0.06, 0.02, 0.0)
"""Unknown entities are obscure ones, so the fewer links an entity has, the likelier it is to be hidden."""
_OWN_SHARE = 0.06


def _disguise(kb: HeldOutKb, meant: list[int]) -> Array:
    """Hide some of the entities that the articles mention, and strip others to a name and a description."""
    entities = np.unique(np.array([entity for entity in meant if entity >= 0], np.int64))
    draws = np.random.default_rng(0).random((2, len(entities)))
    hidden, stripped = np.zeros(kb.pages, bool), np.zeros(kb.pages, bool)
    hidden[entities] = draws[0] < np.interp(kb.links(entities), _HIDDEN_LINKS, _HIDDEN_SHARES)
    stripped[entities] = (draws[1] < _OWN_SHARE) & kb.has_lead(entities) & ~hidden[entities]
    kb.disguise(hidden, stripped)
    return hidden


def dump_source(path: Path) -> Source:
    kb = HeldOutKb(path)
    articles = kb.articles()
    labelled = zip(articles, mentions_of(KnowledgeBase(path, own=False), articles), strict=True)
    examples: list[Example] = []
    for group, (article, mentions) in enumerate(labelled):
        examples += [example for example in examples_of(article.text, mentions, group) if example.gold]
    hidden = _disguise(kb, [entity for example in examples for entity in example.gold])
    golds = (np.array(example.gold, np.int64) for example in examples)
    seen = [np.where(pick(hidden, gold, True), NIL, gold).tolist() for gold in golds]
    return Source(kb, [replace(example, gold=gold) for example, gold in zip(examples, seen, strict=True)])
