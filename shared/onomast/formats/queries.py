"""Query files: TAC's XML, JSON, CSV, TSV, Excel and Parquet."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path

from onomast.formats.benchmarks.tacxml import Piece, pieces
from onomast.formats.faults import Fault, id_problem, place
from onomast.formats.files import open_input, opening
from onomast.formats.parallel import Step, spread
from onomast.formats.tables.reader import table_rows
from onomast.formats.tables.rows import Columns, FieldError, Row, offset_field, text_field
from onomast.records import Query
from onomast.text.markup import unescape

QUERY_COLUMNS = Columns(
    {
        "id": ("query_id", "id", "qid", "mention_id"),
        "name": ("name", "mention", "query_name", "surface"),
        "doc_id": ("doc_id", "document_id", "document", "doc", "file"),
        "start": ("start", "beg", "begin", "start_offset"),
        "end": ("end", "end_offset"),
    },
    required=("name", "doc_id"),
)
_Fields = tuple[str, str, str, int | None, int | None]
"""A query without its position. A tuple passes between processes several times faster."""
_Parsed = list[tuple[int, _Fields | Fault]]


def read_queries(
    path: Path, encoding: str = "utf-8", workers: int = 1
) -> Iterator[tuple[int, Query | Fault]]:
    """Each query with its line, in the file's order. Ends are exclusive, whatever the format."""
    label = str(path)
    with open_input(path) as stream:
        # A UTF-16 file read as UTF-8 has NULs between its letters.
        if opening(stream, encoding).lstrip("\x00")[:1] == "<":
            yield from _xml_queries(pieces(stream, label, encoding), workers)
            return
        for position, record in enumerate(table_rows(stream, label, QUERY_COLUMNS, encoding)):
            if isinstance(record, Fault):
                yield 0, record
            else:
                line, row = record
                row.setdefault("id", f"Q{position + 1}")
                yield line, as_query(row, position, place(label, line))


def as_query(row: Row, position: int, where: str) -> Query | Fault:
    id = ""
    try:
        id = text_field(row, "id")
        if problem := id_problem("query", id):
            return Fault(where, "id", problem)
        name, doc_id = text_field(row, "name"), text_field(row, "doc_id")
        if not doc_id:
            raise FieldError("it names no document. Give the document's id.", "no-document")
        return Query(id, name, doc_id, offset_field(row, "start"), offset_field(row, "end"), position)
    except FieldError as error:
        return Fault(where, error.code, f"query {id}: {error}" if id else f"a query: {error}", id or None)


def _xml_queries(parts: Iterable[Piece], workers: int) -> Iterator[tuple[int, Query | Fault]]:
    steps: Iterator[Step[_Parsed]] = (
        Step(partial(_tac_queries, each), list, len(each.text)) for each in parts
    )
    parsed: Iterator[_Parsed] = spread(steps, workers, len)
    for position, (line, query) in enumerate(chain.from_iterable(parsed)):
        yield line, query if isinstance(query, Fault) else Query(*query, position)


def _tac_queries(piece: Piece) -> _Parsed:
    return [(line, _tac_query(row, piece.label, line)) for line, row in piece.elements()]


def _tac_query(row: Row, label: str, line: int) -> _Fields | Fault:
    id, name, doc_id = row.get("id", "").strip(), row.get("name", ""), row.get("docid", "").strip()
    start, end = row.get("beg", ""), row.get("end", "")
    # Some names of 2014 are escaped twice.
    name = unescape(name).strip()
    usual = start.isdecimal() and end.isdecimal() and len(start) < 10 and len(end) < 10
    if usual and doc_id and not id_problem("query", id):
        return id, name, doc_id, int(start), int(end) + 1
    query = as_query(
        {"id": id, "name": name, "doc_id": doc_id, "start": start, "end": end}, 0, place(label, line)
    )
    if isinstance(query, Fault):
        return query
    return query.id, query.name, query.doc_id, query.start, None if query.end is None else query.end + 1
