"""Noticing the fields of a user's records that hold prose, so that none is left unread in silence."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Set
from typing import Any

from onomast.formats.outputs.kinds import as_field_value
from onomast.formats.tables.rows import plain_heading

_TITLES = frozenset({"title", "headline", "subject", "summary", "abstract"})
_WORD = re.compile(r"(?<!\S)[^\W\d_]{2,}[.,;:!?]?(?!\S)")
_CLOCK = re.compile(r"\d:\d\d")
_SENTENCE = 8
"""Words. One value with as many makes its field prose, whatever the others hold."""
_DEEPEST = 8
_MOST_FIELDS = 10_000


def strings_of(value: Any, path: str = "", depth: int = 0) -> Iterator[tuple[str, str]]:
    """Each string in a record, under the name that --text-field takes for it, such as `replies.text`."""
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, Mapping) and depth < _DEEPEST:
        for key, member in value.items():
            yield from strings_of(member, f"{path}.{key}" if path else key, depth + 1)
    elif isinstance(value, list) and depth < _DEEPEST:
        for member in value:
            yield from strings_of(member, path, depth + 1)


def reads_as_text(key: str, value: object) -> bool:
    """A title or a sentence, and no date, code or address."""
    if not isinstance(value, str) or not value.strip():
        return False
    if key.lower() in _TITLES:
        return True
    words = _words(value)
    return words > 4 or (words > 2 and not _CLOCK.search(value, 0, 200))


def _words(value: str) -> int:
    return len(_WORD.findall(value, 0, 200)) if " " in value else 0


class UnreadProse:
    def __init__(self) -> None:
        self._filled: Counter[str] = Counter()
        self._prose: Counter[str] = Counter()
        self._sentences: set[str] = set()

    def sample(self, record: Mapping[str, Any], read: Set[str]) -> None:
        """`read` names the fields that were linked or are of no concern, as `plain_heading` gives them."""
        unread = {key: value for key, value in record.items() if plain_heading(key) not in read}
        for path, value in strings_of(unread):
            if path in self._sentences or not value.strip() or plain_heading(path) in read:
                continue
            if path in self._filled or len(self._filled) < _MOST_FIELDS:
                self._filled[path] += 1
                if reads_as_text(path, value):
                    self._prose[path] += 1
                    if _words(value) >= _SENTENCE:
                        self._sentences.add(path)

    def fields(self) -> list[str]:
        """Those that hold a sentence, or mostly titles."""
        return [
            str(as_field_value(path.strip()))
            for path, count in self._filled.items()
            if path in self._sentences or 2 * self._prose[path] >= count
        ]
