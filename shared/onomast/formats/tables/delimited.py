"""CSV and TSV as spreadsheets save them, and cells that a spreadsheet will not run as formulas."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterator
from itertools import chain, islice, pairwise
from typing import TextIO

from onomast.errors import InputError, quoted
from onomast.formats.faults import Fault, FileError, encoding_reason, place, undecoded_at
from onomast.formats.files import lines
from onomast.formats.limits import LONGEST_DOCUMENT, LONGEST_FIELD
from onomast.formats.tables.jsonlines import is_json, read_json, under_columns
from onomast.formats.tables.rows import Columns, Row

LINES_TO_THE_HEADER = 30

Header = tuple[int, str, list[str]]
"""Its index among the lines, its delimiter and its cells."""

_DELIMITERS = "\t,;|"
_UNCLOSED = (
    "a quote opens a cell here and nothing closes it properly, so reading stops here. "
    'Close it, and write a quote inside a cell as "".'
)
_SWALLOWED = (
    "a quote opens a cell here that runs to line {}, over lines that look like rows. "
    'Write a quote inside a cell as "", or save the table as JSON Lines.'
)
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")


def as_text_cell(value: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell. `read_table` takes it off again."""
    return "'" + value if _FORMULA.match(value) else value


def _cell(value: str) -> str:
    return value[1:] if value[:1] == "'" and _FORMULA.match(value) else value


def find_header(head: list[str], columns: Columns) -> Header | None:
    """Titles and notes may stand above it. Under a full row, one cell that says "text" is only data."""
    widest = dict.fromkeys(_DELIMITERS, 0)
    for index, line in enumerate(head):
        splits = {delimiter: _split(line, delimiter) for delimiter in _DELIMITERS}
        # Punctuation in a heading does not count, so ",text" is a heading too if commas do not part it.
        for delimiter, cells in sorted(splits.items(), key=lambda split: -len(split[1])):
            fields = columns.match(cells)
            is_below_rows = len(columns.required) == len(fields) == 1 and widest[delimiter] >= max(
                len(cells), 2
            )
            if fields.keys() >= set(columns.required) and not is_below_rows:
                return index, delimiter, cells
        if line[:4] != "sep=":
            widest = {mark: max(widest[mark], sum(map(bool, splits[mark]))) for mark in splits}
    return None


def likeliest_table(head: list[str]) -> list[list[str]]:
    """For a message: the rows from the first that has the usual number of cells."""

    def rows(delimiter: str) -> list[list[str]]:
        split = [cells for line in head if any(cells := _split(line, delimiter)) and line[:4] != "sep="]
        widths = Counter(map(len, split))
        width = max(widths, key=lambda width: (width > 1 and widths[width] > 1, widths[width]), default=0)
        return [cells for cells in split if len(cells) == width]

    return max(map(rows, _DELIMITERS), key=lambda rows: (bool(rows) and len(rows[0]) > 1, len(rows)))


def _split(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line[:LONGEST_FIELD]], delimiter=delimiter, skipinitialspace=True), [])


def read_table(
    text: TextIO, label: str, columns: Columns, encoding: str
) -> Iterator[tuple[int, Row] | Fault]:
    """Each row with its first line, under the columns' own names."""
    return table_rows(lines(text, label, LONGEST_FIELD), label, columns, encoding)


def table_rows(
    rest: Iterator[str], label: str, columns: Columns, encoding: str
) -> Iterator[tuple[int, Row] | Fault]:
    head = list(islice(rest, LINES_TO_THE_HEADER))
    header = find_header(head, columns)
    if header is None or undecoded_at(head[header[0]]) is not None:
        raise InputError(_no_header(head, label, columns, encoding))
    fields = columns.match(header[2])
    for line, _, cells, problem in table_cells(chain(head, rest), label, header, columns, encoding):
        row = {field: cells[at] for field, at in fields.items()}
        yield Fault(place(label, line), problem, row.get("id", "").strip()) if problem else (line, row)


