"""Documents that are the rows of a table or the objects of a JSON file."""

from collections.abc import Iterable, Iterator
from itertools import chain, count, islice, repeat
from typing import IO, Any

from msgspec.structs import replace

from onomast.formats.documents.fields import Placed, Record, Selector, advice, listed
from onomast.formats.faults import Fault, place
from onomast.formats.tables import parquet
from onomast.formats.tables.rows import FieldError
from onomast.formats.tables.sheets import ROWS_TO_THE_HEADER, Sheet, records_of, usual_rows
from onomast.records import LeftOut

_Value = tuple[int, Any] | Fault

_DEEPEST_ENVELOPE = 3
_FIRST_ROWS = 64


def json_documents(
    values: Iterator[_Value], is_lines: bool, selector: Selector, name: str, label: str
) -> Iterator[Placed | Fault]:
    numbers = count(1)
    for value, is_alone in _each_if_alone(values):
        if isinstance(value, Fault):
            next(numbers)
            yield value
            continue
        line, outer = value
        for record in _unwrapped(outer, selector, is_alone=is_alone):
            number, where = next(numbers), place(label, line)
            if not is_lines or record is not outer:
                where += f", record {number}"
            if isinstance(record, dict):
                yield selector.document(record, name, where, number)
            else:
                yield Fault(where, "json", 'this is no JSON object. Write each document as {"text": "…"}.')


def _each_if_alone(values: Iterator[_Value]) -> Iterator[tuple[_Value, bool]]:
    """The first value is not lost if the file breaks off after it."""
    first = list(islice(values, 1))
    try:
        second = list(islice(values, 1))
    except Exception:
        yield first[0], False
        raise
    yield from zip(chain(first, second, values), repeat(not second))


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


def sheet_documents(
    sheets: Iterable[Sheet], selector: Selector, name: str
) -> Iterator[Placed | Fault | LeftOut]:
    """A workbook's rows are numbered on from sheet to sheet."""
    before, has_header, textless = 0, False, []
    for sheet in sheets:
        if not sheet.has_header:
            if rows := usual_rows(cells for _, cells, _ in islice(sheet.rows, ROWS_TO_THE_HEADER)):
                records = [dict(zip(rows[0], cells, strict=False)) for cells in rows[1:]]
                textless.append(_textless(rows[0], records, selector, sheet.label, name))
            continue
        number, has_header = 0, True
        for line, number, record, fault in records_of(sheet, selector.header):
            record.pop("spans", None)  # A cell is text, so it holds none.
            if fault is None:
                yield selector.document(record, name, place(sheet.label, line), before + number)
                continue
            try:
                yield replace(fault, id=selector.id_of(record, name, before + number))
            except FieldError:
                yield fault
        before += number
    yield from [LeftOut("sheets", 1, each.place) for each in textless] if has_header else textless[:1]


def parquet_documents(
    stream: IO[bytes], selector: Selector, name: str, label: str
) -> Iterator[Placed | Fault]:
    with parquet.open_parquet(stream, label) as table:
        wanted = selector.wanted(table.headings)
        selector.note_headings(table.headings)
        rows = table.rows(lambda each: each in wanted or table.is_text(each))
        first = list(islice(rows, _FIRST_ROWS))
        if first and not any(map(selector.has_text, first)):
            yield _textless(table.headings, first, selector, label, name)
            return
        for number, record in enumerate(chain(first, rows), 1):
            yield selector.document(record, name, f"{label}, row {number}", number)


def _textless(
    headings: list[str], records: Iterable[Record], selector: Selector, label: str, name: str
) -> Fault:
    selector.note_headings(headings)
    wanted = listed(selector.choices.text_fields or ["text"])
    reason = f"the table has its text in no column called {wanted}. Its columns are {listed(headings)}."
    return Fault(label, "header", f"{reason} {advice(records)}", name)
