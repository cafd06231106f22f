"""Finding a name's occurrences in a text, whatever the differences in how the two are typed or wrapped."""

import re
import unicodedata
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache

from onomast.text.escapes import FILLER

Span = tuple[int, int]

_INVISIBLE = "\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff"
_HYPHEN = "\\-\u00ad\u2010\u2011"
_LINE_END = rf"[\r\n][> \t{FILLER}]*+"
"""With the marks that quote a mail."""
_SPACES = rf"(?:{_LINE_END}|\s)(?:{_LINE_END}|[\s{_INVISIBLE}])*+"
_OTHER = rf"(?! [^\s{_INVISIBLE}])(?P<space>{_SPACES})|[{_INVISIBLE}]+|[^ -~]"
_BROKEN_WORD = re.compile(rf"[{_HYPHEN}][ \t]?[\r\n]")
_IS_INVISIBLE = re.compile(rf"[{_INVISIBLE}]")
_LOOKALIKES = {
    **dict.fromkeys("‘’ʼ´\x91\x92", "'"),
    **dict.fromkeys("“”\x93\x94", '"'),
    **dict.fromkeys("‐‑‒–—\x96\x97", "-"),
}
_LIGATURES = frozenset("ﬀﬁﬂﬃﬄﬅﬆĳĲ")
# Letters, digits and accents, up to the scripts that put no spaces between words.
_LETTER = r"(?:[^\W_\u2e80-\U0010ffff]|[\u0300-\u036f])"
_INSIDE_A_WORD = re.compile(_LETTER * 2)
_UNITS = re.compile(rf"{_LETTER}+|\S")
_SEARCHES_BEFORE_INDEXING = 50


def is_boundary(text: str, at: int) -> bool:
    return not (at > 0 and _INSIDE_A_WORD.match(text, at - 1))


def has_broken_words(text: str) -> bool:
    return _BROKEN_WORD.search(text) is not None


class Spelling:
    """One way to write spaces, quotes, dashes, ligatures and accents."""

    def __init__(self, irregular: str) -> None:
        self.irregular = re.compile(irregular)

    def fold(self, text: str) -> str:
        """Case is kept."""
        return self.irregular.sub(_regular, text).strip()

    def lower(self, text: str) -> str:
        return _lower(self.fold(text))


STRICT = Spelling(_OTHER)
UNHYPHENATED = Spelling(rf"(?P<hyphen>[{_HYPHEN}](?:[ \t]?{_LINE_END}(?:{_LINE_END}|\s)*+)?)|{_OTHER}")
"""A hyphen at a line's end may or may not be the name's own, so here no hyphen counts."""


def _regular(match: re.Match[str]) -> str:
    return " " if match.lastgroup == "space" else "" if match.lastgroup else _regular_character(match[0][0])


@lru_cache(maxsize=1 << 14)
def _regular_character(character: str) -> str:
    if _IS_INVISIBLE.match(character):
        return ""
    return _LOOKALIKES.get(character) or unicodedata.normalize(
        "NFKD" if character in _LIGATURES else "NFD", character
    )


def _lower(folded: str) -> str:
    # Decomposed text keeps its length in lower case. Only the final sigma depends on what follows it.
    return folded.lower().replace("ς", "σ")


class Shifts:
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


class SearchableText:
    """A folded text that knows the way back to the original's offsets."""

    def __init__(self, original: str, spelling: Spelling, names: Iterable[str] = ()) -> None:
        """`names` are those that may be asked for. They are read only if many are."""
        self._names = names
        self._original = original
        self._spelling = spelling
        self._shifts = Shifts()
        self._text = spelling.irregular.sub(self._substitute, original)
        self._lower = _lower(self._text)
        self._found: dict[str, tuple[dict[str, list[Span]], list[Span]]] = {}

    def occurrences(self, name: str) -> list[Span]:
        """The name's whole-word spans in the original, in order: those in its own case, or else all."""
        folded = self._spelling.fold(name)
        if (lower := _lower(folded)) not in self._found:
            by_case, every = self._found.setdefault(lower, (defaultdict(list), []))
            for start in self._starts(lower) if lower else ():
                if is_boundary(self._text, start) and is_boundary(self._text, end := start + len(lower)):
                    every.append(self._span(start, end))
                    by_case[self._text[start:end]].append(every[-1])
        by_case, every = self._found[lower]
        return by_case.get(folded) or every

    def _substitute(self, match: re.Match[str]) -> str:
        regular = _regular(match)
        self._shifts.note(match, len(regular))
        return regular

    def _span(self, start: int, end: int) -> Span:
        """It takes in the rest of an escape that it ends with, but no other invisible character."""
        start, last, end = map(self._shifts.original, (start, end - 1, end))
        while end > last + 1 and self._original[end - 1] != FILLER:
            end -= 1
        return start, end

    def _starts(self, lower: str) -> Iterator[int]:
        """A search reads the whole text, so after many the other names are all found in one pass."""
        if len(self._found) > _SEARCHES_BEFORE_INDEXING and lower in self._index:
            yield from self._index[lower]
            return
        at = -1
        while (at := self._lower.find(lower, at + 1)) >= 0:
            yield at

    @cached_property
    def _index(self) -> dict[str, list[int]]:
        """The starts of each name. From each word or sign, the text is followed while it begins some name."""
        text = self._lower
        found: dict[str, list[int]] = {self._spelling.lower(name): [] for name in self._names}
        beginnings = {name[: unit.end()] for name in found for unit in _UNITS.finditer(name)}
        open_starts: list[int] = []
        for unit in _UNITS.finditer(text):
            start, end = unit.span()
            starts, open_starts = [*open_starts, start], []
            for start in starts:
                if (piece := text[start:end]) in beginnings:
                    open_starts.append(start)
                    if piece in found:
                        found[piece].append(start)
        return found
