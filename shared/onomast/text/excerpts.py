"""The words around a name, as a reader of its document sees them."""

import re
from functools import lru_cache

from onomast.records import Document, Part
from onomast.text.markup import readable, without_fillers

_SPACES = re.compile(r"\s+")
_DOCUMENTS_REMEMBERED = 8


def part_at(document: Document, offset: int) -> Part | None:
    """The text field that holds an offset, if the text was joined from several."""
    return next((part for part in document.parts if offset < part.end), None)


class Excerpts:
    def __init__(self, characters: int) -> None:
        self._characters = characters
        self._readable = lru_cache(_DOCUMENTS_REMEMBERED)(readable)

    def around(self, document: Document, start: int, end: int) -> str:
        """The span and so many characters on each side, within its field. Markup does not count."""
        part, count = part_at(document, start), self._characters
        first, last = (part.start, part.end) if part else (0, len(document.text))
        if not (document.markup or document.syntax):
            return document.text[max(first, start - count) : min(last, end + count)]
        text, reach = self._readable(document), 2 * count
        while (
            len(before := _tidy(text[max(first, start - reach) : start])) <= count and start - reach > first
        ):
            reach *= 4
        reach = 2 * count
        while len(after := _tidy(text[end : min(last, end + reach)])) <= count and end + reach < last:
            reach *= 4
        return (before[-count:] + _tidy(text[start:end]) + after[:count]).strip()


def _tidy(text: str) -> str:
    return _SPACES.sub(" ", without_fillers(text))
