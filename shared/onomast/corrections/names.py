"""When two spellings are one name, and where some names stand in a text."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache

from onomast.text.markup import FILLER

WORD = re.compile(rf"(?:[^\W_]|[\u0300-\u036f\u00ad{FILLER}])+")

_LONGEST_ACRONYM = 4
_PARAGRAPH = re.compile(r"\n\s*\n")
_LOOKALIKES = str.maketrans("‘’´“”‐‑‒–—", "'''\"\"-----", FILLER + "\u00ad\u200b\ufeff")

Span = tuple[int, int]


def spelling(name: str) -> str:
    """The name with one kind of space, quote, dash and accent, and with no full stop at its end."""
    if not name.isascii():
        name = unicodedata.normalize("NFC", name.translate(_LOOKALIKES))
    return " ".join(name.split()).removesuffix(".")


@lru_cache(1 << 16)
def name_key(name: str) -> str:
    """Names with different keys are different names."""
    return spelling(name).casefold()


def covers(given: str, written: str) -> bool:
    """Whether a correction for the `given` spelling concerns the `written` one, which has the same key.

    Capitals do not count, except in a short acronym: "WHO" is not "Who". All lower case stands for both.
    """
    return given.islower() or is_acronym(given) == is_acronym(written)


def is_acronym(name: str) -> bool:
    return len(name) <= _LONGEST_ACRONYM and name.isupper()


class NameFinder:
    """Finds whole-word occurrences of many names in one pass over a text, whatever their capitals."""

    def __init__(self, keys: Iterable[str]) -> None:
        self._keys = set(keys)
        # By a name's first word: how many words it has, and the characters before and after them ("C++").
        self._shapes: dict[str, set[tuple[int, int, int]]] = defaultdict(set)
        for key in self._keys:
            if words := list(WORD.finditer(key)):
                self._shapes[words[0][0]].add((len(words), words[0].start(), len(key) - words[-1].end()))

    def find(self, text: str) -> Iterator[Span]:
        openers = {word for word in set(WORD.findall(text)) if name_key(word) in self._shapes}
        if not openers:
            return
        words = list(WORD.finditer(text))
        for index, word in enumerate(words):
            if word[0] not in openers:
                continue
            for count, before, after in self._shapes[name_key(word[0])]:
                if index + count <= len(words) and word.start() >= before:
                    start, end = word.start() - before, words[index + count - 1].end() + after
                    written = text[start:end]
                    if name_key(written) in self._keys and not _PARAGRAPH.search(written):
                        yield start, end
