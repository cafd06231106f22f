"""The rows of a table of queries, labels, entities or corrections, in whichever format it is."""

import io
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from onomast.errors import InputError, quoted
from onomast.formats.faults import Fault, place
from onomast.formats.files import as_text, lines, open_input, opening
from onomast.formats.limits import LONGEST_FIELD
from onomast.formats.tables import parquet
from onomast.formats.tables.delimited import delimited_sheet
from onomast.formats.tables.jsonlines import is_json, read_json
from onomast.formats.tables.rows import Columns, Row
from onomast.formats.tables.sheets import Sheet, records_of
from onomast.formats.tables.workbook import is_workbook, workbook_sheets

Rows = Iterator[tuple[int, Row] | Fault]
"""Each row with its first line."""


def read_table(path: Path, columns: Columns, encoding: str = "utf-8", *, as_written: bool = False) -> Rows:
    """A row has the columns' own names for keys. `as_written`, it has all its fields under the file's."""
    with open_input(path) as stream:
        yield from table_rows(stream, str(path), columns, encoding, as_written=as_written)


def table_rows(
    stream: io.BufferedReader, label: str, columns: Columns, encoding: str, *, as_written: bool = False
) -> Rows:
    """The content tells the format."""
    head = opening(stream, encoding)
    rows: Rows
    if parquet.is_parquet(stream.peek()):
        rows = parquet.read_rows(stream, label, columns, every_column=as_written)
    elif is_workbook(stream.peek()):
        rows = sheet_rows(workbook_sheets(stream, label, columns), label, columns)
    elif head[:1] == "{" or is_json(head):
        rows = _objects(read_json(as_text(stream, encoding), head, label, encoding), label)
    else:
        text = lines(as_text(stream, encoding), label, LONGEST_FIELD)
        rows = sheet_rows([delimited_sheet(text, label, columns, encoding)], label, columns)
    return rows if as_written else under_columns(rows, columns)


def sheet_rows(sheets: Iterable[Sheet], label: str, columns: Columns) -> Rows:
    """Those of every sheet that has the header. A workbook's other sheets are about something else."""
    has_header, first = False, None
    for sheet in sheets:
        has_header |= sheet.has_header
        if not sheet.has_header:
            first = first or next((cells for _, cells, _ in sheet.rows), None)
            continue
        for line, _, row, fault in records_of(sheet, columns):
            yield replace(fault, id=columns.of(row).get("id", "").strip()) if fault else (line, row)
    if not has_header:
        raise InputError(_no_header(first, label, columns))


def _no_header(first: list[str] | None, label: str, columns: Columns) -> str:
    if first is None:
        return f"{label}: the file is empty."
    needed = " and ".join(columns.names[field][0] for field in columns.required)
    every = ",".join(names[0] for names in columns.names.values())
    return (
        f"{place(label, 1)}: no header row names the columns {needed}; the table begins "
        f"{quoted(','.join(first))}. {columns.advice}Add a row such as: {every}"
    )


def _objects(values: Iterable[tuple[int, Any] | Fault], label: str) -> Rows:
    for value in values:
        if isinstance(value, Fault) or isinstance(value[1], dict):
            yield value
        else:
            yield Fault(place(label, value[0]), "json", "this is no JSON object. Write each record as {…}.")


def under_columns(rows: Rows, columns: Columns) -> Rows:
    keys: list[str] = []
    fields: list[tuple[str, str]] = []
    for each in rows:
        if isinstance(each, Fault):
            yield each
            continue
        line, row = each
        if list(row) != keys:
            keys = list(row)
            fields = [(field, keys[at]) for field, at in columns.match(keys).items()]
        yield line, {field: row[key] for field, key in fields}
