"""JSON that is not one object to a line: an array of any size, or objects that are spread over lines."""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

from onomast.formats.faults import Fault, FileError, place, undecodable
from onomast.formats.limits import LONGEST_LINE

_CHUNK = 1 << 18
_LONGEST_TOKEN = 20
"""An error this near the buffer's end may be a literal, a number or an escape that is merely cut there."""
_SPACE = re.compile(r"[ \t\r\n\ufeff]*")
_UNDECODED = re.compile("[\udc80-\udcff]")
PYTHONS_JSON = json.JSONDecoder(strict=False, parse_constant=lambda _: None)
"""It takes NaN and Infinity for null."""


def json_value(label: str, encoding: str, line: int, text: str) -> tuple[int, Any] | Fault:
    if not text.isascii() and _UNDECODED.search(text):
        return undecodable(place(label, line), encoding)
    try:
        return line, PYTHONS_JSON.decode(text)
    except RecursionError:
        return Fault(place(label, line), "json", "the record is nested too deeply. Make it flatter.")


def cut_json_values(text: TextIO, label: str, encoding: str) -> Iterator[tuple[int, str]]:
    """Each value's first line and text. An array at the top stands for its members, and is never held whole.

    Only a parser can tell where a value ends. Its text passes between processes faster than what it holds.
    """
    buffer = _Buffer(text, label, encoding)
    while mark := buffer.next_mark():
        if mark != "[":
            yield buffer.value()
            continue
        buffer.skip()
        while buffer.next_mark() != "]":
            yield buffer.value()
            if (mark := buffer.next_mark()) == ",":
                buffer.skip()
            elif mark != "]":
                raise buffer.broken("a comma or a ] is missing" if mark else "the file is cut short")
        buffer.skip()


class _Buffer:
    def __init__(self, text: TextIO, label: str, encoding: str) -> None:
        self._source = text
        self._label = label
        self._encoding = encoding
        self._text = ""
        self._at = 0
        self._line = 1

    def next_mark(self) -> str:
        """The next character that is not white space, or "" at the end."""
        while True:
            space = _SPACE.match(self._text, self._at)
            self._advance(space.end() if space else self._at)
            if self._at < len(self._text) or not self._extend():
                return self._text[self._at : self._at + 1]

    def skip(self) -> None:
        self._at += 1

    def value(self) -> tuple[int, str]:
        while True:
            try:
                _, end = PYTHONS_JSON.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                is_cut = error.msg.startswith("Unterminated") or error.pos > len(self._text) - _LONGEST_TOKEN
                if not (is_cut and self._extend()):
                    self._advance(error.pos)
                    raise self.broken(error.msg.lower().removesuffix(" at")) from None
            except (RecursionError, ValueError):
                raise self.broken("it is nested too deeply, or a number is too long") from None
            else:
                if end <= len(self._text) - _LONGEST_TOKEN or not self._extend():
                    break
        found = self._line, self._text[self._at : end]
        self._advance(end)
        return found

    def broken(self, cause: str) -> FileError:
        reason = f"the JSON is not well-formed ({cause}), so reading stops here. Mend it, or export it again."
        where, is_binary = place(self._label, self._line), "\x00" in self._text[self._at : self._at + 2]
        return FileError(undecodable(where, self._encoding) if is_binary else Fault(where, "json", reason))

    def _advance(self, to: int) -> None:
        self._line += self._text.count("\n", self._at, to)
        self._at = to

    def _extend(self) -> bool:
        """It doubles what is held, so a long value is parsed only a few times."""
        held = len(self._text) - self._at
        if held > LONGEST_LINE:
            reason = (
                f"one JSON value is longer than the limit of {LONGEST_LINE:,} characters, "
                "so reading stops here. Make the file an array of documents, as `jq .articles` does."
            )
            raise FileError(Fault(place(self._label, self._line), "too-large", reason))
        if more := self._source.read(max(_CHUNK, min(held, LONGEST_LINE - held))):
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)
