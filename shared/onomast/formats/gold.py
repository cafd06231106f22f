"""Reading labels: TAC's gold files of every year, labelled spans, and answers in every format."""

import csv
import math
import re
import unicodedata
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import get_args
from urllib.parse import unquote

from msgspec import Struct

from onomast.errors import InputError, quoted
from onomast.formats.faults import Fault, encoding_reason, place, undecoded_at
from onomast.formats.files import as_text, lines, open_input, opening
from onomast.formats.limits import LONGEST_LINE
from onomast.formats.queries import QUERY_COLUMNS
from onomast.formats.tables import parquet
from onomast.formats.tables.delimited import LINES_TO_THE_HEADER, find_header, read_records, table_rows
from onomast.formats.tables.jsonlines import is_json
from onomast.formats.tables.rows import Columns, FieldError, Row, offset_field, text_field
from onomast.formats.tacxml import read_query_elements
from onomast.records import EntityType

_NIL = re.compile(r"NIL[0-9]*")
_OFFSET = re.compile(r"[0-9]{1,12}")
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')
_FOUND_ID = re.compile(r"(.+):([0-9]{1,12})-([0-9]{1,12})", re.S)
_WIKIDATA = re.compile(r"(?:https?://(?:www\.)?wikidata\.org/(?:wiki|entity)/|wd:)(Q[0-9]+)")
_WIKIPEDIA = re.compile(r"https?://[\w.-]+\.wikipedia\.org/wiki/(.+)")
_LINKS = ("link", "title", "kb_id", "wikidata_id")
_COLUMNS = Columns(
    {
        "id": ("query_id", "id", "qid"),
        "link": ("link", "link_id", "entity_id", "entity", "gold", "label", "answer"),
        **{
            name: (name,)
            for name in ("title", "kb_id", "wikidata_id", "nil_cluster", "confidence", "candidates")
        },
        **{name: QUERY_COLUMNS.names[name] for name in ("doc_id", "start", "end")},
        **{name: (name,) for name in ("field", "optional", "scored")},
        "spans": ("spans", "mentions"),
    },
    required=("id",),
)
_SPAN_COLUMNS = Columns(_COLUMNS.names, required=("doc_id", "start", "end"))
# In a document's own spans, annotation tools put the type under "label".
_NESTED_COLUMNS = Columns({**_COLUMNS.names, "link": ("link", "link_id", "entity_id")}, required=())


class Span(Struct, frozen=True):
    doc_id: str
    start: int
    end: int
    """Exclusive."""
    field: str = ""

    def __str__(self) -> str:
        """The id that a name found there has."""
        return f"{self.doc_id}:{self.field}{':' * bool(self.field)}{self.start}-{self.end}"


class Label(Struct, frozen=True):
    """One line of a gold or answer file."""

    link: str
    """A NIL id, a title with underscores, or an id."""
    kb_id: str | None = None
    """Where the line gives an id beside the link."""
    confidence: float = 0.0
    candidates: frozenset[str] | None = None
    """Their titles and ids, where the format lists them."""
    title: str | None = None
    wikidata_id: str | None = None
    span: Span | None = None
    optional: bool = False
    """To find this span is neither right nor wrong."""


class Labels(Struct):
    """A file's labels by query id. One that has only a span goes by the id of a name found there."""

    by_id: dict[str, Label] = {}
    has_ids: bool = True
    documents: dict[str, tuple[int, int] | None] = {}
    """Those that the file lists with their spans, each with the range that was labelled if not all was."""


def is_nil(label: str) -> bool:
    """`NIL` and `NIL0042` are NILs. `NILFS` is a title."""
    return _NIL.fullmatch(label) is not None


def read_gold(path: Path, *, encoding: str = "utf-8") -> dict[str, str]:
    return {id: label.link for id, label in read_gold_labels(path, encoding=encoding).by_id.items()}


def read_gold_labels(path: Path, *, encoding: str = "utf-8") -> Labels:
    gold = Labels()
    for line, id, label in _labels(path, encoding, gold):
        first = gold.by_id.setdefault(id, label)
        if first.optional:
            gold.by_id[id] = label
        elif first.link != label.link and not label.optional:
            raise InputError(
                f"{place(str(path), line)}: query {quoted(id)} is {quoted(label.link)} here and "
                f"{quoted(first.link)} above. Keep one line."
            )
    if not gold.by_id:
        raise InputError(f"{path}: the file holds no labels. Each line needs a query id, a tab and a link.")
    if {label.link for label in gold.by_id.values()} <= set(get_args(EntityType)):
        raise InputError(f"{path}: the second column holds types. Put each query's link before its type.")
    return gold


def read_run(path: Path, *, encoding: str = "utf-8") -> dict[str, Label]:
    return read_run_labels(path, encoding=encoding).by_id


def read_run_labels(path: Path, *, encoding: str = "utf-8") -> Labels:
    """Of several lines for one query, the most confident counts, as in TAC."""
    run = Labels()
    for _, id, label in _labels(path, encoding, run):
        if id not in run.by_id or label.confidence > run.by_id[id].confidence:
            run.by_id[id] = label
    return run


def span_in_id(id: str) -> Span | None:
    """That of a found name's id, which is all that TAC's formats say of its place."""
    match = _FOUND_ID.fullmatch(id)
    return Span(match[1], int(match[2]), int(match[3])) if match else None


