"""Records in JSON: one object on each line, or else as `jsonvalues` reads them."""

import re
from collections.abc import Iterator
from typing import Any, TextIO

import msgspec

from onomast.formats.faults import Fault, place, undecodable, undecoded_at
from onomast.formats.files import lines
from onomast.formats.limits import LONGEST_LINE
from onomast.formats.tables.jsonvalues import PYTHONS_JSON, read_json_values
from onomast.formats.tables.rows import Row

_decode = msgspec.json.Decoder(Row).decode
_JSON = re.compile(r'\{\s*["}]|\[\s*[{\]]')
_SPREAD = re.compile(r"\[|\{[ \t]*[\r\n]|\{[^\r\n]*[,\[{][ \t]*[\r\n]")


def is_json(opening: str) -> bool:
    return _JSON.match(opening) is not None


def is_json_lines(opening: str) -> bool:
    """As against an array, or objects that are spread over lines."""
    return not _SPREAD.match(opening) or (opening[:1] == "{" and opening.partition("\n")[2][:1] == "{")


def read_json(text: TextIO, opening: str, label: str, encoding: str) -> Iterator[tuple[int, Any] | Fault]:
    """Each record with its line. One bad line of JSON Lines costs that line alone."""
    return (json_objects if is_json_lines(opening) else read_json_values)(text, label, encoding)


def json_objects(text: TextIO, label: str, encoding: str) -> Iterator[tuple[int, Row] | Fault]:
    for number, line in enumerate(lines(text, label, LONGEST_LINE), 1):
        # Files that were joined end to end keep their byte-order marks.
        line = line.lstrip("\ufeff")
        if not line.strip():
            continue
        try:
            record = _object(line)
        except (ValueError, RecursionError) as error:
            reason = f"the line is not one JSON object ({error}). Write one whole object on each line."
            where = place(label, number)
            yield Fault(where, "json", reason) if undecoded_at(line) is None else undecodable(where, encoding)
        else:
            yield number, record


def _object(line: str) -> Row:
    """Python writes NaN, which is no JSON, and which only its own slower parser reads."""
    try:
        return _decode(line)
    except msgspec.DecodeError:
        if "NaN" not in line and "Infinity" not in line:
            raise
        return msgspec.convert(PYTHONS_JSON.decode(line), Row)
