"""Records with named fields, whether they come as a table or as JSON Lines."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from msgspec import Struct

from onomast.errors import quoted
from onomast.formats.faults import Code, undecoded_at

_NOT_LETTERS = re.compile(r"[\W_]+")
_WHOLE = re.compile(r"\+?([0-9]{1,12})(?:[.,]0{1,2})?")
_GROUPED = re.compile(r"[1-9][0-9]{0,2}([,.'’\s])[0-9]{3}(?:\1[0-9]{3}){0,2}(?=(?:[.,]0{1,2})?$)")
_ABSENT = frozenset({"", "na", "n/a", "nan", "null", "none"})
"""How R, pandas and databases write an empty cell."""

Row = dict[str, Any]


class Columns(Struct, frozen=True):
    names: Mapping[str, tuple[str, ...]]
    """For each field, the headings that mean it, the likeliest first."""
    required: tuple[str, ...]
    advice: str = ""
    """What else the user can do about a table that lacks them."""

    def match(self, headings: list[str]) -> dict[str, int]:
        """Where each field stands among the headings. Case, spaces and punctuation do not count."""
        plain = [plain_heading(heading) for heading in headings]
        found: dict[str, int] = {}
        for field, names in self.names.items():
            known = (plain.index(name) for name in map(plain_heading, names) if name in plain)
            if (at := next(known, None)) is not None:
                found[field] = at
        return found

    def of(self, row: Row) -> Row:
        """A row's fields under the columns' own names."""
        values = list(row.values())
        return {field: values[at] for field, at in self.match(list(row)).items()}


class FieldError(ValueError):
    """One record is unusable. The message gives the cause and the fix, and its reader adds the place."""

    def __init__(self, reason: str, code: Code = "field") -> None:
        super().__init__(reason)
        self.code = code


@lru_cache(4096)
def plain_heading(heading: str) -> str:
    return _NOT_LETTERS.sub("", heading).lower()


def text_field(row: Row, field: str) -> str:
    """A field as text without its padding, or "" if it is absent. Ids often come as numbers."""
    value = row.get(field)
    if isinstance(value, str):
        if undecoded_at(value) is not None:
            raise FieldError(f"its {field} holds a NUL or half a surrogate pair. Take that out.", "encoding")
        return value.strip()
    if value is None:
        return ""
    if type(value) is int:
        return str(value)
    raise FieldError(f"its {field} is {quoted(str(value))}, which is not text. Write it as a string.")


def offset_field(row: Row, field: str) -> int | None:
    """A count of characters, however a spreadsheet has dressed it: 1234, 1234.0, 1,234 or 1.234."""
    value = row.get(field)
    text = str(value).strip()
    if text.isdecimal() and len(text) <= 12:
        return int(text)
    if text.lower() in _ABSENT:
        return None
    if whole := _WHOLE.fullmatch(text):
        return int(whole[1])
    if isinstance(value, str) and (grouped := _GROUPED.match(text)):
        return int(grouped[0].replace(grouped[1], ""))
    raise FieldError(f"its {field} is {quoted(text)}. Write a whole number of characters from 0, or nothing.")
