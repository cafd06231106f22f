"""Checking each query's offsets against its name, and finding the name where they are absent or wrong."""

import re
from bisect import bisect_left
from collections.abc import Callable
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from onomast.errors import quoted
from onomast.records import Document, Item, Query, Rejection
from onomast.text.markup import FILLER, readable, unescape
from onomast.text.searching import (
    STRICT,
    UNHYPHENATED,
    SearchableText,
    Shifts,
    Span,
    Spelling,
    has_broken_words,
    is_boundary,
)

LONGEST_NAME = 1_000

# How other programs count a text: what they count otherwise than we do, and as how many.
_COUNTINGS: list[tuple[re.Pattern[str], Callable[[str], int]]] = [
    (re.compile("\r\n"), lambda _: 1),  # Line ends translated on reading
    (re.compile("(?<!\r)\n"), lambda _: 2),  # A Windows copy of the file
    (re.compile("[\U00010000-\U0010ffff]"), lambda _: 2),  # UTF-16 units, as in Java and JavaScript
    (re.compile("[^\x00-\x7f]"), lambda character: len(character.encode(errors="surrogatepass"))),  # Bytes
    (re.compile("[\u0300-\u036f]+"), lambda _: 0),  # Accents composed with their letters
]
_LONGEST_BOM = 3


class Located(Struct, frozen=True):
    item: Item
    rejected: list[Rejection]
    repaired: int
    """Queries whose offsets were given but did not cover their name."""


def locate_queries(item: Item) -> Located:
    """Give every query the span of its name, or reject it. A query with no name takes its span's text."""
    if item.queries is None:
        return Located(item, [], 0)
    finder = _Finder(item)
    located = _locate(item, finder)
    if item.document.syntax == "article":
        shown = finder.readable
        if located.rejected or any(
            shown[query.start : query.end].isspace() for query in located.item.queries or ()
        ):
            # The user asks about a name outside the article, so the linker must see the whole page.
            item = replace(item, document=replace(item.document, syntax="html"))
            return _locate(item, _Finder(item))
    return located


def _locate(item: Item, finder: "_Finder") -> Located:
    text = item.document.text
    good: list[Query] = []
    rejected: list[Rejection] = []
    repaired = 0
    for given in item.queries or ():
        query = finder.in_whole_text(given)
        name, start, end = query.name, query.start, query.end
        inside = start is not None and end is not None and 0 <= start < end <= len(text)
        if inside and text[start:end] == name == name.strip() and len(name) <= LONGEST_NAME:
            good.append(
                replace(query, name=finder.written(start, end)) if "&" in name or "<" in name else query
            )
            continue
        name = name.strip()
        if not name and inside:
            if not (is_boundary(text, start or 0) and is_boundary(text, end or 0)):
                rejected.append(Rejection(_cut_word(query, text), item.document.id, given))
                continue
            name = " ".join(finder.written(start, end).split())
        span = finder.locate(name, start, end) if 0 < len(name) <= LONGEST_NAME else None
        if span is None:
            rejected.append(Rejection(_reason(query, name, item.document), item.document.id, given))
            continue
        repaired += start is not None and span != (start, span[1] if end is None else end)
        good.append(Query(query.id, name, query.doc_id, *span, query.position))
    return Located(Item(item.document, tuple(good), item.position), rejected, repaired)


def _reason(query: Query, name: str, document: Document) -> str:
    if len(name) > LONGEST_NAME:
        return (
            f"query {query.id} has a name of {len(name):,} characters, and the limit is {LONGEST_NAME:,}. "
            "Give the name alone."
        )
    if not name:
        return (
            f"query {query.id} has no name, and no offsets that cover one in the {len(document.text):,} "
            f"characters of document {quoted(document.id)}. Give its name, or its start and end."
        )
    return (
        f"query {query.id} has the name {quoted(name)}, which is not in document {quoted(document.id)}. "
        "Write the name as the document has it, or correct the document id."
    )


