"""Gold and answers without a header, in TAC's layouts of every year and in neleval's."""

import csv
import re
from collections.abc import Iterator
from itertools import islice

from onomast.formats.benchmarks.notation import FOUND_ID, TYPES, confidence_of
from onomast.formats.faults import Fault, place, undecodable, undecoded_at
from onomast.formats.tables.rows import Row

_OFFSET = re.compile(r"[0-9]{1,12}")
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')


def tac_rows(
    source: Iterator[str], label: str, encoding: str, skip: int
) -> Iterator[tuple[int, Row] | Fault]:
    """`skip` is the number of lines up to the end of a header."""
    delimiter: str | None = ""
    for number, line in islice(enumerate(source, 1), skip, None):
        line = line.lstrip("\ufeff")
        if undecoded_at(line) is not None:
            yield undecodable(place(label, number), encoding)
        elif line.strip(" \t\r\n,;") and not (line.startswith("#") and "\t" not in line):
            if delimiter == "":
                # A title may hold commas, but the query id before it holds none.
                mark = re.match(r"\s*[^\s,;]*([,;])", line)
                delimiter = "\t" if "\t" in line else mark[1] if mark else None
            yield number, _tac_row(_cells(line.strip(" \r\n"), delimiter))


def _tac_row(cells: list[str]) -> Row:
    """Both layouts that have a span count its end inclusively."""
    if len(cells) > 5 and (span := FOUND_ID.fullmatch(cells[3])):
        # TAC from 2015: run, mention id, name, document:start-end, link, type, kind, confidence.
        extent = {"doc_id": span[1], "start": span[2], "end": int(span[3]) + 1, "is_neleval": True}
        return {**extent, "link": cells[4], "type": cells[5], "confidence": cells[-1]}
    second, third = [*cells, "", ""][1:3]
    # A link may be a number such as 1984, but a confidence is at most 1.
    if (
        _OFFSET.fullmatch(second)
        and _OFFSET.fullmatch(third)
        and (int(third) > 1 or (len(cells) > 3 and int(second) <= int(third)))
    ):
        # neleval: document, start, end, and then a link, a score and a type for each candidate.
        keys = ("link", "confidence", "type")
        listed = [dict(zip(keys, cells[at : at + 3], strict=False)) for at in range(3, len(cells), 3)]
        best = max(listed, key=confidence_of, default={})
        return {"doc_id": cells[0], "start": second, "end": int(third) + 1, "is_neleval": True, **best}
    confidence = next(filter(None, reversed(cells[2:])), None)
    return {
        "id": cells[0],
        "link": second,
        "type": third if third.lower() in TYPES else None,
        "confidence": confidence,
    }


def _cells(line: str, delimiter: str | None) -> list[str]:
    if delimiter in (",", ";"):
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    cells = [cell.strip() for cell in line.split(delimiter if "\t" in line else None)]
    # Quotes are part of a title such as "Heroes", unless a spreadsheet doubled them or quoted every cell.
    every = line.startswith('"')
    return [
        match[1].replace('""', '"')
        if (match := _QUOTED.fullmatch(cell)) and (every or '""' in cell)
        else cell
        for cell in cells
    ]
