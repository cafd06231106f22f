"""Reading labels: TAC's gold files of every year, and answers in every format that we write."""

import csv
import math
import re
import unicodedata
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import get_args

from msgspec import Struct

from onomast.errors import InputError, quoted
from onomast.formats.faults import Fault, encoding_reason, place, undecoded_at
from onomast.formats.files import as_text, lines, open_input, opening
from onomast.formats.jsonlines import is_json
from onomast.formats.limits import LONGEST_FIELD
from onomast.formats.rows import Columns, FieldError, Row, text_field
from onomast.formats.tables import find_header, read_records, table_rows
from onomast.formats.tacxml import read_query_elements
from onomast.records import EntityType

_NIL = re.compile(r"NIL[0-9]*")
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')
_COLUMNS = Columns(
    {
        "id": ("query_id", "id", "qid"),
        "link": ("link", "link_id", "entity_id", "entity", "gold", "label", "answer"),
        "title": ("title",),
        "kb_id": ("kb_id",),
        "nil_cluster": ("nil_cluster",),
        "confidence": ("confidence",),
        "candidates": ("candidates",),
    },
    required=("id",),
)


class Label(Struct, frozen=True):
    """One line of a gold or answer file."""

    link: str
    """A NIL id, a title with underscores, or the id that a TAC file gives."""
    kb_id: str | None = None
    """Where the line gives an id beside the title."""
    confidence: float = 0.0
    candidates: frozenset[str] | None = None
    """Their titles and ids, where the format lists them."""


def is_nil(label: str) -> bool:
    """`NIL` and `NIL0042` are NILs. `NILFS` is a title."""
    return _NIL.fullmatch(label) is not None


def read_gold(path: Path, *, encoding: str = "utf-8") -> dict[str, str]:
    gold: dict[str, str] = {}
    for line, id, label in _labels(path, encoding):
        if gold.setdefault(id, label.link) != label.link:
            raise InputError(
                f"{place(str(path), line)}: query {quoted(id)} is {quoted(label.link)} here and "
                f"{quoted(gold[id])} above. Keep one line."
            )
    if not gold:
        raise InputError(f"{path}: the file holds no labels. Each line needs a query id, a tab and a link.")
    if set(gold.values()) <= set(get_args(EntityType)):
        raise InputError(f"{path}: the second column holds types. Put each query's link before its type.")
    return gold


def read_run(path: Path, *, encoding: str = "utf-8") -> dict[str, Label]:
    """Of several lines for one query, the most confident counts, as in TAC."""
    run: dict[str, Label] = {}
    for _, id, label in _labels(path, encoding):
        if id not in run or label.confidence > run[id].confidence:
            run[id] = label
    return run


def _labels(path: Path, encoding: str) -> Iterator[tuple[int, str, Label]]:
    for record in _records(path, encoding):
        if isinstance(record, Fault):
            raise InputError(str(record))
        line, row = record
        try:
            id = text_field(row, "id")
            if not id:
                raise FieldError("it has no query id. Begin the line with one.")
            yield line, id, _label(row)
        except FieldError as error:
            raise InputError(f"{place(str(path), line)}: {error}") from None


def _records(path: Path, encoding: str) -> Iterator[tuple[int, Row] | Fault]:
    label = str(path)
    with open_input(path) as stream:
        head = opening(stream, encoding)
        if head[:1] == "<":
            for line, row in read_query_elements(stream, label, encoding):
                yield line, {"id": row.get("id"), "link": row.get("entity", "")}
        elif is_json(head):
            yield from read_records(as_text(stream, encoding), head, label, _COLUMNS, encoding)
        else:
            rest = lines(as_text(stream, encoding), label, LONGEST_FIELD)
            first = list(islice(rest, 30))
            header = find_header(first, _COLUMNS)
            fields = _COLUMNS.match(header[2]) if header else {}
            if fields.keys() & {"link", "title", "kb_id"}:
                yield from table_rows(chain(first, rest), label, _COLUMNS, encoding)
            else:
                # Past the first column, "ID" is a title and no heading.
                skip = header[0] + 1 if header and fields["id"] == 0 else 0
                yield from _tac_rows(chain(first, rest), label, encoding, skip)


def _tac_rows(
    source: Iterator[str], label: str, encoding: str, skip: int
) -> Iterator[tuple[int, Row] | Fault]:
    delimiter: str | None = ""
    for number, line in islice(enumerate(source, 1), skip, None):
        line = line.lstrip("\ufeff")
        if undecoded_at(line) is not None:
            yield Fault(place(label, number), encoding_reason(encoding))
        elif line.strip(" \t\r\n,;") and not (line.startswith("#") and "\t" not in line):
            if delimiter == "":
                # A title may hold commas, but the query id before it holds none.
                mark = re.match(r"\s*[^\s,;]*([,;])", line)
                delimiter = "\t" if "\t" in line else mark[1] if mark else None
            cells = _cells(line.strip(" \r\n"), delimiter)
            confidence = next(filter(None, reversed(cells[2:])), None)
            yield (
                number,
                {"id": cells[0], "link": cells[1] if len(cells) > 1 else "", "confidence": confidence},
            )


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


def _label(row: Row) -> Label:
    kb_id = text_field(row, "kb_id")
    link = text_field(row, "link") or text_field(row, "nil_cluster") or text_field(row, "title") or kb_id
    # JSON's null says NIL. An empty cell says nothing.
    if not link and all(row.get(field, "") is not None for field in ("link", "title", "kb_id")):
        raise FieldError("the query has no link. Give an id, a title or NIL after its query id and a tab.")
    listed = row.get("candidates")
    candidates = None
    if isinstance(listed, list):
        names = (c.get(key) for c in listed if isinstance(c, dict) for key in ("title", "kb_id"))
        candidates = frozenset(_as_link(name) for name in names if isinstance(name, str))
    return Label(_as_link(link) or "NIL", _as_link(kb_id) or None, _confidence(row), candidates)


def _as_link(title: str) -> str:
    return "_".join(unicodedata.normalize("NFC", title).split())


def _confidence(row: Row) -> float:
    try:
        value = float(str(row.get("confidence")).replace(",", "."))
    except ValueError:  # A gold file has other things in its last column.
        return 0.0
    return value if math.isfinite(value) else 0.0
