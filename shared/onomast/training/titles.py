"""Titles as names for the detector to learn from. They have odd shapes that a few articles lack."""

import re
from collections import defaultdict
from collections.abc import Iterator
from random import Random
from string import capwords
from typing import Any

import numpy as np

from onomast.kb.base import KnowledgeBase
from onomast.kb.titles import bare_title
from onomast.kb.types import FineType
from onomast.training.names import Kind, Piece

PLAIN = -1
"""In the place of a `FineType`, for a name that is made of common words alone."""
_SAMPLE = 60_000
_MOST_WORDS = 8
_NOUNS, _LONG_BODIES = 3, 6
"""Weights on common nouns, which have only one shape, and on such names as "Lima School of Design"."""
_RARE = 5e-7
"""The share of all words under which one in lower case can end a name, as a species' epithet does."""
_SHAPES = re.compile(r"(?P<number>^\d)|(?P<digit>\d)|(?P<apostrophe>['’])|(?P<hyphen>-)|(?P<mark>[&!.:])")
_NAMED = (FineType.PER, FineType.ORG, FineType.GPE, FineType.LOC, FineType.WORK, FineType.EVENT)


def _names(kb: KnowledgeBase, entities: list[int]) -> Iterator[tuple[Piece, int]]:
    """The titles that are names, and not topics such as "History of Peru", each with its `FineType`.

    Among them are common nouns in title case, such as "Risk Assessment", which are no names.
    """
    ids = np.array(entities, np.int64)
    titles = [bare_title(title).split() for title in kb.titles(ids)]
    words = sorted({word for title in titles for word in title})
    traits = kb.words(kb.name_keys(words))
    rare = {word for word, count in zip(words, traits.count, strict=True) if count < _RARE * kb.total_words}
    common = {word for word, share in zip(words, traits.capitalised, strict=True) if share < 0.5}
    small = kb.language.stopwords | kb.language.particles
    for entity, title, kind in zip(entities, titles, kb.fine_types(ids).tolist(), strict=True):
        lower = [word for word in title if word.islower()]
        if not 0 < len(title) <= _MOST_WORDS or not any(word[0].isupper() for word in title):
            continue
        if not kb.language.has_title_case:
            # A title in sentence case may be a name or a topic, unless it ends with a capital.
            if title[-1][0].isupper() or kind in _NAMED:
                yield Piece(" ".join(title), Kind.NAME, entity, True), kind
            continue
        if len(title) == 2 and lower == title[1:] and common.issuperset(title) and small.isdisjoint(title):
            if kind not in _NAMED:
                yield Piece(capwords(" ".join(title))), FineType.OTHER
            continue
        if kind == FineType.EVENT:
            is_name = not lower
        elif kind in _NAMED:
            is_name = title[-1] not in small and all(word in small or word in rare for word in lower)
        elif len(title) == 2 and lower == title[1:]:
            is_name = rare.issuperset(title)
        else:
            is_name = len(title) > 1 and not title[0][0].isdigit() and title[0] not in common
            is_name &= kb.language.particles.issuperset(lower)
        if is_name:
            # Only quotes show that plain words are a name, unless they say what kind of thing it is.
            is_plain = common.issuperset(title) and kb.language.heads.isdisjoint(map(str.lower, title))
            yield Piece(" ".join(title), Kind.NAME, entity, True), PLAIN if is_plain else kind


class TitleNames:
    """Draws a shape first, and a title of that shape then, so that the rare shapes are met often enough."""

    def __init__(self, kb: KnowledgeBase, random: Random) -> None:
        self._random = random
        by_shape: dict[tuple[Any, ...], list[tuple[Piece, int]]] = defaultdict(list)
        self._one_word: list[Piece] = []
        most_linked = np.argsort(-kb.links(np.arange(kb.pages)), kind="stable")[: _SAMPLE // 2].tolist()
        for piece, kind in _names(kb, most_linked + random.sample(range(kb.pages), min(kb.pages, _SAMPLE))):
            words = piece.text.split()
            if kind == PLAIN and len(words) == 1:
                self._one_word.append(piece._replace(text=piece.text.title()))
            marks = frozenset(match.lastgroup for match in _SHAPES.finditer(piece.text))
            small = any(word.islower() for word in words), words[0].lower() in kb.language.stopwords
            is_long_body = (
                small[0] and len(words) > 3 and not kb.language.heads.isdisjoint(map(str.lower, words))
            )
            weight = _LONG_BODIES if is_long_body else 1 if piece.kind else _NOUNS
            by_shape[weight, marks, small, min(len(words), 5), kind == FineType.PER].append((piece, kind))
        self._shapes = list(by_shape.values())
        self._weights = np.cumsum([key[0] * len(shape) ** 0.5 for key, shape in by_shape.items()]).tolist()

    def __bool__(self) -> bool:
        return bool(self._shapes)

    def one_word(self) -> Piece | None:
        """A name that is also a common word."""
        return self._random.choice(self._one_word) if self._one_word else None

    def draw(self) -> tuple[Piece, int]:
        """A name and its `FineType`."""
        return self._random.choice(self._random.choices(self._shapes, cum_weights=self._weights)[0])
