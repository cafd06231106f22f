"""Checking each query's offsets against its name, and finding the name where they are absent or wrong."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache

from msgspec import Struct
from msgspec.structs import replace

from onomast.errors import quoted
from onomast.records import Document, Item, Query, Rejection
from onomast.text.markup import FILLER, readable, unescape

LONGEST_NAME = 1_000

_IRREGULAR = re.compile(r"\s{2,}|[^ -~]")
_LOOKALIKES = {
    **dict.fromkeys("‘’ʼ´\x91\x92", "'"),
    **dict.fromkeys("“”\x93\x94", '"'),
    **dict.fromkeys("‐‑‒–—\x96\x97", "-"),
    **dict.fromkeys(FILLER + "\u00ad\u200b\ufeff", ""),
}
# Letters, digits and accents, up to the scripts that put no spaces between words.
_WORD = re.compile(r"(?:[^\W_\u2e80-\U0010ffff]|[\u0300-\u036f])+")
_SEARCHES_BEFORE_INDEXING = 200

# How other programs count a text: what they count otherwise than we do, and as how many.
_COUNTINGS: list[tuple[re.Pattern[str], Callable[[str], int]]] = [
    (re.compile("\r\n"), lambda _: 1),  # Line ends translated on reading
    (re.compile("(?<!\r)\n"), lambda _: 2),  # A Windows copy of the file
    (re.compile("[\U00010000-\U0010ffff]"), lambda _: 2),  # UTF-16 units, as in Java and JavaScript
    (re.compile("[^\x00-\x7f]"), lambda character: len(character.encode(errors="surrogatepass"))),  # Bytes
    (re.compile("[\u0300-\u036f]+"), lambda _: 0),  # Accents composed with their letters
]
_LONGEST_BOM = 3

Span = tuple[int, int]


class Located(Struct, frozen=True):
    item: Item
    rejected: list[Rejection]
    repaired: int
    """Queries whose offsets were given but did not cover their name."""


def locate_queries(item: Item) -> Located:
    """Give every query the span of its name, or reject it. A query with no name takes its span's text."""
    if item.queries is None:
        return Located(item, [], 0)
    text = item.document.text
    finder = _Finder(item.document)
    good: list[Query] = []
    rejected: list[Rejection] = []
    repaired = 0
    for query in item.queries:
        name, start, end = query.name, query.start, query.end
        inside = start is not None and end is not None and 0 <= start < end <= len(text)
        if inside and text[start:end] == name == name.strip() and len(name) <= LONGEST_NAME:
            good.append(replace(query, name=finder.plain(name)) if "&" in name else query)
            continue
        name = name.strip()
        if not name and inside:
            if not (_is_boundary(text, start or 0) and _is_boundary(text, end or 0)):
                rejected.append(Rejection(_cut_word(query, text), item.document.id, query))
                continue
            name = " ".join(finder.plain(text[start:end]).split())
        span = finder.locate(name, start, end) if 0 < len(name) <= LONGEST_NAME else None
        if span is None:
            rejected.append(Rejection(_reason(query, name, item.document), item.document.id, query))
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


@lru_cache(maxsize=4096)
def _regular(irregular: str) -> str:
    if irregular in _LOOKALIKES:
        return _LOOKALIKES[irregular]
    return " " if irregular.isspace() else unicodedata.normalize("NFD", irregular)


def _fold(text: str) -> str:
    """One spelling for spaces, quotes, dashes and accents. Case is kept."""
    return _IRREGULAR.sub(lambda match: _regular(match[0]), text)


def _lower(folded: str) -> str:
    # Decomposed text keeps its length in lower case. Only the final sigma depends on what follows it.
    return folded.lower().replace("ς", "σ")


def _is_boundary(text: str, at: int) -> bool:
    return not (0 < at < len(text) and _WORD.fullmatch(text, at - 1, at + 1))


