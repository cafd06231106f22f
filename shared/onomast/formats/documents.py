"""Documents: TAC's layouts, JSON Lines, tables and plain text, wherever `folders` finds them."""

import io
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from msgspec import Struct

from onomast.errors import InputError, quoted
from onomast.formats.faults import Fault, encoding_reason, id_problem, place, undecoded_at
from onomast.formats.files import as_text, codec, opening
from onomast.formats.folders import read_files
from onomast.formats.jsonlines import NOT_LINES, is_one_value, read_jsonlines
from onomast.formats.limits import LONGEST_DOCUMENT
from onomast.formats.queries import QUERY_COLUMNS, as_query
from onomast.formats.rows import Columns, FieldError, Row, text_field
from onomast.formats.sgml import holds_documents, read_sgml
from onomast.formats.tables import find_header, read_table
from onomast.records import Document, Query

_COLUMNS = Columns(
    {
        "id": ("doc_id", "id", "document_id"),
        "text": ("text", "content", "contents", "body"),
        "spans": ("spans", "queries", "mentions"),
    },
    required=("text",),
)
_TABLE_COLUMNS = Columns({field: _COLUMNS.names[field] for field in ("id", "text")}, required=("text",))
_TABLES = (".csv", ".tsv")
_NOT_TEXT = (".doc", ".docx", ".gif", ".jpeg", ".jpg", ".odt", ".pdf", ".png", ".pptx", ".xls", ".xlsx")
_JSON = (".jsonl", ".ndjson", ".json")
_MARKUP = (".xml", ".sgm", ".sgml", ".html", ".htm")


class Found(Struct, frozen=True):
    document: Document
    file: str
    """The path under the folder. With the line, it orders a corpus that has no query file."""
    place: str
    spans: tuple[Query | Fault, ...] | None = None


def read_documents(root: Path, encoding: str = "utf-8") -> Iterator[Found | Fault]:
    codec(encoding)
    return read_files(root, partial(_read_file, encoding=encoding))


def document_problem(document: Document) -> str | None:
    if problem := id_problem("document", document.id):
        return problem
    if len(document.text) > LONGEST_DOCUMENT:
        return (
            f"document {quoted(document.id)} is longer than the limit of {LONGEST_DOCUMENT:,} characters. "
            "Split it into several."
        )
    return None


def _read_file(name: str, label: str, stream: io.BufferedReader, encoding: str) -> Iterator[Found | Fault]:
    head = opening(stream, encoding)
    text = as_text(stream, encoding)
    if name.lower().endswith(_NOT_TEXT):
        yield Fault(label, "it is not a text file. Save its text as .txt, or move it away.", name)
    elif head[:1] == "<" and "<!ENTITY" in head:
        reason = "the file defines its own entities, and those are never expanded. Write their text out."
        yield Fault(place(label, text.read(1 << 16).partition("<!ENTITY")[0].count("\n") + 1), reason)
    elif name.lower().endswith(_JSON) and is_one_value(head):
        yield Fault(place(label, 1), NOT_LINES)
    elif name.lower().endswith(_JSON) or head.startswith('{"'):
        for record in read_jsonlines(text, label, _COLUMNS, encoding):
            yield record if isinstance(record, Fault) else _from_row(record[1], name, label, record[0])
    elif name.lower().endswith(_TABLES) and find_header(head.splitlines()[:1], _TABLE_COLUMNS):
        try:
            for row in read_table(text, label, _TABLE_COLUMNS, encoding):
                yield row if isinstance(row, Fault) else _from_row(row[1], name, label, row[0])
        except InputError as error:
            raise InputError(f"{error} For texts of over 100,000 characters, use JSON Lines.") from None
    elif holds_documents(head):
        for cut in read_sgml(text, label):
            yield cut if isinstance(cut, Fault) else _checked(cut[1], name, label, cut[0], encoding)
    else:
        markup = head[:1] == "<" and name.lower().endswith(_MARKUP)
        # A text stream sets aside as much memory as it is asked for, so ask for little at first.
        content = text.read(1 << 16)
        if len(content) == 1 << 16:
            content += text.read(LONGEST_DOCUMENT)
        yield _checked(Document(name, content, markup), name, label, 1, encoding)


def _checked(document: Document, name: str, label: str, line: int, encoding: str) -> Found | Fault:
    if (at := undecoded_at(document.text)) is not None:
        line += document.text.count("\n", 0, at)
        return Fault(place(label, line), encoding_reason(encoding), document.id)
    if problem := document_problem(document):
        return Fault(place(label, line), problem, document.id)
    return Found(document, name, place(label, line))


def _from_row(row: Row, name: str, label: str, line: int) -> Found | Fault:
    where = place(label, line)
    try:
        id = text_field(row, "id") or f"{name}:{line}"
    except FieldError as error:
        return Fault(where, f"a document: {error}")
    text, spans = row.get("text"), row.get("spans")
    if not isinstance(text, str):
        return Fault(where, f'document {quoted(id)} has no string under "text". Put its text there.', id)
    if "\x00" in text:
        return Fault(where, f"document {quoted(id)} holds a NUL character. Take that out.", id)
    if spans is not None and not isinstance(spans, list):
        return Fault(where, f'the spans of {quoted(id)} are no list. Write [{{"start": 0, "end": 5}}].', id)
    document = Document(id, text)
    if problem := document_problem(document):
        return Fault(where, problem, id)
    own = None if spans is None else tuple(_span(span, id, label, line) for span in spans)
    return Found(document, name, where, own)


def _span(span: object, doc_id: str, label: str, line: int) -> Query | Fault:
    row: Row
    if isinstance(span, dict):
        values = list(span.values())
        row = {field: values[at] for field, at in QUERY_COLUMNS.match(list(span)).items()}
        row.setdefault("name", span.get("text"))
    elif isinstance(span, list) and len(span) >= 2:
        row = {"start": span[0], "end": span[1]}
    elif isinstance(span, str):
        row = {"name": span}
    else:
        reason = f'the span {quoted(str(span))} is not understood. Write {{"start": 0, "end": 5}} or [0, 5].'
        return Fault(place(label, line), reason)
    if row.get("id") is None:
        where = row.get("name") if row.get("start") is None else f"{row['start']}-{row.get('end')}"
        row["id"] = f"{doc_id}:{where}"
    return as_query(row | {"doc_id": doc_id}, 0, label, line)