def table_cells(
    source: Iterator[str], label: str, header: Header, columns: Columns, encoding: str
) -> Iterator[tuple[int, int, list[str], str | None]]:
    """Each row's first line, its number from 1, a cell for each heading, and what is wrong with it."""
    index, delimiter, headings = header
    for at in columns.match(headings).values():
        if headings[at] in headings[at + 1 :]:
            reason = f"two columns are called {quoted(headings[at])}. Keep one."
            raise FileError(Fault(place(label, index + 1), reason))
    width = max(at for at, heading in enumerate(headings) if heading.strip()) + 1
    rows = _rows(islice(source, index + 1, None), label, delimiter, index + 1, len(headings))
    for number, (line, cells, problem) in enumerate(rows, 1):
        joined = "".join(cells)
        if cells == headings or not joined.strip():
            continue
        if undecoded_at(joined) is not None:
            problem = encoding_reason(encoding)
        elif "".join(cells[width:]).strip():
            problem = (
                f"the row has {len(cells)} cells and the header has {width}. "
                f"Put quotes around a cell that holds {quoted(delimiter)}."
            )
        if "'" in joined:
            cells = list(map(_cell, cells))
        yield line, number, cells + [""] * (len(headings) - len(cells)), problem


def _rows(
    source: Iterator[str], label: str, delimiter: str, number: int, width: int
) -> Iterator[tuple[int, list[str], str | None]]:
    """Blank lines are no rows. In a TSV a quote may be an ordinary character, even at the start of a cell."""
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_DOCUMENT + 1))
    again: deque[str] = deque()
    taken: list[str] = []

    def take() -> str:
        taken.append(again.popleft() if again else next(source, ""))
        return taken[-1]

    for line in iter(take, ""):
        number += 1
        problem = None
        if '"' not in line:
            cells: list[str] | None = line.rstrip("\r\n").split(delimiter)
        else:
            reader = csv.reader(
                chain([line], iter(take, "")), delimiter=delimiter, skipinitialspace=True, strict=True
            )
            try:
                cells = next(reader)
            except csv.Error:
                cells = None
        if later := list(filter(None, taken[1:])):
            are_rows = _are_rows([line, *later[: None if cells else 1]], delimiter, width)
            if delimiter == "\t" and are_rows and (cells is None or _have_like_keys([line, *later])):
                again.extendleft(reversed(later))
                cells, later = None, []
            elif cells is None:
                raise FileError(Fault(place(label, number), _UNCLOSED))
            elif are_rows and (delimiter == "\t" or _are_numbered([line, *later], delimiter)):
                problem = _SWALLOWED.format(number + len(later))
        if line.strip("\r\n "):
            yield number, cells or _loosely(line.rstrip("\r\n"), delimiter), problem
        number += len(later)
        taken.clear()


def _are_rows(lines: list[str], delimiter: str, width: int) -> bool:
    """Whether each line that a quoted cell runs over is a whole row by itself. Indented prose is none."""
    filled = [line for line in lines if line.strip()]
    return width > 1 and all(
        line.count(delimiter) == width - 1 and not line.startswith(delimiter) for line in filled
    )


def _have_like_keys(lines: list[str]) -> bool:
    """Whether the first cells, or else the last, all look like ids of one kind."""
    rows = [line.rstrip("\r\n").split("\t") for line in lines if line.strip()]
    for at in (0, -1):
        shapes = {(cells[at].split() == [cells[at]], any(map(str.isdigit, cells[at]))) for cells in rows}
        if len(shapes) == 1 and shapes.pop()[0]:
            return True
    return False


def _are_numbered(lines: list[str], delimiter: str) -> bool:
    """Commas are too common in prose for their count to show much, unless the lines count up as rows do."""
    keys = [line.partition(delimiter)[0] for line in lines]
    if len(keys) < 3 or not all(key.isdecimal() and len(key) < 19 for key in keys):
        return False
    return all(int(after) == int(before) + 1 for before, after in pairwise(keys))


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
    """Rows from a table or from JSON, whichever the file's opening shows it to be."""
    if opening[:1] == "{" or is_json(opening):
        return under_columns(read_json(text, opening, label, encoding), label, columns)
    return read_table(text, label, columns, encoding)
