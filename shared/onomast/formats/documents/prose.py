"""Noticing the fields of a user's records that hold prose, so that none is left unread in silence."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from onomast.formats.outputs.kinds import as_field_value

_TITLES = frozenset({"title", "headline", "subject", "summary", "abstract"})
_WORD = re.compile(r"(?<!\S)[^\W\d_]{2,}[.,;:!?]?(?!\S)")
_CLOCK = re.compile(r"\d:\d\d")
_SENTENCE = 8
"""Words. One value with as many makes its field prose, whatever the others hold."""
_VALUES_JUDGED = 500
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
    """It sees every record. Once a field has shown what it usually holds, only a sentence is looked for."""

    def __init__(self) -> None:
        self._verdicts: dict[str, list[bool]] = {}
        """Whether each of a field's first values reads as text."""
        self._sentences: set[str] = set()

    def note(self, record: Mapping[str, Any], keys: Iterable[str], within: str = "") -> None:
        for key in keys:
            for value in held if isinstance(held := record[key], list) else (held,):
                if isinstance(value, str):
                    self._note(within + key, value)
                elif isinstance(value, dict) and within.count(".") < _DEEPEST:
                    self.note(value, value, f"{within}{key}.")

    def _note(self, path: str, value: str) -> None:
        count = len(self._verdicts.get(path, ()))
        if path in self._sentences or (not count and len(self._verdicts) >= _MOST_FIELDS):
            return
        if count < _VALUES_JUDGED and value.strip():
            self._verdicts.setdefault(path, []).append(reads_as_text(path, value))
        if value.count(" ", 0, 200) >= _SENTENCE - 1 and _words(value) >= _SENTENCE:
            self._sentences.add(path)

    def extend(self, later: "UnreadProse") -> None:
        """Take in what another has noted of the records that come next."""
        for path, verdicts in later._verdicts.items():
            if path in self._verdicts or len(self._verdicts) < _MOST_FIELDS:
                ours = self._verdicts.setdefault(path, [])
                ours += verdicts[: _VALUES_JUDGED - len(ours)]
        self._sentences |= later._sentences & self._verdicts.keys()

    def fields(self) -> list[str]:
        """Those that hold a sentence, or mostly titles."""
        return [
            str(as_field_value(path.strip()))
            for path, verdicts in self._verdicts.items()
            if path in self._sentences or 2 * sum(verdicts) >= len(verdicts)
        ]
