"""The values of kept fields, and the column type that holds all of a field's values."""

import json
import math
import re
from datetime import date, datetime, time
from typing import Any

import msgspec

from onomast.records import FieldKind, FieldValue

# "007" and "+44" are codes, which a number would spoil.
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,14})\.[0-9]{1,20}(?:[eE][+-]?[0-9]{1,2})?")
_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?(Z|[+-]\d\d(?::?\d\d)?)?)?")
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_encode = msgspec.json.Encoder().encode


def as_field_value(value: Any) -> FieldValue:
    """Whatever JSON or Parquet held, as a value that every store and output can hold."""
    if isinstance(value, str):
        return _UNSTORABLE.sub("\ufffd", value)
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int):
        return value if -(2**63) <= value < 2**63 else str(value)
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, list):
        return [as_text(as_field_value(member)) for member in value if member is not None]
    if isinstance(value, dict | tuple):
        return as_field_value(json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str))
    return as_field_value(value.decode(errors="replace") if isinstance(value, bytes) else str(value))


def as_text(value: FieldValue) -> str:
    return value if isinstance(value, str) else "" if value is None else _encode(value).decode()


def kind_of(value: FieldValue) -> FieldKind:
    """A table's cells are all text, so text is judged by how it is written."""
    if value is None or value == "":
        return "empty"
    if isinstance(value, bool):
        return "boolean"
    if isinstance(value, list):
        return "list"
    if not isinstance(value, str):
        return "integer" if isinstance(value, int) else "number"
    if _INTEGER.fullmatch(value):
        return "integer" if abs(int(value)) < 2**63 else "text"
    if _NUMBER.fullmatch(value):
        return "number"
    if value.lower() in ("true", "false"):
        return "boolean"
    if match := _DATE.fullmatch(value):
        try:
            year = datetime.fromisoformat(value).year
        except ValueError:
            return "text"
        # An instant of the calendar's first or last year may have no date in UTC.
        return (
            "date" if not match[1] else "time" if not match[2] else "instant" if 1 < year < 9999 else "text"
        )
    return "text"


def wider(one: FieldKind, other: FieldKind) -> FieldKind:
    """The kind that holds the values of both."""
    if one == other or other == "empty":
        return one
    if one == "empty":
        return other
    both = {one, other}
    if "list" in both:
        return "list"
    return "number" if both == {"integer", "number"} else "time" if both == {"date", "time"} else "text"


def typed(value: FieldValue, kind: FieldKind) -> object:
    """A value as a column of its field's kind holds it."""
    if kind == "text":
        return None if value is None else as_text(value)
    if value is None or value == "":
        return None
    if kind == "list":
        return value if isinstance(value, list) else [as_text(value)]
    assert not isinstance(value, list)
    if kind in ("integer", "number"):
        return int(value) if kind == "integer" else float(value)
    if kind == "boolean":
        return str(value).lower() == "true"
    return date.fromisoformat(str(value)) if kind == "date" else datetime.fromisoformat(str(value))