class _Shifts:
    """From offsets in a text whose parts have changed their lengths, back to the original's."""

    def __init__(self) -> None:
        # From offset marks[i] on, the original is ahead by shifts[i].
        self._marks = [0]
        self._shifts = [0]

    def note(self, part: re.Match[str], length: int) -> None:
        if shrunk := len(part[0]) - length:
            self._shifts.append(self._shifts[-1] + shrunk)
            self._marks.append(part.end() - self._shifts[-1])

    def original(self, at: int) -> int:
        return at + self._shifts[bisect_right(self._marks, at) - 1]


class _Folded:
    """A folded text that knows the way back to the original's offsets."""

    def __init__(self, original: str) -> None:
        self._shifts = _Shifts()
        self._searches = 0
        self.text = _IRREGULAR.sub(self._substitute, original.replace("\n", " "))
        self.lower = _lower(self.text)

    def _substitute(self, match: re.Match[str]) -> str:
        regular = _regular(match[0])
        self._shifts.note(match, len(regular))
        return regular

    def occurrences(self, name: str) -> list[Span]:
        """The name's whole-word spans in the original: those in its own case, or else all."""
        same: list[Span] = []
        other: list[Span] = []
        for at in self._starts(_lower(name)):
            if _is_boundary(self.text, at) and _is_boundary(self.text, at + len(name)):
                found = same if self.text.startswith(name, at) else other
                found.append((self._shifts.original(at), self._shifts.original(at + len(name))))
        return same or other

    def _starts(self, lower: str) -> Iterator[int]:
        """A search reads the whole text, so after many an index of its words takes over."""
        self._searches += 1
        if self._searches > _SEARCHES_BEFORE_INDEXING and (words := list(_WORD.finditer(lower))):
            rarest = min(words, key=lambda word: len(self._index.get(word[0], ())))
            starts = (at - rarest.start() for at in self._index.get(rarest[0], ()))
            yield from (at for at in starts if at >= 0 and self.lower.startswith(lower, at))
            return
        at = -1
        while (at := self.lower.find(lower, at + 1)) >= 0:
            yield at

    @cached_property
    def _index(self) -> dict[str, list[int]]:
        index = defaultdict(list)
        for word in _WORD.finditer(self.lower):
            index[word[0]].append(word.start())
        return index


def _nearest(spans: list[Span], target: int) -> tuple[int, Span]:
    """The span that starts nearest the target, after its distance."""
    after = bisect_left(spans, (target, 0))
    return min((abs(span[0] - target), span) for span in spans[max(after - 1, 0) : after + 1])


class _Finder:
    """Searches one document, which it folds only if a query needs that."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._occurrences: dict[str, list[Span]] = {}

    def plain(self, text: str) -> str:
        return unescape(text) if self._document.markup else text

    def locate(self, name: str, start: int | None, end: int | None) -> Span | None:
        folded = _fold(self.plain(name)).strip()
        if not folded:
            return None
        if start is not None and (span := self._at(_lower(folded), start, end)):
            return span
        if folded not in self._occurrences:
            self._occurrences[folded] = self._folded.occurrences(folded)
        spans = self._occurrences[folded]
        if len(spans) < 2 or start is None or start <= 0:
            return spans[0] if spans else None
        # Offsets that were counted another way drift, until the nearest occurrence is the wrong one.
        targets = [start, *(counting.original(start) for counting in self._countings)]
        nearest = [_nearest(spans, target) for target in targets]
        distance, span = min(nearest, key=lambda found: found[0])
        return span if distance <= _LONGEST_BOM else nearest[0][1]

    def _at(self, lower: str, start: int, end: int | None) -> Span | None:
        """The given span if it covers the name, or that span with an end that is off by one."""
        text = self._document.text
        if end is None or not 0 <= start <= end <= start + 10 * LONGEST_NAME:
            return None
        for stop in (end, end - 1, end + 1):
            if start < stop <= len(text) and _lower(_fold(self.plain(text[start:stop]))) == lower:
                return start, stop
        return None

    @cached_property
    def _countings(self) -> list[_Shifts]:
        countings = []
        for pattern, length in _COUNTINGS:
            countings.append(shifts := _Shifts())
            for part in pattern.finditer(self._document.text):
                shifts.note(part, length(part[0]))
        return countings

    @cached_property
    def _folded(self) -> _Folded:
        return _Folded(readable(self._document))
