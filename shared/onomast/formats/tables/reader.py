"""The rows of a table of queries, labels, entities or corrections, in whichever format it is."""

import io
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, starmap
from pathlib import Path

from msgspec.structs import replace

from onomast.errors import InputError, quoted
from onomast.formats.faults import Fault, place
from onomast.formats.files import as_text, lines, open_input, opening
from onomast.formats.limits import LONGEST_FIELD
from onomast.formats.parallel import Piece, pieces_of
from onomast.formats.tables import parquet
from onomast.formats.tables.delimited import delimited_sheet
from onomast.formats.tables.jsonlines import JsonParser, cut_json, is_json
from onomast.formats.tables.rows import Columns, Row
from onomast.formats.tables.sheets import Cells, Header, Sheet
from onomast.formats.tables.workbook import is_workbook, workbook_sheets

Rows = Iterable[tuple[int, Row] | Fault]
"""Each row with its first line."""
TablePiece = Piece[tuple[int, Row] | Fault]


def read_table(
    path: Path, columns: Columns, encoding: str = "utf-8", *, as_written: bool = False
) -> Iterator[tuple[int, Row] | Fault]:
    """A row has the columns' own names for keys. `as_written`, it has all its fields under the file's."""
    with open_input(path) as stream:
        rows = rows_in(table_pieces(stream, str(path), columns, encoding, every_column=as_written))
        yield from rows if as_written else under_columns(rows, columns)


def rows_in(pieces: Iterable[TablePiece]) -> Rows:
    return chain.from_iterable(piece.read() for piece in pieces)


def table_pieces(
    stream: io.BufferedReader, label: str, columns: Columns, encoding: str, *, every_column: bool = False
) -> Iterator[TablePiece]:
    """The content tells the format."""
    head = opening(stream, encoding)
    if parquet.is_parquet(stream.peek()):
        return pieces_of(parquet.read_rows(stream, label, columns, every_column=every_column), list)
    if is_workbook(stream.peek()):
        return sheet_pieces(workbook_sheets(stream, label, columns), label, columns)
    if head[:1] == "{" or is_json(head):
        records, parse = cut_json(as_text(stream, encoding), head, label, encoding)
        return pieces_of(records, partial(_objects, parse, label))
    text = lines(as_text(stream, encoding), label, LONGEST_FIELD)
    return sheet_pieces([delimited_sheet(text, label, columns, encoding)], label, columns)


def sheet_pieces(sheets: Iterable[Sheet], label: str, columns: Columns) -> Iterator[TablePiece]:
    """Of every sheet that has the header. A workbook's other sheets are about something else."""
    has_header, first = False, None
    for sheet in sheets:
        has_header |= sheet.has_header
        if sheet.has_header:
            yield from pieces_of(sheet.rows, partial(_sheet_rows, Header.of(sheet, columns), columns))
        else:
            first = first or next((cells for _, cells, _ in sheet.rows), None)
    if not has_header:
        raise InputError(_no_header(first, label, columns))


def _sheet_rows(header: Header, columns: Columns, rows: list[Cells]) -> Rows:
    for line, _, row, fault in header.records(rows):
        yield replace(fault, id=columns.of(row).get("id", "").strip()) if fault else (line, row)


def _no_header(first: list[str] | None, label: str, columns: Columns) -> str:
    if first is None:
        return f"{label}: the file is empty."
    needed = " and ".join(columns.names[field][0] for field in columns.required)
    every = ",".join(names[0] for names in columns.names.values())
    return (
        f"{place(label, 1)}: no header row names the columns {needed}; the table begins "
        f"{quoted(','.join(first))}. {columns.advice}Add a row such as: {every}"
    )


def _objects(parse: JsonParser, label: str, records: list[tuple[int, str]]) -> Rows:
    for value in starmap(parse, records):
        if isinstance(value, Fault) or isinstance(value[1], dict):
            yield value
        else:
            yield Fault(place(label, value[0]), "json", "this is no JSON object. Write each record as {…}.")


def under_columns(rows: Rows, columns: Columns) -> Iterator[tuple[int, Row] | Fault]:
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
