"""Writing rows as JSON Lines, CSV or Parquet."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, BinaryIO, TextIO

import msgspec

from onomast.formats.extras import optional
from onomast.formats.outputs.kinds import as_text, typed
from onomast.formats.tables.sheets import as_text_cell
from onomast.records import FieldKind, FieldValue

TABLE_FORMATS = ("jsonl", "csv", "parquet")

Kinds = Mapping[str, FieldKind]
"""A table's columns, in order."""
_Rows = Iterable[Mapping[str, Any]]

_GROUP_ROWS = 50_000
_GROUP_CHARACTERS = 20_000_000
_encode = msgspec.json.Encoder().encode


def write_table(rows: _Rows, kinds: Kinds, stream: BinaryIO, format: str) -> None:
    """JSON Lines gets each row whole. CSV and Parquet get the columns of `kinds`. The stream stays open."""
    if format == "parquet":
        _write_parquet(rows, kinds, stream)
    else:
        with as_utf8(stream) as text:
            write_text_table(rows, kinds, text, format)


def write_text_table(rows: _Rows, kinds: Kinds, stream: TextIO, format: str) -> None:
    if format == "jsonl":
        stream.writelines(_encode(row).decode() + "\n" for row in rows)
        return
    writer = csv.writer(stream)
    writer.writerow(map(as_text_cell, kinds))
    columns = [(name, kind in ("integer", "number")) for name, kind in kinds.items()]
    writer.writerows([_cell(row[name], numeric) for name, numeric in columns] for row in rows)


@contextmanager
def as_utf8(stream: BinaryIO) -> Iterator[TextIO]:
    text = io.TextIOWrapper(_Borrowed(stream), encoding="utf-8", newline="")
    yield text
    text.flush()


class _Borrowed(io.RawIOBase):
    """Writers close what they are given, and flush it when they are collected."""

    name = ""

    def __init__(self, stream: BinaryIO) -> None:
        self.stream: BinaryIO | None = stream

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        if self.stream and not self.stream.closed:
            self.stream.write(data)
        return len(data)


def _cell(value: FieldValue, numeric: bool) -> str:
    if isinstance(value, str):
        return value if numeric else as_text_cell(value)
    if isinstance(value, list):
        plain = not any("|" in member or member.startswith("[") for member in value)
        return as_text_cell("|".join(value) if plain else as_text(value))
    return as_text(value)


def _write_parquet(rows: _Rows, kinds: Kinds, stream: BinaryIO) -> None:
    arrow, parquet = optional("pyarrow", "parquet"), optional("pyarrow.parquet", "parquet")
    types = {
        "empty": arrow.string(),
        "boolean": arrow.bool_(),
        "integer": arrow.int64(),
        "number": arrow.float64(),
        "date": arrow.date32(),
        "time": arrow.timestamp("us"),
        "instant": arrow.timestamp("us", "UTC"),
        "text": arrow.string(),
        "list": arrow.list_(arrow.string()),
    }
    schema = arrow.schema([(name, types[kind]) for name, kind in kinds.items()])
    sink = _Borrowed(stream)
    with parquet.ParquetWriter(sink, schema, compression="zstd") as writer:
        try:
            for columns in _row_groups(rows, kinds):
                writer.write_table(arrow.table(columns, schema=schema))
        except BaseException:
            sink.stream = None  # A footer would make half a table look whole.
            raise


def _row_groups(rows: _Rows, kinds: Kinds) -> Iterator[dict[str, list[object]]]:
    columns: dict[str, list[object]] = {name: [] for name in kinds}
    count = characters = 0
    for row in rows:
        for name, kind in kinds.items():
            value = row[name]
            if kind == "text" and isinstance(value, str):
                characters += len(value)
            elif value is not None:
                value = typed(value, kind)
            columns[name].append(value)
        count += 1
        if count >= _GROUP_ROWS or characters >= _GROUP_CHARACTERS:
            yield columns
            columns, count, characters = {name: [] for name in kinds}, 0, 0
    if count:
        yield columns
