"""Documents that are the rows of a table or the objects of a JSON file."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, islice, starmap
from typing import IO, Any

from msgspec.structs import replace

from onomast.formats.documents.fields import Choices, Placed, Record, Selector, advice, listed
from onomast.formats.faults import Fault, place
from onomast.formats.parallel import Piece, pieces_of
from onomast.formats.tables import parquet
from onomast.formats.tables.jsonlines import JsonParser
from onomast.formats.tables.rows import FieldError
from onomast.formats.tables.sheets import ROWS_TO_THE_HEADER, Header, Sheet, usual_rows
from onomast.records import LeftOut

_Pieces = Iterator[Piece[Placed | Fault | LeftOut]]
"""Their `read` takes a selector."""

_DEEPEST_ENVELOPE = 3
_FIRST_ROWS = 64


def json_pieces(
    records: Iterator[tuple[int, str]], parse: JsonParser, is_lines: bool, name: str, label: str
) -> _Pieces:
    """What was read is not lost if the file breaks off after it."""

    def piece(values: Piece[Any], is_last: bool) -> Piece[Placed | Fault | LeftOut]:
        return Piece(partial(_json_documents, values, is_last, is_lines, name, label), values.size)

    held = None
    try:
        for values in pieces_of(records, partial(starmap, parse)):
            if held:
                yield piece(held, False)
            held = values
    except Exception:
        if held:
            yield piece(held, False)
        raise
    if held:
        yield piece(held, True)


def _json_documents(
    values: Piece[Any], is_last: bool, is_lines: bool, name: str, label: str, selector: Selector
) -> Iterator[Placed | Fault]:
    number = values.numbers.start and values.numbers.start + selector.seen.enveloped
    for value in values.read():
        if isinstance(value, Fault):
            number += 1
            yield value
            continue
        line, outer = value
        for record in _unwrapped(outer, selector, is_alone=is_last and values.numbers.stop == 1):
            number, where = number + 1, place(label, line)
            if not is_lines or record is not outer:
                where += f", record {number}"
            if isinstance(record, dict):
                yield selector.document(record, name, where, number)
            else:
                yield Fault(where, "json", 'this is no JSON object. Write each document as {"text": "…"}.')
    selector.seen.enveloped = 0 if is_last else number - values.numbers.stop


def _unwrapped(value: Any, selector: Selector, *, is_alone: bool) -> list[Any]:
    """Web services put their records into an envelope, such as {"text": "OK", "articles": […]}.

    A record with prose of its own is none, and nor is one of many that have a text. What those hold besides
    is named as unread.
    """
    if not isinstance(value, dict) or (selector.has_prose(value) if is_alone else selector.has_text(value)):
        return [value]
    has_text = selector.has_text(value)
    lists = [
        (holder, key, members)
        for holder, key in _lists(value, _DEEPEST_ENVELOPE if is_alone else 0)
        if (members := [each for each in holder[key] if isinstance(each, dict) and selector.has_text(each)])
    ]
    if has_text or len(lists) != 1 or lists[0][0] is not value:
        lists = [each for each in lists if any(map(selector.has_prose, each[2]))]
    records = [record for holder, key, _ in lists for record in holder.pop(key)]
    if has_text or not records:
        return [*records, value]
    selector.note(value)
    return records


def _lists(holder: dict[str, Any], depth: int) -> Iterator[tuple[dict[str, Any], str]]:
    for key, value in holder.items():
        if isinstance(value, list) and key != "spans":
            yield holder, key
        elif isinstance(value, dict) and depth:
            yield from _lists(value, depth - 1)


def sheet_pieces(sheets: Iterable[Sheet], choices: Choices, name: str) -> Iterator[Piece[Any] | LeftOut]:
    """A workbook's rows are numbered on from sheet to sheet."""
    before, has_header, textless = 0, False, []
    for sheet in sheets:
        if sheet.has_header:
            has_header = True
            for rows in pieces_of(sheet.rows, Header.of(sheet, choices.header).records):
                yield Piece(partial(_sheet_documents, rows, before, name, sheet.label), rows.size)
                before += len(rows.numbers)
        elif head := usual_rows(cells for _, cells, _ in islice(sheet.rows, ROWS_TO_THE_HEADER)):
            records = [dict(zip(head[0], cells, strict=False)) for cells in head[1:]]
            textless.append((head[0], records, sheet.label))
    if has_header:
        yield from (LeftOut("sheets", 1, label) for _, _, label in textless)
    elif textless:
        yield Piece(partial(_textless, *textless[0], name), 0)


def _sheet_documents(
    rows: Piece[Any], before: int, name: str, label: str, selector: Selector
) -> Iterator[Placed | Fault]:
    for line, number, record, fault in rows.read():
        record.pop("spans", None)  # A cell is text, so it holds none.
        if fault is None:
            yield selector.document(record, name, place(label, line), before + number)
            continue
        try:
            yield replace(fault, id=selector.id_of(record, name, before + number))
        except FieldError:
            yield fault


def parquet_pieces(stream: IO[bytes], choices: Choices, name: str, label: str) -> _Pieces:
    selector = Selector(choices)
    with parquet.open_parquet(stream, label) as table:
        wanted = selector.wanted(table.headings)
        rows = table.rows(lambda each: each in wanted or table.is_text(each))
        first = list(islice(rows, _FIRST_ROWS))
        if first and not any(map(selector.has_text, first)):
            yield Piece(partial(_textless, table.headings, first, label, name), 0)
            return
        some: Piece[tuple[int, Record]]
        for some in pieces_of(enumerate(chain(first, rows), 1), list):
            yield Piece(partial(_parquet_documents, some, table.headings, name, label), some.size)


def _parquet_documents(
    rows: Piece[Any], headings: list[str], name: str, label: str, selector: Selector
) -> list[Placed | Fault]:
    selector.note_headings(headings)
    return [selector.document(row, name, f"{label}, row {number}", number) for number, row in rows.read()]


def _textless(
    headings: list[str], records: Iterable[Record], label: str, name: str, selector: Selector
) -> list[Fault]:
    selector.note_headings(headings)
    wanted = listed(selector.choices.text_fields or ["text"])
    reason = f"the table has its text in no column called {wanted}. Its columns are {listed(headings)}."
    return [Fault(label, "header", f"{reason} {advice(records)}", name)]