def _labels(path: Path, encoding: str, about: Labels) -> Iterator[tuple[int, str, Label]]:
    """`about` is told what the file says besides its labels."""
    for record in _records(path, encoding):
        if isinstance(record, Fault):
            raise InputError(str(record))
        line, outer = record
        try:
            is_document = isinstance(outer.get("spans"), list) and "start" not in outer
            for row in _own_spans(outer, about) if is_document else [outer]:
                id, span = text_field(row, "id"), _span(row)
                if not (id or span):
                    raise FieldError(
                        "it has no query id. Begin the line with one, or give doc_id, start and end."
                    )
                about.has_ids &= bool(id)
                yield line, id or str(span), _label(row, span)
        except FieldError as error:
            raise InputError(f"{place(str(path), line)}: {error}") from None


def _own_spans(document: Row, about: Labels) -> Iterator[Row]:
    if not (doc_id := text_field(document, "doc_id") or text_field(document, "id")):
        raise FieldError("the document has no id. Give it the one that its answers have.")
    match document.get("scored"):
        case [int(start), int(end)]:
            about.documents[doc_id] = start, end
        case None:
            about.documents[doc_id] = None
        case _:
            raise FieldError('its "scored" is no range. Write [START, END].')
    for span in document["spans"]:
        if not isinstance(span, dict) or span.get("start") is None:
            raise FieldError('a span has no offsets. Write {"start": 0, "end": 5, "link": "…"}.')
        values = list(span.values())
        row = {field: values[at] for field, at in _NESTED_COLUMNS.match(list(span)).items()}
        # ELEVANT's benchmarks label concepts too, and the parts of a name.
        optional = row.get("optional") or span.get("name") is False or span.get("parent") is not None
        yield row | {"id": None, "doc_id": doc_id, "optional": optional}


def _span(row: Row) -> Span | None:
    start, end = offset_field(row, "start"), offset_field(row, "end")
    if start is None or end is None or not (doc_id := text_field(row, "doc_id")):
        return None
    return Span(doc_id, start, end, text_field(row, "field"))


def _records(path: Path, encoding: str) -> Iterator[tuple[int, Row] | Fault]:
    label = str(path)
    with open_input(path) as stream:
        head = opening(stream, encoding)
        if parquet.is_parquet(stream.peek()):
            yield from parquet.read_rows(stream, label, Columns(_COLUMNS.names, required=()))
        elif head[:1] == "<":
            for line, row in read_query_elements(stream, label, encoding):
                yield line, {"id": row.get("id"), "link": row.get("entity", "")}
        elif is_json(head):
            yield from read_records(as_text(stream, encoding), head, label, _COLUMNS, encoding)
        else:
            rest = lines(as_text(stream, encoding), label, LONGEST_LINE)
            first = list(islice(rest, LINES_TO_THE_HEADER))
            header = find_header(first, _COLUMNS)
            fields = _COLUMNS.match(header[2]) if header else {}
            if fields.keys() & set(_LINKS):
                yield from table_rows(chain(first, rest), label, _COLUMNS, encoding)
            elif find_header(first, _SPAN_COLUMNS):
                yield from table_rows(chain(first, rest), label, _SPAN_COLUMNS, encoding)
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
            yield number, _tac_row(_cells(line.strip(" \r\n"), delimiter))


def _tac_row(cells: list[str]) -> Row:
    """Both layouts that have a span count its end inclusively."""
    start, end = [*cells, "", ""][1:3]
    # A link may be a number such as 1984, but a confidence is at most 1.
    if (
        _OFFSET.fullmatch(start)
        and _OFFSET.fullmatch(end)
        and (int(end) > 1 or (len(cells) > 3 and int(start) <= int(end)))
    ):
        # neleval: document, start, end, and then a link, a score and a type for each candidate.
        listed = [
            {"link": cells[at], "confidence": "".join(cells[at + 1 : at + 2])}
            for at in range(3, len(cells), 3)
        ]
        best = max(listed, key=_confidence, default={})
        return {"doc_id": cells[0], "start": start, "end": int(end) + 1, **best}
    if len(cells) > 5 and (span := span_in_id(cells[3])):
        # TAC from 2015: run, mention id, name, document:start-end, link, type, kind, confidence.
        extent = {"doc_id": span.doc_id, "start": span.start, "end": span.end + 1}
        return {**extent, "link": cells[4], "confidence": cells[-1]}
    return {"id": cells[0], "link": start, "confidence": next(filter(None, reversed(cells[2:])), None)}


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


def _label(row: Row, span: Span | None) -> Label:
    given, title, kb_id, wikidata_id = (_as_link(text_field(row, field)) for field in _LINKS)
    link = given or text_field(row, "nil_cluster") or title or kb_id or wikidata_id
    # JSON's null says NIL. An empty cell says nothing, unless the line is there for its span.
    if not (link or span) and all(row.get(field, "") is not None for field in _LINKS):
        raise FieldError("the query has no link. Give an id, a title or NIL after its query id and a tab.")
    listed = row.get("candidates")
    candidates = None
    if isinstance(listed, list):
        names = (c.get(key) for c in listed if isinstance(c, dict) for key in ("title", "kb_id"))
        candidates = frozenset(_as_link(name) for name in names if isinstance(name, str))
    optional = str(row.get("optional")).lower() in ("true", "1", "yes")
    return Label(
        link or "NIL",
        kb_id or None,
        _confidence(row),
        candidates,
        title or None,
        wikidata_id or None,
        span,
        optional,
    )


def _as_link(written: str) -> str:
    if item := _WIKIDATA.fullmatch(written):
        return item[1]
    if article := _WIKIPEDIA.fullmatch(written):
        written = unquote(article[1])
    return "_".join(unicodedata.normalize("NFC", written).split())


def _confidence(row: Row) -> float:
    try:
        value = float(str(row.get("confidence")).replace(",", "."))
    except ValueError:  # A gold file has other things in its last column.
        return 0.0
    return value if math.isfinite(value) else 0.0
