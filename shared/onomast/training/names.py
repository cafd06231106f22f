"""Labelling every name of a held-out article, though its editors linked only some.

Links give the hard cases: long names and their exact ends. The rest of an article is clean prose, where the
rules of `mentions/rules.py` do well. What neither settles is doubtful, and nothing is learnt from it. The
detector, the typer and the rankers all learn from these labels.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from onomast.kb.base import KnowledgeBase
from onomast.kb.layout import TrainingArticle
from onomast.kb.titles import bare_title
from onomast.kb.types import ORGANISATION, OTHER, PERSON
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
from onomast.linking.mentions.learned.spans import LONGEST, after_quotes
from onomast.linking.mentions.learned.titles import TRAITS, TitleWords
from onomast.linking.mentions.rules import recognise
from onomast.text.tokens import (
    ALL_CAPITALS,
    APOSTROPHE,
    CAPITAL,
    COMMA,
    DOT,
    LINE,
    NUMBER,
    SINGLE,
    STOP,
)

_ARTICLES_AT_ONCE = 100
_SENTENCE_END = re.compile(r"(?<!\b\w)(?<!\b[A-Z][a-z])\. +|\n+")
UNKNOWN_ENTITY = -3
"""Of a name that nobody linked."""


class Kind(IntEnum):
    WORDS = 0
    """No name, nor a part of one."""
    NAME = 1
    DOUBTFUL = 2


class Span(NamedTuple):
    start: int
    end: int
    """Characters of the article."""
    kind: Kind = Kind.WORDS
    entity: int = UNKNOWN_ENTITY
    linked: bool = False


class _Name(NamedTuple):
    last: int
    """A token, exclusive."""
    kind: Kind
    entity: int
    linked: bool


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
        self.capital, self.tight = capital.tolist(), [*(text.tight & (gap & LINE == 0)).tolist(), False]
        self.common = ((usual < 0.5) | function).tolist()
        self.opener = (text.opening & (shape & ALL_CAPITALS == 0)).tolist()
        self.slight = (
            (classes & (ROLE | DATE | ABBREVIATION | SUFFIX) > 0) | (shape & SINGLE > 0) | function
        ).tolist()
        # "TV" and "President" have their capitals, but alone they name no one thing.
        is_acronym = (shape & ALL_CAPITALS > 0) & (traits[:, len(TRAITS)] > 0.5)
        self.noun = (is_acronym | (classes & ROLE > 0) & (text.words.surname < 0.5)).tolist()
        self.seldom_linked = seldom_linked.tolist()
        self.plain_opener = (text.opening & (usual < 0.1)).tolist()
        self.role, self.date = (classes & ROLE > 0).tolist(), (classes & DATE > 0).tolist()
        self.number, self.suffix = (shape & NUMBER > 0).tolist(), ((classes & SUFFIX > 0) & capital).tolist()
        self.article, self.gap = (classes & THE > 0).tolist(), gap.tolist()
        self.single, self.head = (shape & SINGLE > 0).tolist(), (classes & HEAD > 0).tolist()
        connects = (traits[:, TRAITS.index("inside_titles")] > 0.3) & (classes & AND == 0)
        self.connector = (~capital & (connects | (classes & (OF | FOR | PARTICLE | THE) > 0))).tolist()
        self.takes_connector = (traits[:, TRAITS.index("before_connector")] > 0.15).tolist()
        self.quoted = after_quotes(text).tolist()
        self.names: dict[int, _Name] = {}
        """By first token."""
        self.owner = [-1] * (len(shape) + 1)
        """The first token of the span that each token is in."""
        self.people: set[int] = set()
        self._keys, self._powers = text.tokens.key.tolist(), text.tokens.power.tolist()
        found = recognise(kb, text)
        named = np.flatnonzero(found.proper & (shape[found.first] & CAPITAL > 0))
        first, last = found.first[named], found.last[named]
        columns = (first, last, found.chance[named] > 0)
        rows = list(zip(*(column.tolist() for column in columns), strict=True))
        self._found = [rows[start:stop] for start, stop in pairwise(np.searchsorted(first, text.bounds))]

    def mark(
        self, first: int, last: int, kind: Kind, entity: int = UNKNOWN_ENTITY, linked: bool = False
    ) -> None:
        """A span takes in those that it overlaps."""
        first = first if self.owner[first] < 0 else self.owner[first]
        last = last if self.owner[last - 1] < 0 else self.names[self.owner[last - 1]].last
        for token in range(first, last):
            self.names.pop(token, None)
            self.owner[token] = first
        self.names[first] = _Name(last, kind, entity, linked)

    def label(self, index: int) -> None:
        start, end = self.text.bounds[index : index + 2].tolist()
        self._repeats(start, end, self._links(index))
        for first, last, is_sure in self._found[index]:
            self._unlinked(first, last, is_sure)
        for token in range(start, end - 1):
            is_loose = self.capital[token] and self.owner[token] < 0 and not self.slight[token]
            is_before_name = self.tight[token + 1] and self.owner[token + 1] >= 0
            if is_loose and is_before_name and not self.plain_opener[token]:
                self.mark(token, token + 2, Kind.DOUBTFUL)
        for token in range(start + 1, end):
            if self.owner[token - 1] not in (-1, self.owner[token]):
                self._neighbours(token, end)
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
        starts, ends, _ = np.array(article.links, np.int64).reshape(-1, 3).T
        entities = np.array([*(link[2] for link in article.links), article.entity], np.int64)
        titles = [bare_title(title) for title in kb.titles(entities)]
        kinds = kb.types(entities).tolist()
        self.people.update(
            entity for entity, kind in zip(entities.tolist(), kinds, strict=True) if kind == PERSON
        )
        firsts, lasts = text.tokens_of(np.full(len(starts), index), starts, ends)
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

    def _is_date(self, first: int, last: int) -> bool:
        return all(self.date[token] or self.number[token] for token in range(first, last))

    def _link(self, first: int, last: int, entity: int, title: str, kind: int) -> bool:
        first += self.article[first] and last - first > 1 and (not self.capital[first] or self.opener[first])
        if self.gap[last - 1] == APOSTROPHE and self.single[last - 1] and title[-2:-1] not in "'’":
            last -= last - first > 1
        tokens = range(first, last)
        if self._is_date(first, last) or not any(self.capital[first:last]):
            return False
        if last - first == 1 and self.noun[first] and kind not in (PERSON, ORGANISATION):
            return False
        if not any(self.capital[t] and not (self.opener[t] and self.common[t]) for t in tokens):
            # Only the start of the sentence gives it a capital. It may be a name, unless its page says not.
            if kind != OTHER or self.quoted[first]:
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
        """Mark the later uses of the linked names, in whatever case the language writes their other words."""
        for first in range(start, end):
            key, is_free = 0, self.capital[first] and self.owner[first] < 0
            for token in range(first, min(first + LONGEST, end)) if is_free else ():
                if self.owner[token] not in (-1, first) or (token > first and self.gap[token] & STOP):
                    break
                key = (key * self._powers[token] + self._keys[token]) % 2**64
                if (entity := meanings.get(key)) is None:
                    continue
                is_plain = self.opener[first] and self.common[first] and entity not in self.people
                if token > first or not (is_plain or self.slight[first]):
                    self.mark(first, token + 1, Kind.NAME, entity)

    def _unlinked(self, first: int, last: int, is_sure: bool) -> None:
        """A name that the rules found. Editors may have linked a part of it: "[[Mainichi]] Film Award"."""
        owners = set(self.owner[first:last])
        is_plain = all(self.common[first:last]) and not (self.quoted[first] and self.quoted[last])
        if self._is_date(first, last) or ((is_plain or self.noun[first]) and last - first == 1):
            return
        if owners == {-1}:
            is_plain &= not any(self.head[first:last])
            is_doubtful = not is_sure or is_plain or (last - first == 1 and self.seldom_linked[first])
            self.mark(first, last, Kind.DOUBTFUL if is_doubtful else Kind.NAME)
        elif -1 in owners:
            extends = self.owner[last - 1] < 0 <= self.owner[first]
            extends &= self.common[last - 1] or self.suffix[last - 1]
            self.mark(first, last, Kind.NAME if extends and not self.role[last - 1] else Kind.DOUBTFUL)

    def _neighbours(self, token: int, end: int) -> None:
        """Whether the rules were right to end a name before `token`."""
        onward = token
        while onward < min(token + 2, end - 1) and self.tight[onward] and self.connector[onward]:
            onward += 1
        if not (self.capital[onward] and self.tight[onward]) or self.slight[onward]:
            return
        is_link = (self.names[at].linked for at in (self.owner[token - 1], self.owner[onward]) if at >= 0)
        if onward == token:
            if sum(is_link) < 2:
                self.mark(token - 1, onward + 1, Kind.DOUBTFUL)
        elif not any(is_link) and not self.article[token]:
            if self.takes_connector[token - 1] and self.text.classes[token] & (OF | FOR):
                self.mark(token - 1, onward + 1, Kind.NAME)
            elif not self._kb.language.genitives:
                # With no word lists, nothing tells "Santiago del Cile" from two names.
                self.mark(token - 1, onward + 1, Kind.DOUBTFUL)

    def spans(self, index: int) -> list[Span]:
        start, end = self.text.bounds[index : index + 2].tolist()
        tokens, origin = self.text.tokens, self.text.origins[index]
        return [
            Span(int(tokens.start[first] - origin), int(tokens.end[name.last - 1] - origin), *name[1:])
            for first in range(start, end)
            if (name := self.names.get(first))
        ]


def labelled(
    kb: KnowledgeBase, titles: TitleWords, articles: Sequence[TrainingArticle]
) -> Iterator[list[Span]]:
    """Each article's names, in order. The labels may draw on the whole KB. Only features must not."""
    for done in range(0, len(articles), _ARTICLES_AT_ONCE):
        some = articles[done : done + _ARTICLES_AT_ONCE]
        labeller = _Labeller(kb, titles, some)
        for index in range(len(some)):
            labeller.label(index)
            yield labeller.spans(index)


def sentences_of(text: str, spans: Sequence[Span]) -> list[Sentence]:
    sentences: list[Sentence] = [[]]
    done = 0
    for start, end, kind, entity, linked in (*spans, Span(len(text), len(text))):
        for stop in _SENTENCE_END.finditer(text, done, start):
            if text[stop.end() : stop.end() + 1].isupper():
                sentences[-1].append(Piece(text[done : stop.end()]))
                sentences.append([])
                done = stop.end()
        sentences[-1] += [Piece(text[done:start]), Piece(text[start:end], kind, entity, linked)]
        done = end
    return [kept for sentence in sentences if (kept := [piece for piece in sentence if piece.text])]
