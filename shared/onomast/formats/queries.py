"""Query files: TAC's XML, JSON, CSV, TSV, Excel and Parquet."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from onomast.formats.benchmarks.tacxml import xml_pieces
from onomast.formats.faults import Fault, id_problem, place
from onomast.formats.files import open_input, opening
from onomast.formats.parallel import Piece
from onomast.formats.tables.reader import TablePiece, table_pieces, under_columns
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
QueryFields = tuple[str, str, str, int | None, int | None]
"""A query without its position, which only the whole corpus tells."""
_Parsed = tuple[int, QueryFields | Fault]
"""With its line."""
QueryPiece = Piece[_Parsed]
"""Its `read` takes the number of queries before it."""


def read_queries(path: Path, encoding: str = "utf-8") -> Iterator[tuple[int, Query | Fault]]:
    """Each query with its line, in the file's order. Ends are exclusive, whatever the format."""
    position = 0
    for piece in query_pieces(path, encoding):
        for line, query in piece.read(position):
            yield line, query if isinstance(query, Fault) else Query(*query, position)
            position += 1


def query_pieces(path: Path, encoding: str) -> Iterator[QueryPiece]:
    label, before = str(path), 0
    with open_input(path) as stream:
        # A UTF-16 file read as UTF-8 has NULs between its letters.
        if opening(stream, encoding).lstrip("\x00")[:1] == "<":
            for piece in xml_pieces(stream, label, encoding):
                yield Piece(partial(_tac_queries, piece, label), piece.size)
            return
        for rows in table_pieces(stream, label, QUERY_COLUMNS, encoding):
            numbers = range(before, before := before + len(rows.numbers))
            yield Piece(partial(_table_queries, rows, label), rows.size, numbers)


def parsed_queries(pieces: Iterable[QueryPiece], blanks: int) -> tuple[list[_Parsed], int]:
    """`blanks` counts the rows of a table that held no query, before these pieces and then with them."""
    parsed: list[_Parsed] = []
    for read, _, numbers in pieces:
        parsed += (queries := list(read(numbers.start - blanks)))
        blanks += len(numbers) - len(queries) if numbers else 0
    return parsed, blanks


def _table_queries(piece: TablePiece, label: str, before: int) -> Iterator[_Parsed]:
    for number, record in enumerate(under_columns(piece.read(), QUERY_COLUMNS), before + 1):
        if isinstance(record, Fault):
            yield 0, record
        else:
            line, row = record
            row.setdefault("id", f"Q{number}")
            yield line, as_query(row, place(label, line))


def as_query(row: Row, where: str) -> QueryFields | Fault:
    id = ""
    try:
        id = text_field(row, "id")
        if problem := id_problem("query", id):
            return Fault(where, "id", problem)
        name, doc_id = text_field(row, "name"), text_field(row, "doc_id")
        if not doc_id:
            raise FieldError("it names no document. Give the document's id.", "no-document")
        return id, name, doc_id, offset_field(row, "start"), offset_field(row, "end")
    except FieldError as error:
        return Fault(where, error.code, f"query {id}: {error}" if id else f"a query: {error}", id or None)


def _tac_queries(piece: Piece[tuple[int, Row]], label: str, _: int) -> list[_Parsed]:
    return [(line, _tac_query(row, label, line)) for line, row in piece.read()]


def _tac_query(row: Row, label: str, line: int) -> QueryFields | Fault:
    id, name, doc_id = row.get("id", "").strip(), row.get("name", ""), row.get("docid", "").strip()
    start, end = row.get("beg", ""), row.get("end", "")
    # Some names of 2014 are escaped twice.
    name = unescape(name).strip()
    usual = start.isdecimal() and end.isdecimal() and len(start) < 10 and len(end) < 10
    if usual and doc_id and not id_problem("query", id):
        return id, name, doc_id, int(start), int(end) + 1
    query = as_query(
        {"id": id, "name": name, "doc_id": doc_id, "start": start, "end": end}, place(label, line)
    )
    return query if isinstance(query, Fault) or query[4] is None else (*query[:4], query[4] + 1)
