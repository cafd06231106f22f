"""Records in JSON: one object on each line, or else as `jsonvalues` reads them."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, TextIO

import msgspec

from onomast.formats.faults import Fault, encoding_reason, place
from onomast.formats.files import lines
from onomast.formats.limits import LONGEST_LINE
from onomast.formats.tables.jsonvalues import read_json_values
from onomast.formats.tables.rows import Columns, Row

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


def under_columns(
    records: Iterable[tuple[int, Any] | Fault], label: str, columns: Columns
) -> Iterator[tuple[int, Row] | Fault]:
    """Each record under the columns' own names for its keys."""
    keys: list[str] = []
    fields: list[tuple[str, str]] = []
    for found in records:
        if isinstance(found, Fault):
            yield found
            continue
        number, record = found
        if not isinstance(record, dict):
            yield Fault(place(label, number), "this is no JSON object. Write each record as {…}.")
            continue
        if list(record) != keys:
            keys = list(record)
            fields = [(field, keys[at]) for field, at in columns.match(keys).items()]
        yield number, {field: record[key] for field, key in fields}


def json_objects(text: TextIO, label: str, encoding: str) -> Iterator[tuple[int, Row] | Fault]:
    for number, line in enumerate(lines(text, label, LONGEST_LINE), 1):
        # Files that were joined end to end keep their byte-order marks.
        line = line.lstrip("\ufeff")
        if not line.strip():
            continue
        try:
            record = _decode(line)
        except UnicodeError:
            yield Fault(place(label, number), encoding_reason(encoding))
        except (msgspec.DecodeError, RecursionError) as error:
            reason = f"the line is not one JSON object ({error}). Write one whole object on each line."
            yield Fault(place(label, number), encoding_reason(encoding) if "\x00" in line else reason)
        else:
            yield number, record
