"""Records in JSON: one object on each line, or else as `jsonvalues` reads them."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TextIO

import msgspec

from onomast.formats.faults import Fault, place, undecodable, undecoded_at
from onomast.formats.files import lines
from onomast.formats.limits import LONGEST_LINE
from onomast.formats.tables.jsonvalues import PYTHONS_JSON, cut_json_values, json_value
from onomast.formats.tables.rows import Row

JsonParser = Callable[[int, str], tuple[int, Any] | Fault]

_decode = msgspec.json.Decoder(Row).decode
_JSON = re.compile(r'\{\s*["}]|\[\s*[{\]]')
_SPREAD = re.compile(r"\[|\{[ \t]*[\r\n]|\{[^\r\n]*[,\[{][ \t]*[\r\n]")


def is_json(opening: str) -> bool:
    return _JSON.match(opening) is not None


def is_json_lines(opening: str) -> bool:
    """As against an array, or objects that are spread over lines."""
    return not _SPREAD.match(opening) or (opening[:1] == "{" and opening.partition("\n")[2][:1] == "{")


def cut_json(
    text: TextIO, opening: str, label: str, encoding: str
) -> tuple[Iterator[tuple[int, str]], JsonParser]:
    """Each record's line and text, and what parses one. A bad line of JSON Lines costs that line alone."""
    if not is_json_lines(opening):
        return cut_json_values(text, label, encoding), partial(json_value, label, encoding)
    # Files that were joined end to end keep their byte-order marks.
    numbered = enumerate((line.lstrip("\ufeff") for line in lines(text, label, LONGEST_LINE)), 1)
    return (each for each in numbered if each[1].strip()), partial(_json_line, label, encoding)


def _json_line(label: str, encoding: str, number: int, line: str) -> tuple[int, Row] | Fault:
    try:
        return number, _object(line)
    except (ValueError, RecursionError) as error:
        reason = f"the line is not one JSON object ({error}). Write one whole object on each line."
        where = place(label, number)
        return Fault(where, "json", reason) if undecoded_at(line) is None else undecodable(where, encoding)


def _object(line: str) -> Row:
    """Python writes NaN, which is no JSON, and which only its own slower parser reads."""
    try:
        return _decode(line)
    except msgspec.DecodeError:
        if "NaN" not in line and "Infinity" not in line:
            raise
        return msgspec.convert(PYTHONS_JSON.decode(line), Row)
