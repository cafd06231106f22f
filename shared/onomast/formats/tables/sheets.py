"""Rows of cells under a header, whether a CSV file or a workbook holds them."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, Self

from onomast.errors import quoted
from onomast.formats.faults import Fault, FileError, place
from onomast.formats.tables.rows import Columns, Row

ROWS_TO_THE_HEADER = 30

Cells = tuple[int, Any, Fault | None]
"""A row's first line, its cells or the text that holds them, and what is wrong with it."""

_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")


class Sheet(NamedTuple):
    label: str
    rows: Iterator[Cells]
    """From the header on, or from the top if there is none."""
    has_header: bool
    """Some row names the required columns."""
    split: Callable[[Any], list[str]] = list
    """Gives a row's cells. Those of a text are parted late, by whichever process makes its record."""


def as_text_cell(value: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell. `Header.records` takes it off again."""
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


class Header(NamedTuple):
    """All that is needed to make records of a sheet's other rows."""

    label: str
    split: Callable[[Any], list[str]]
    cells: list[str]
    headings: list[str]

    @classmethod
    def of(cls, sheet: Sheet, columns: Columns) -> Self:
        """It takes the sheet's first row."""
        line, row, fault = next(sheet.rows)
        if fault:
            raise FileError(fault)
        headings = [heading.strip() for heading in sheet.split(row)]
        for at in columns.match(headings).values():
            if headings[at] in headings[at + 1 :]:
                reason = f"two columns are called {quoted(headings[at])}. Keep one."
                raise FileError(Fault(place(sheet.label, line), "header", reason))
        width = max(at for at, heading in enumerate(headings) if heading) + 1
        return cls(sheet.label, sheet.split, sheet.split(row), headings[:width])

    def records(self, rows: Iterable[Cells]) -> Iterator[tuple[int, int, Row, Fault | None]]:
        """Each row's first line, its number among these from 1, its cells by heading, and what is wrong."""
        width = len(self.headings)
        for number, (line, row, fault) in enumerate(rows, 1):
            joined = "".join(cells := self.split(row))
            if cells == self.cells or not joined.strip():
                continue
            if not fault and "".join(cells[width:]).strip():
                reason = (
                    f"the row has {len(cells)} cells and the header has {width}. "
                    "Put quotes around a cell that holds the delimiter, or give the last column a heading."
                )
                fault = Fault(place(self.label, line), "cells", reason)
            if "'" in joined:
                cells = list(map(_unguarded, cells))
            cells += [""] * (width - len(cells))
            yield line, number, dict(zip(self.headings, cells, strict=False)), fault
