"""Labelling every name of a held-out article, though its editors linked only some.

Links give the hard cases: long names and their exact ends. The rest of an article is clean prose, where a run
of capitals that stands apart is a name. What neither settles is doubtful, and nothing is learnt from it.
"""

from collections.abc import Iterator, Mapping, Sequence
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from onomast.kb.base import KnowledgeBase
from onomast.kb.layout import TrainingArticle
from onomast.kb.titles import bare_title
from onomast.kb.types import ORGANISATION, PERSON
from onomast.languages.language import (
    ABBREVIATION,
    AND,
    DATE,
    FOR,
    HEAD,
    OF,
    PARTICLE,
    ROLE,
    STOPWORD,
    SUFFIX,
    THE,
)
from onomast.linking.mentions.analysis import Analysis, following
from onomast.linking.mentions.learned.spans import after_quotes
from onomast.linking.mentions.learned.titles import TRAITS, TitleWords
from onomast.text.tokens import (
    ALL_CAPITALS,
    APOSTROPHE,
    CAPITAL,
    COMMA,
    DOT,
    HYPHEN,
    LINE,
    NUMBER,
    OTHER,
    SINGLE,
    STOP,
)

_ARTICLES_AT_ONCE = 100
UNKNOWN_ENTITY = -3
"""Of a name that nobody linked."""


class Kind(IntEnum):
    WORDS = 0
    """No name, nor a part of one."""
    NAME = 1
    DOUBTFUL = 2


class Piece(NamedTuple):
    text: str
    kind: Kind = Kind.WORDS
    entity: int = UNKNOWN_ENTITY
    linked: bool = False


Sentence = list[Piece]
"""With the punctuation and the spaces that follow it."""


