"""CSV and TSV as spreadsheets save them, and cells that a spreadsheet will not run as formulas."""

import csv
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import TextIO

from onomast.errors import InputError, quoted
from onomast.formats.faults import Fault, encoding_reason, place, undecoded_at
from onomast.formats.files import lines
from onomast.formats.jsonlines import NOT_LINES, is_one_value, read_jsonlines
from onomast.formats.limits import LONGEST_FIELD
from onomast.formats.rows import Columns, Row

_DELIMITERS = "\t,;|"
_LINES_TO_THE_HEADER = 30
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")


def as_text_cell(value: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell. `read_table` takes it off again."""
    return "'" + value if _FORMULA.match(value) else value


def _cell(value: str) -> str:
    return value[1:] if value[:1] == "'" and _FORMULA.match(value) else value


def find_header(head: list[str], columns: Columns) -> tuple[int, str, list[str]] | None:
    """The header's index, its delimiter and its cells. Titles and notes may stand above it."""
    for index, line in enumerate(head):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            if columns.match(cells).keys() >= set(columns.required):
                return index, delimiter, cells
    return None


def read_table(
    text: TextIO, label: str, columns: Columns, encoding: str
) -> Iterator[tuple[int, Row] | Fault]:
    """Each row with its first line, under the columns' own names."""
    return table_rows(lines(text, label, LONGEST_FIELD), label, columns, encoding)


def table_rows(
    rest: Iterator[str], label: str, columns: Columns, encoding: str
) -> Iterator[tuple[int, Row] | Fault]:
    head = list(islice(rest, _LINES_TO_THE_HEADER))
    found = find_header(head, columns)
    if found is None or undecoded_at(head[found[0]]) is not None:
        raise InputError(_no_header(head, label, columns, encoding))
    index, delimiter, header = found
    fields = columns.match(header)
    for field, at in fields.items():
        if field in columns.match(header[at + 1 :]) and header[at] in header[at + 1 :]:
            raise InputError(
                f"{place(label, index + 1)}: two columns are called {quoted(header[at])}. Keep one."
            )
    width = max(at for at, heading in enumerate(header) if heading.strip()) + 1
    for number, cells in _rows(chain(head[index + 1 :], rest), label, delimiter, index + 1):
        joined = "".join(cells)
        if cells == header or not joined.strip():
            continue
        row = {field: _cell(cells[at]) if at < len(cells) else "" for field, at in fields.items()}
        if undecoded_at(joined) is not None:
            yield Fault(place(label, number), encoding_reason(encoding), row.get("id", "").strip())
        elif "".join(cells[width:]).strip():
            reason = (
                f"the row has {len(cells)} cells and the header has {width}. "
                f"Put quotes around a cell that holds {quoted(delimiter)}."
            )
            yield Fault(place(label, number), reason, row.get("id", "").strip())
        else:
            yield number, row


def _rows(source: Iterator[str], label: str, delimiter: str, number: int) -> Iterator[tuple[int, list[str]]]:
    for line in source:
        number += 1
        if '"' not in line:
            yield number, line.rstrip("\r\n").split(delimiter)
            continue
        reader = csv.reader(chain([line], source), delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            cells = next(reader)
        except csv.Error:
            if reader.line_num > 1:
                raise InputError(
                    f"{place(label, number)}: a quote opens a cell here and nothing closes it properly. "
                    'Close it, and write a quote inside a cell as "".'
                ) from None
            cells = _loosely(line.rstrip("\r\n"), delimiter)
        yield number, cells
        number += reader.line_num - 1


def _loosely(line: str, delimiter: str) -> list[str]:
    """A line typed by hand: spaces may follow a quoted cell, and a quote may be part of a name."""
    mark = re.escape(delimiter)
    cells = re.findall(rf'(?: *"((?:[^"]|"")*+)" *|([^{mark}]*)){mark}', line + delimiter)
    return [inside.replace('""', '"') or bare for inside, bare in cells]


def _no_header(head: list[str], label: str, columns: Columns, encoding: str) -> str:
    for number, line in enumerate(head, 1):
        if undecoded_at(line) is not None:
            return f"{place(label, number)}: {encoding_reason(encoding)} Save a workbook as CSV."
    first = next((line.strip() for line in head if line.strip()), None)
    if first is None:
        return f"{label}: the file is empty."
    needed = " and ".join(columns.names[field][0] for field in columns.required)
    every = ",".join(names[0] for names in columns.names.values())
    return (
        f"{place(label, 1)}: no header row names the columns {needed}; the file begins {quoted(first)}. "
        f"Add a row such as: {every}"
    )


def read_records(
    text: TextIO, opening: str, label: str, columns: Columns, encoding: str
) -> Iterator[tuple[int, Row] | Fault]:
    """Rows from a table or from JSON Lines, whichever the file's opening shows it to be."""
    if is_one_value(opening):
        raise InputError(f"{place(label, 1)}: {NOT_LINES}")
    read = read_jsonlines if opening[:1] == "{" else read_table
    return read(text, label, columns, encoding)
