"""Rows of cells under a header, whether a CSV file or a workbook holds them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from onomast.errors import quoted
from onomast.formats.faults import Fault, FileError, place
from onomast.formats.tables.rows import Columns, Row

ROWS_TO_THE_HEADER = 30

Cells = tuple[int, list[str], Fault | None]
"""A row's first line, its cells, and what is wrong with it."""

_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")


class Sheet(NamedTuple):
    label: str
    rows: Iterator[Cells]
    """From the header on, or from the top if there is none."""
    has_header: bool
    """Some row names the required columns."""


def as_text_cell(value: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell. `records_of` takes it off again."""
    return "'" + value if _FORMULA.match(value) else value


def _unguarded(value: str) -> str:
    return value[1:] if value[:1] == "'" and _FORMULA.match(value) else value


def header_index(head: Iterable[list[str]], columns: Columns) -> int | None:
    """Titles and notes may stand above it. Under a full row, one cell that says "text" is only data."""
    widest = 0
    for index, cells in enumerate(head):
        fields = columns.match(cells)
        is_below_rows = len(columns.required) == len(fields) == 1 and widest >= max(len(cells), 2)
        if fields.keys() >= set(columns.required) and not is_below_rows:
            return index
        widest = max(widest, sum(map(bool, cells)))
    return None


def usual_rows(head: Iterable[list[str]]) -> list[list[str]]:
    """For a message about a table with no header: the rows that have the usual number of cells."""
    filled = list(filter(any, head))
    widths = Counter(map(len, filled))
    width = max(widths, key=lambda width: (width > 1 and widths[width] > 1, widths[width]), default=0)
    return [cells for cells in filled if len(cells) == width]


def records_of(sheet: Sheet, columns: Columns) -> Iterator[tuple[int, int, Row, Fault | None]]:
    """Each row's first line, its number from 1, its cells by heading, and what is wrong with it."""
    line, header, fault = next(sheet.rows)
    if fault:
        raise FileError(fault)
    headings = [heading.strip() for heading in header]
    for at in columns.match(headings).values():
        if headings[at] in headings[at + 1 :]:
            reason = f"two columns are called {quoted(headings[at])}. Keep one."
            raise FileError(Fault(place(sheet.label, line), "header", reason))
    width = max(at for at, heading in enumerate(headings) if heading) + 1
    for number, (line, cells, fault) in enumerate(sheet.rows, 1):
        joined = "".join(cells)
        if cells == header or not joined.strip():
            continue
        if not fault and "".join(cells[width:]).strip():
            reason = (
                f"the row has {len(cells)} cells and the header has {width}. "
                "Put quotes around a cell that holds the delimiter, or give the last column a heading."
            )
            fault = Fault(place(sheet.label, line), "cells", reason)
        if "'" in joined:
            cells = list(map(_unguarded, cells))
        cells += [""] * (width - len(cells))
        yield line, number, dict(zip(headings[:width], cells, strict=False)), fault