class _Labeller:
    """Works on the tokens of some articles, as lists."""

    def __init__(self, kb: KnowledgeBase, titles: TitleWords, articles: Sequence[TrainingArticle]) -> None:
        self._kb, self._articles = kb, articles
        self.text = text = Analysis.of(kb, [article.text for article in articles])
        shape, gap, classes, usual = text.tokens.shape, text.tokens.gap, text.classes, text.words.capitalised
        traits, alone = titles.of_words(text.tokens.key), kb.senses(text.tokens.key, 0)
        function = (
            (classes & STOPWORD > 0)
            & (shape & ALL_CAPITALS == 0)
            & ~((shape & SINGLE > 0) & (following(gap) & DOT > 0))
        )
        capital = (shape & CAPITAL > 0) & ~(function & text.opening)
        frequent = text.words.count > 1e-5 * kb.total_words
        seldom_linked = (
            frequent
            & (alone.links < 0.004 * text.words.count)
            & (text.words.given_name < 0.5)
            & (text.words.surname < 0.5)
        )
        self.capital, self.tight = capital.tolist(), (text.tight & (gap & LINE == 0)).tolist()
        self.common = ((usual < 0.5) | function).tolist()
        self.opener = (text.opening & (shape & ALL_CAPITALS == 0)).tolist()
        self.slight = (
            (classes & (ROLE | DATE | ABBREVIATION | SUFFIX) > 0) | (shape & SINGLE > 0) | function
        ).tolist()
        self.seldom_linked, self.rare = seldom_linked.tolist(), (usual < 0.1).tolist()
        self.role, self.date = (classes & ROLE > 0).tolist(), (classes & DATE > 0).tolist()
        self.number, self.suffix = (shape & NUMBER > 0).tolist(), ((classes & SUFFIX > 0) & capital).tolist()
        self.article, self.gap = (classes & THE > 0).tolist(), gap.tolist()
        self.single, self.head = (shape & SINGLE > 0).tolist(), (classes & HEAD > 0).tolist()
        connects = (traits[:, TRAITS.index("inside_titles")] > 0.3) & (classes & AND == 0)
        self.connector = (~capital & (connects | (classes & (OF | FOR | PARTICLE) > 0))).tolist()
        self.takes_connector = (traits[:, TRAITS.index("before_connector")] > 0.15).tolist()
        self.quoted = after_quotes(text).tolist()
        self.names: dict[int, tuple[int, Kind, int, bool]] = {}
        """By first token: the end, the kind, the entity and whether it is a link."""
        self.owner = [-1] * (len(shape) + 1)
        """The first token of the span that each token is in."""
        self.people: set[int] = set()

    def mark(
        self, first: int, last: int, kind: Kind, entity: int = UNKNOWN_ENTITY, linked: bool = False
    ) -> None:
        """A span takes in those that it overlaps."""
        first = first if self.owner[first] < 0 else self.owner[first]
        last = last if self.owner[last - 1] < 0 else self.names[self.owner[last - 1]][0]
        for token in range(first, last):
            self.names.pop(token, None)
            self.owner[token] = first
        self.names[first] = (last, kind, entity, linked)

    def label(self, index: int) -> None:
        start, end = self.text.bounds[index : index + 2].tolist()
        self._repeats(start, end, self._links(index))
        runs = list(self._runs(start, end))
        for first, last in runs:
            if self.owner[first] < 0:
                self._run(first, last, start, end)
        self._with_initials(start, end)

    def _with_initials(self, start: int, end: int) -> None:
        """Initials after a comma belong to the name before, where Wikipedia has the two as one."""
        for token in range(start + 1, end - 1):
            if self.gap[token] & COMMA and self.single[token] and self.single[token + 1]:
                first = self.owner[token - 1]
                whole = self.text.spans(np.array([first]), np.array([token + 2])) if first >= 0 else []
                if self._kb.may_know(self._kb.name_keys(whole)).any():
                    self.mark(first, token + 2, Kind.NAME, *self.names[first][2:])

    def _links(self, index: int) -> dict[int, int]:
        """Mark the links that are names. Returns the entity of every name that the article may repeat."""
        kb, text, article = self._kb, self.text, self._articles[index]
        spans = np.array([link[:2] for link in article.links], np.int64).reshape(-1, 2) + text.origins[index]
        entities = np.array([*(link[2] for link in article.links), article.entity], np.int64)
        titles = [bare_title(title) for title in kb.titles(entities)]
        kinds = kb.types(entities).tolist()
        self.people.update(
            entity for entity, kind in zip(entities.tolist(), kinds, strict=True) if kind == PERSON
        )
        firsts, lasts = (
            np.searchsorted(text.tokens.end, spans[:, 0], "right"),
            np.searchsorted(text.tokens.start, spans[:, 1]),
        )
        meanings = [(titles[-1], article.entity)]
        for first, last, entity, title, kind in zip(
            firsts.tolist(), lasts.tolist(), entities.tolist(), titles, kinds, strict=False
        ):
            if first < last and self.owner[first] < 0 and self._link(first, last, entity, title, kind):
                anchor = text.text[text.tokens.start[first] : text.tokens.end[last - 1]]
                meanings += [(anchor.partition(",")[0], entity), (title, entity)]
        for name, entity in meanings.copy():
            if entity in self.people and " " in name:
                meanings += [(name.split()[-1], entity), (name.split()[0], entity)]
        keys = self._kb.name_keys([name for name, _ in meanings]).tolist()
        return {key: entity for key, (_, entity) in zip(keys[::-1], meanings[::-1], strict=True)}

    def _link(self, first: int, last: int, entity: int, title: str, kind: int) -> bool:
        first += self.article[first] and last - first > 1 and (not self.capital[first] or self.opener[first])
        if self.gap[last - 1] == APOSTROPHE and self.single[last - 1] and title[-2:-1] not in "'’":
            last -= last - first > 1
        tokens = range(first, last)
        if all(self.date[t] or self.number[t] for t in tokens) or not any(self.capital[first:last]):
            return False
        if not any(self.capital[t] and not (self.opener[t] and self.common[t]) for t in tokens):
            # Only the start of the sentence gives it a capital. Its type or its quotes may show a name.
            if kind < OTHER or self.quoted[first]:
                self.mark(first, last, Kind.DOUBTFUL)
            return False
        has_plain_end = not (self.capital[first] or self.number[first]) or not (
            self.capital[last - 1] or self.number[last - 1]
        )
        is_title = len(title.split()) == len(self.text.spans(np.array([first]), np.array([last]))[0].split())
        if has_plain_end and not (
            is_title and (kind != OTHER or self.quoted[first] or not self.common[last - 1])
        ):
            self.mark(first, last, Kind.DOUBTFUL)
            return False
        commas = [
            t
            for t in tokens[1:]
            if self.gap[t] & COMMA and self.capital[t] and not self.suffix[t] and not self.single[t]
        ]
        if commas and not self.quoted[first]:
            if len(commas) > 2 or kind == ORGANISATION:
                self.mark(first, last, Kind.DOUBTFUL)
                return False
            for start, end in pairwise([first, *commas, last]):
                self.mark(start, end, Kind.NAME, entity if start == first else UNKNOWN_ENTITY, start == first)
        else:
            first += (
                kind == PERSON
                and self.role[first]
                and last - first > 1
                and self.capital[first + 1]
                and not title.startswith(self.text.spans(np.array([first]), np.array([first + 1]))[0])
            )
            self.mark(first, last, Kind.NAME, entity, True)
        return True

    def _repeats(self, start: int, end: int, meanings: Mapping[int, int]) -> None:
        keys, powers = self.text.tokens.key[start:end].tolist(), self.text.tokens.power[start:end].tolist()
        for first in range(start, end):
            if self.owner[first] >= 0 or not (self.capital[first] or self.number[first]):
                continue
            key, found = 0, None
            for token in range(first, min(first + 10, end)):
                if self.owner[token] >= 0 or (token > first and self.gap[token] & STOP):
                    break
                key = (key * powers[token - start] + keys[token - start]) % 2**64
                is_name = (
                    any(
                        self.capital[t] and not (self.opener[t] and self.common[t])
                        for t in range(first, token + 1)
                    )
                    if key in meanings
                    else False
                )
                if (
                    key in meanings
                    and (is_name or meanings[key] in self.people)
                    and not (token == first and (self.slight[first] or self.number[first]))
                ):
                    found = token + 1, meanings[key]
            if found:
                self.mark(first, found[0], Kind.NAME, found[1])

    def _runs(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        """The runs of capitalised words that no span covers."""
        token = start
        while token < end:
            first = token
            while (
                token < end
                and self.capital[token]
                and self.owner[token] < 0
                and (token == first or self.tight[token])
            ):
                token += 1
            if token > first:
                yield first, token
            else:
                token += 1

    def _run(self, first: int, last: int, start: int, end: int) -> None:
        if self.opener[first] and self.common[first] and not self.quoted[first]:
            goes_on = last - first > 1 or (last < end and self.owner[last] >= 0 and self.tight[last])
            if not self.role[first] and not self.rare[first] and goes_on:
                self.mark(first, last + (last - first == 1), Kind.DOUBTFUL)
                return
            first += 1
        while first < last and self.date[first] and (last - first == 1 or self.date[first + 1]):
            first += 1
        if first == last:
            return
        joins_left = (
            first > start and self.owner[first - 1] >= 0 and (self.tight[first] or self.suffix[first])
        )
        joins_right = last < end and self.owner[last] >= 0 and self.tight[last]
        if joins_right and self.role[last - 1]:
            self._role(first, last)
        elif joins_left or joins_right:
            self._beside_name(first, last, joins_left, joins_right)
        elif (
            role := next((t for t in range(last - 2, first - 1, -1) if self.role[t]), None)
        ) is not None and not any(self.head[role:last]):
            self._role(first, role + 1)
            self.mark(role + 1, last, Kind.DOUBTFUL if self.common[last - 1] else Kind.NAME)
        else:
            self._apart(first, last, start, end)

    def _role(self, first: int, last: int) -> None:
        """A job before a name is none itself. What qualifies it may be one."""
        while last > first and (self.role[last - 1] or (self.common[last - 1] and last - first == 1)):
            last -= 1
        if last > first:
            self.mark(first, last, Kind.NAME if last - first == 1 else Kind.DOUBTFUL)

    def _beside_name(self, first: int, last: int, left: bool, right: bool) -> None:
        """Editors link a known part of an unknown name, as in "[[Mainichi]] Film Award"."""
        neighbour = self.names[self.owner[first - 1] if left else last]
        if self.role[last - 1] and left and not right:
            return
        extends = (
            left
            and not right
            and (self.common[last - 1] or self.suffix[last - 1])
            and self.gap[first] != HYPHEN
        )
        completes = (
            not neighbour[3] and neighbour[2] in self.people and not self.common[first] and last - first == 1
        )
        is_name = (extends or completes) and neighbour[1] == Kind.NAME
        entity = neighbour[2] if is_name and self.suffix[first] else UNKNOWN_ENTITY
        self.mark(first - left, last + right, Kind.NAME if is_name else Kind.DOUBTFUL, entity)

    def _apart(self, first: int, last: int, start: int, end: int) -> None:
        onward = last
        while (
            onward < min(last + 2, end)
            and self.tight[onward]
            and (
                self.connector[onward]
                or (onward > last and self.article[onward] and not self.capital[onward])
            )
        ):
            onward += 1
        if last < onward < end and self.capital[onward] and self.tight[onward] and not self.date[onward]:
            stop = onward + 1
            while stop < end and self.capital[stop] and self.tight[stop]:
                stop += 1
            is_particle = not self.text.classes[last] & STOPWORD
            if is_particle or (self.takes_connector[last - 1] and self.text.classes[last] & (OF | FOR)):
                self.mark(first, stop, Kind.DOUBTFUL if self.role[last - 1] else Kind.NAME)
                return
            if not self._kb.language.genitives:
                # With no word lists, nothing tells "Santiago del Cile" from two names.
                self.mark(first, stop, Kind.DOUBTFUL)
                return
        in_quotes = self.quoted[first] and self.quoted[last]
        if (
            self.quoted[first] != self.quoted[last]
            and self.common[first]
            and (last - first > 1 or not self.opener[first] or self.quoted[last])
        ):
            self.mark(first, last, Kind.DOUBTFUL)
        elif last - first == 1:
            if self.slight[first] or (self.common[first] and not in_quotes):
                return
            is_doubtful = self.seldom_linked[first] or self.common[first]
            self.mark(first, last, Kind.DOUBTFUL if is_doubtful else Kind.NAME)
        elif not self.role[last - 1]:
            is_doubtful = (
                all(self.common[first:last]) and not any(self.head[first:last]) and not in_quotes
            ) or HYPHEN in self.gap[first + 1 : last]
            self.mark(first, last, Kind.DOUBTFUL if is_doubtful else Kind.NAME)
        else:
            self._role(first, last)

    def sentences(self, index: int) -> list[Sentence]:
        text, tokens = self.text, self.text.tokens
        start, end = text.bounds[index : index + 2].tolist()
        opens = (
            text.opening[start:end]
            & (tokens.gap[start:end] & (DOT | LINE) > 0)
            & (tokens.shape[start:end] & CAPITAL > 0)
        )
        cuts = {
            token
            for token in (start + np.flatnonzero(opens)).tolist()
            if self.owner[token] in (-1, token) and not self.quoted[token]
        }
        sentences: list[Sentence] = [[]]
        done = int(text.origins[index])
        for token in sorted(cuts | {token for token in range(start, end) if self.owner[token] == token}):
            sentences[-1].append(Piece(text.text[done : tokens.start[token]]))
            done = int(tokens.start[token])
            if token in cuts:
                sentences.append([])
            if token in self.names:
                last, kind, entity, linked = self.names[token]
                sentences[-1].append(Piece(text.text[done : tokens.end[last - 1]], kind, entity, linked))
                done = int(tokens.end[last - 1])
        sentences[-1].append(Piece(text.text[done : text.origins[index + 1] - 1]))
        return [kept for sentence in sentences if (kept := [piece for piece in sentence if piece.text])]


def labelled(
    kb: KnowledgeBase, titles: TitleWords, articles: Sequence[TrainingArticle]
) -> Iterator[list[Sentence]]:
    """Each article's sentences. The labels may draw on the whole KB. Only features must not."""
    for done in range(0, len(articles), _ARTICLES_AT_ONCE):
        some = articles[done : done + _ARTICLES_AT_ONCE]
        labeller = _Labeller(kb, titles, some)
        for index in range(len(some)):
            labeller.label(index)
            yield labeller.sentences(index)
