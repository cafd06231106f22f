"""Reading labels: TAC's gold files of every year, labelled spans, and answers in every format."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import get_args

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from onomast.errors import InputError, quoted
from onomast.formats.benchmarks.annotated import annotated_documents, gold_rows, is_annotated
from onomast.formats.benchmarks.notation import FOUND_ID, as_link, as_type, confidence_of
from onomast.formats.benchmarks.tacrows import tac_rows
from onomast.formats.benchmarks.tacxml import xml_pieces
from onomast.formats.faults import Fault, place
from onomast.formats.files import as_text, lines, open_input, opening, without_compression
from onomast.formats.limits import LONGEST_LINE
from onomast.formats.queries import QUERY_COLUMNS
from onomast.formats.tables import parquet
from onomast.formats.tables.delimited import delimited_sheet, find_header, split
from onomast.formats.tables.jsonlines import is_json
from onomast.formats.tables.reader import rows_in, sheet_pieces, table_pieces, under_columns
from onomast.formats.tables.rows import Columns, FieldError, Row, offset_field, text_field
from onomast.formats.tables.sheets import ROWS_TO_THE_HEADER, Sheet
from onomast.formats.tables.workbook import is_workbook, workbook_sheets
from onomast.records import Answer, EntityType, Ids

_NIL = re.compile(r"NIL[0-9]*")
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
        "type": ("type", "entity_type", "ner_type"),
        "spans": ("spans", "mentions"),
    },
    required=("id",),
)
_SPAN_COLUMNS = Columns(_COLUMNS.names, required=("doc_id", "start", "end"))
# In a document's own spans, annotation tools put the type under "label".
_NESTED_COLUMNS = Columns(
    {**_COLUMNS.names, "link": ("link", "link_id", "entity_id"), "type": ("type", "entity_type", "label")}, ()
)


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
    type: EntityType | None = None
    """UKN is a type that Onomast lacks, such as MISC. None is no type at all."""
    entity: int | None = None
    """Once it is resolved against a KB: the entity's number, -1 for NIL, or None if the KB lacks it."""


class Labels(Struct):
    """A file's labels by query id. One that has only a span goes by the id of a name found there."""

    by_id: dict[str, Label] = {}
    has_ids: bool = True
    documents: dict[str, tuple[int, int] | None] = {}
    """Those that the file lists with their spans, each with the range that was labelled if not all was."""
    is_neleval: bool = False
    """It is in one of neleval's forms, which have no line for a document without names."""
    has_links: bool = False
    """CoNLL's tags give only spans and types."""
    ids: Ids | None = None
    """Once it is resolved against a KB: what its links were."""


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


def labels_of(answers: Iterable[Answer]) -> Labels:
    """A run that was never written to a file."""
    run = Labels(has_links=True)
    for answer in answers:
        row = msgspec.to_builtins(replace(answer, nil=None, candidates=()))
        row["candidates"] = [{"title": each.title, "kb_id": each.kb_id} for each in answer.candidates]
        if answer.link is None:
            row |= dict.fromkeys(_LINKS)
        run.by_id[answer.query_id] = _label(row, _span(row))
    return run


def span_in_id(id: str) -> Span | None:
    """That of a found name's id, which is all that TAC's formats say of its place."""
    match = FOUND_ID.fullmatch(id)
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
                about.has_links = about.has_links or any(key in row for key in (*_LINKS, "nil_cluster"))
                about.is_neleval |= "is_neleval" in row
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
        row = _NESTED_COLUMNS.of(span)
        # ELEVANT's benchmarks label concepts too, and the parts of a name.
        optional = row.get("optional") or span.get("name") is False or span.get("parent") is not None
        yield row | {"id": None, "doc_id": doc_id, "optional": optional}


def _span(row: Row) -> Span | None:
    start, end = offset_field(row, "start"), offset_field(row, "end")
    if start is None or end is None or not (doc_id := text_field(row, "doc_id")):
        return None
    return Span(doc_id, start, end, text_field(row, "field"))


def _records(path: Path, encoding: str) -> Iterator[tuple[int, Row] | Fault]:
    label, name = str(path), without_compression(path.name)
    with open_input(path) as stream:
        head = opening(stream, encoding)
        if parquet.is_parquet(stream.peek()) or is_json(head):
            columns = Columns(_COLUMNS.names, required=())
            yield from under_columns(rows_in(table_pieces(stream, label, columns, encoding)), columns)
        elif is_workbook(stream.peek()):
            for sheet in workbook_sheets(stream, label, Columns(_COLUMNS.names, required=())):
                yield from _table(_tab_separated(sheet), sheet.label, encoding)
        elif is_annotated(name.lower(), head):
            yield from gold_rows(annotated_documents(stream, name, label, encoding))
        elif head[:1] == "<":
            for line, row in chain.from_iterable(each.read() for each in xml_pieces(stream, label, encoding)):
                yield line, {"id": row.get("id"), "link": row.get("entity", "")}
        else:
            yield from _table(lines(as_text(stream, encoding), label, LONGEST_LINE), label, encoding)


def _tab_separated(sheet: Sheet) -> Iterator[str]:
    """A line for each of its rows, empty ones too."""
    done = 0
    for line, cells, _ in sheet.rows:
        yield from ["\n"] * (line - done - 1)
        yield "\t".join(" ".join(cell.split()) for cell in cells) + "\n"
        done = line


def _table(source: Iterator[str], label: str, encoding: str) -> Iterator[tuple[int, Row] | Fault]:
    """With a header that names a link or a span, or else in one of TAC's layouts."""
    first = list(islice(source, ROWS_TO_THE_HEADER))
    source, header = chain(first, source), find_header(first, _COLUMNS)
    fields = _COLUMNS.match(split(first[header[0]], header[1])) if header else {}
    columns = _COLUMNS if fields.keys() & set(_LINKS) else _SPAN_COLUMNS
    if find_header(first, columns):
        sheet = delimited_sheet(source, label, columns, encoding)
        return under_columns(rows_in(sheet_pieces([sheet], label, columns)), columns)
    # Past the first column, "ID" is a title and no heading.
    return tac_rows(source, label, encoding, header[0] + 1 if header and fields["id"] == 0 else 0)


def _label(row: Row, span: Span | None) -> Label:
    given, title, kb_id, wikidata_id = (as_link(text_field(row, field)) for field in _LINKS)
    link = given or text_field(row, "nil_cluster") or title or kb_id or wikidata_id
    # JSON's null says NIL. An empty cell says nothing, unless the line is there for its span.
    if not (link or span) and all(row.get(field, "") is not None for field in _LINKS):
        raise FieldError("the query has no link. Give an id, a title or NIL after its query id and a tab.")
    listed = row.get("candidates")
    candidates = None
    if isinstance(listed, list):
        names = (c.get(key) for c in listed if isinstance(c, dict) for key in ("title", "kb_id"))
        candidates = frozenset(as_link(name) for name in names if isinstance(name, str))
    optional = str(row.get("optional")).lower() in ("true", "1", "yes")
    return Label(
        link or "NIL",
        kb_id or None,
        confidence_of(row),
        candidates,
        title or None,
        wikidata_id or None,
        span,
        optional,
        as_type(row.get("type")),
    )
