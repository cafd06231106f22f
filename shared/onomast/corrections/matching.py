"""Which correction concerns a mention: the most specific of those for its name."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from onomast.corrections.names import WORD, NameFinder, Span, covers, name_key, spelling
from onomast.corrections.rows import Correction
from onomast.records import Document

NEAR = 200
"""Characters on each side of a name within which a word is close to it."""
_SLIP = 1
"""A start may be off by this much, as when it was counted from 1."""


def specificity(row: Correction) -> tuple[bool, bool, bool]:
    return row.start is not None, row.doc_id is not None, bool(row.near)


class Matcher:
    def __init__(self, rows: Sequence[Correction]) -> None:
        """Of two rows that fit a mention equally well, the later one wins."""
        self._rows: dict[tuple[str, str | None, int | None], list[tuple[int, Correction]]] = defaultdict(list)
        self._keys: dict[str | None, set[str]] = defaultdict(set)
        for order, row in enumerate(rows):
            self._rows[name_key(row.name), row.doc_id, row.start].append((order, row))
            self._keys[row.doc_id].add(name_key(row.name))
        self._everywhere = NameFinder(self._keys[None])

    def concerns(self, document: Document) -> bool:
        return bool(self._keys[None]) or document.id in self._keys

    def occurrences(self, document: Document, text: str) -> set[Span]:
        """Where the names of the rows that may concern a document stand in its readable text."""
        spans = set(self._everywhere.find(text)) if self._keys[None] else set()
        if keys := self._keys.get(document.id):
            spans.update(NameFinder(keys).find(text))
        return spans

    def best(self, document: Document, text: str, name: str, span: Span, *, found: bool) -> Correction | None:
        """Where the linker has `found` no name, a word in lower case needs a row that is written so."""
        key = name_key(name)
        if key not in self._keys[None] and key not in self._keys.get(document.id, ()):
            return None
        written, fitting = spelling(name), []
        for order, row in self._named(key, document, span[0]):
            given = spelling(row.name)
            alike = covers(given, written) and (found or not written.islower())
            if given == written or alike or row.start is not None:
                distance = _distance(text, span, row.near) if row.near else 0
                if distance is not None:
                    fitting.append(((specificity(row), -distance, given == written, order), row))
        return max(fitting, key=lambda pair: pair[0])[1] if fitting else None

    def _named(self, key: str, document: Document, start: int) -> Iterator[tuple[int, Correction]]:
        yield from self._rows.get((key, None, None), ())
        yield from self._rows.get((key, document.id, None), ())
        field, offset = in_field(document, start)
        for given in range(offset - _SLIP, offset + _SLIP + 1):
            rows = self._rows.get((key, document.id, given), ())
            yield from (each for each in rows if field is None or each[1].field in (None, field))


def in_field(document: Document, start: int) -> tuple[str | None, int]:
    """An offset as exports give it: counted in one of the document's text fields, if it has several."""
    part = next((part for part in document.parts if part.start <= start < part.end), None)
    return (part.field, start - part.start) if part else (None, start)


def _distance(text: str, span: Span, words: tuple[str, ...]) -> int | None:
    """The characters between the span and the nearest of the words, if one is close by."""
    start, end = span
    # The margin keeps a word at the window's edge whole.
    margin = NEAR + 2 * max(map(len, words)) + 1
    distances = [
        max(start - word.end(), word.start() - end)
        for word in WORD.finditer(text, max(start - margin, 0), end + margin)
        if name_key(word[0]) in words
    ]
    return min((distance for distance in distances if 0 <= distance <= NEAR), default=None)
