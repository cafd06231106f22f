"""CSV and TSV, as programs write them and as people type them.

A file has one delimiter, which its header shows. A cell is quoted if a quote opens it and another closes it,
with at most spaces outside them. Any other cell is taken as it is written, quotes and spaces included.
"""

import re
from collections import deque
from collections.abc import Iterator
from functools import cache, partial
from itertools import chain, islice
from typing import NamedTuple

from onomast.formats.faults import Fault, FileError, place, undecodable, undecoded_at
from onomast.formats.limits import LONGEST_FIELD, LONGEST_LINE
from onomast.formats.tables.rows import Columns
from onomast.formats.tables.sheets import ROWS_TO_THE_HEADER, Cells, Sheet, header_index, usual_rows

_DELIMITERS = "\t,;|"
_IN_QUOTES = r'(?:[^"]++|"")*+'
_UNCLOSED = (
    "a quote opens a cell here and nothing closes it properly, so reading stops here. "
    'Close it, and write a quote inside a cell as "".'
)
_AMBIGUOUS = (
    "a quote opens a cell here that runs to line {}, over lines that look like rows. "
    "If they are rows of documents, give --no-quotes. Otherwise save the table as CSV."
)


class _Grammar(NamedTuple):
    cell: re.Pattern[str]
    """A cell with the delimiter after it."""
    ends_open: re.Pattern[str]
    """A line that ends inside a quoted cell."""
    goes_on: re.Pattern[str]
    """A line that begins inside a quoted cell, and either closes it properly or not at all."""


@cache
def _grammar(delimiter: str) -> _Grammar:
    mark = re.escape(delimiter)
    cell = rf'(?> *"({_IN_QUOTES})" *{mark}|(?! *"{_IN_QUOTES}(?:" *[\r\n]*)?\Z)([^{mark}]*+){mark})'
    return _Grammar(
        re.compile(rf' *"({_IN_QUOTES})" *{mark}|([^{mark}]*+){mark}'),
        re.compile(rf'(?:{cell})*+ *"{_IN_QUOTES}\Z'),
        re.compile(rf'{_IN_QUOTES}(?:\Z|" *(?:[{mark}\r\n]|\Z))'),
    )


def split(row: str, delimiter: str, quotes: bool = True) -> list[str]:
    row = row.rstrip("\r\n")
    if not quotes or '"' not in row:
        return row.split(delimiter)
    cells = _grammar(delimiter).cell.findall(row + delimiter)
    return [inside.replace('""', '"') or bare for inside, bare in cells]


def _splits(head: list[str], delimiter: str) -> Iterator[list[str]]:
    return ([] if line[:4] == "sep=" else split(line[:LONGEST_FIELD], delimiter) for line in head)


def find_header(head: list[str], columns: Columns) -> tuple[int, str] | None:
    """Its index among the lines, and its delimiter."""
    found = []
    for delimiter in _DELIMITERS:
        if (index := header_index(_splits(head, delimiter), columns)) is not None:
            head = head[: index + 1]
            found.append((index, delimiter))
    # Punctuation in a heading does not count, so ",text" is a heading too if commas do not part it.
    return min(found, key=lambda each: (each[0], -head[-1].count(each[1])), default=None)


def delimited_sheet(
    lines: Iterator[str], label: str, columns: Columns, encoding: str, *, quotes: bool = True
) -> Sheet:
    """Without `quotes`, those of a TSV are ordinary characters."""
    head = list(islice(lines, ROWS_TO_THE_HEADER))
    if header := find_header(head, columns):
        index, delimiter = header
        quotes |= delimiter != "\t"
        rows = _rows(chain(head[index:], lines), label, delimiter, index, encoding, quotes)
        return Sheet(label, rows, True, partial(split, delimiter=delimiter, quotes=quotes))
    for number, line in enumerate(head, 1):
        if undecoded_at(line) is not None:
            raise FileError(undecodable(place(label, number), encoding))
    tables = (usual_rows(_splits(head, delimiter)) for delimiter in _DELIMITERS)
    likeliest = max(tables, key=lambda rows: (bool(rows) and len(rows[0]) > 1, len(rows)))
    return Sheet(label, ((0, cells, None) for cells in likeliest), False)


def _rows(
    source: Iterator[str], label: str, delimiter: str, number: int, encoding: str, quotes: bool
) -> Iterator[Cells]:
    """Blank lines are no rows, and nor is the fence that ends a table copied out of Markdown.

    Many programs that write TSV quote nothing, so there a quote may be text.
    """
    is_tsv, tabs = delimiter == "\t", None
    again: deque[str] = deque()

    def take() -> str:
        return again.popleft() if again else next(source, "")

    def is_row(line: str) -> bool:
        """Indented prose is none."""
        return line.count("\t") == tabs != 0 and not line.startswith("\t")

    grammar = _grammar(delimiter)
    for line in iter(take, ""):
        number += 1
        later: list[str] = []
        fault = None
        if quotes and '"' in line and grammar.ends_open.match(line):
            later, is_closed = _rest_of_row(iter(take, ""), grammar)
            rows = [is_row(each) for each in (line, *later) if each.strip()] if is_tsv else [False]
            if is_closed and all(rows):
                fault = Fault(place(label, number), "quote", _AMBIGUOUS.format(number + len(later)))
            elif not is_closed and (all(rows[:2]) or not later):
                again.extendleft(reversed(later))
                later = []
            elif not is_closed:
                raise FileError(Fault(place(label, number), "quote", _UNCLOSED))
        row = "".join([line, *later]) if later else line
        if undecoded_at(row) is not None:
            fault = undecodable(place(label, number), encoding)
        if line.strip("\r\n `"):
            tabs = len(split(row, delimiter, quotes)) - 1 if tabs is None else tabs
            yield number, row, fault
        number += len(later)


def _rest_of_row(source: Iterator[str], grammar: _Grammar) -> tuple[list[str], bool]:
    """The lines that a row's quoted cells run over, and whether the last of these is closed properly."""
    later, size = [], 0
    for line in source:
        later.append(line)
        if (size := size + len(line)) > LONGEST_LINE or ('"' in line and not grammar.goes_on.match(line)):
            break
        if '"' in line and not grammar.ends_open.match('" ' + line):
            return later, True
    return later, False
