"""JSON Lines: one object on each line."""

import re
from collections.abc import Iterable, Iterator
from typing import TextIO

import msgspec

from onomast.formats.faults import Fault, encoding_reason, place
from onomast.formats.files import lines
from onomast.formats.limits import LONGEST_LINE
from onomast.formats.rows import Columns, Row

_decode = msgspec.json.Decoder(Row).decode
_JSON = re.compile(r'\{\s*["}]|\[\s*[{\]]')
_ONE_VALUE = re.compile(r"\[\s*[{\]]|\{\s*\n")

NOT_LINES = "this is one JSON value, not JSON Lines. Write one object on each line, as `jq -c '.[]'` does."


def is_json(opening: str) -> bool:
    return _JSON.match(opening) is not None


def is_one_value(opening: str) -> bool:
    """An array, or an object that is spread over lines."""
    return _ONE_VALUE.match(opening) is not None


def read_jsonlines(
    text: TextIO, label: str, columns: Columns, encoding: str
) -> Iterator[tuple[int, Row] | Fault]:
    """Each object with its line, under the columns' own names for its keys."""
    return under_columns(json_objects(text, label, encoding), columns)


def under_columns(
    records: Iterable[tuple[int, Row] | Fault], columns: Columns
) -> Iterator[tuple[int, Row] | Fault]:
    keys: list[str] = []
    fields: list[tuple[str, str]] = []
    for found in records:
        if isinstance(found, Fault):
            yield found
            continue
        number, record = found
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