def _cut_word(query: Query, text: str) -> str:
    return (
        f"query {query.id} has no name, and its offsets cut a word: {quoted(text[query.start : query.end])}. "
        "Count characters from 0 with an exclusive end, or give the name too."
    )


def _nearest(spans: list[Span], target: int) -> tuple[int, Span]:
    """The span that starts nearest the target, after its distance."""
    after = bisect_left(spans, (target, 0))
    return min((abs(span[0] - target), span) for span in spans[max(after - 1, 0) : after + 1])


class _Finder:
    """Searches one document, which it reads and folds only if a query needs that."""

    def __init__(self, item: Item) -> None:
        self._document = item.document
        self._queries = item.queries or ()

    @cached_property
    def readable(self) -> str:
        return readable(self._document)

    def written(self, start: int | None, end: int | None) -> str:
        """A span's text without its markup."""
        text = self._document.text[start:end]
        if self._document.markup and ("<" in text or self._document.syntax):
            return " ".join(self.readable[start:end].replace(FILLER, "").split()) or self._plain(text)
        return self._plain(text)

    def in_whole_text(self, query: Query) -> Query:
        """Given offsets count within one of several text fields: the first where they fit the name."""
        start, end, text = query.start, query.end, self._document.text
        if start is None or not self._document.parts:
            return query
        name = STRICT.lower(self._plain(query.name))
        for part in self._document.parts:
            low, high = part.start + start, part.start + (start + len(query.name) if end is None else end)
            is_whole = high <= part.end and is_boundary(text, low) and is_boundary(text, high)
            if is_whole and (not name or self._at(STRICT, name, low, high)):
                return replace(query, start=low, end=None if end is None else high)
        return query

    def locate(self, name: str, start: int | None, end: int | None) -> Span | None:
        name = self._plain(name)
        if not STRICT.lower(name):
            return None
        spellings = [STRICT, UNHYPHENATED] if self._is_hyphenated or has_broken_words(name) else [STRICT]
        if start is not None:
            for spelling in spellings:
                if span := self._at(spelling, spelling.lower(name), start, end):
                    return span
        spans = self._strict.occurrences(name)
        if not spans and UNHYPHENATED in spellings:
            spans = self._unhyphenated.occurrences(name)
        if len(spans) < 2 or start is None or start <= 0:
            return spans[0] if spans else None
        # Offsets that were counted another way drift, until the nearest occurrence is the wrong one.
        targets = [start, *(counting.original(start) for counting in self._countings)]
        nearest = [_nearest(spans, target) for target in targets]
        distance, span = min(nearest, key=lambda found: found[0])
        return span if distance <= _LONGEST_BOM else nearest[0][1]

    def _plain(self, text: str) -> str:
        return unescape(text) if self._document.markup else text

    def _at(self, spelling: Spelling, lower: str, start: int, end: int | None) -> Span | None:
        """The given span if it covers the name, or that span with an end that is off by one."""
        if end is None or not 0 <= start <= end <= start + 10 * LONGEST_NAME:
            return None
        for stop in (end, end - 1, end + 1):
            if start < stop <= len(self._document.text):
                text = self._document.text[start:stop]
                if text == text.strip() and spelling.lower(self.written(start, stop)) == lower:
                    return start, stop
        return None

    @cached_property
    def _is_hyphenated(self) -> bool:
        return has_broken_words(self._document.text)

    @cached_property
    def _countings(self) -> list[Shifts]:
        countings = []
        for pattern, length in _COUNTINGS:
            countings.append(shifts := Shifts())
            for part in pattern.finditer(self._document.text):
                shifts.note(part, length(part[0]))
        return countings

    @cached_property
    def _strict(self) -> SearchableText:
        return self._searchable(STRICT)

    @cached_property
    def _unhyphenated(self) -> SearchableText:
        return self._searchable(UNHYPHENATED)

    def _searchable(self, spelling: Spelling) -> SearchableText:
        return SearchableText(self.readable, spelling, (self._plain(query.name) for query in self._queries))
