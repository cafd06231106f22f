"""The sheets of an Excel or OpenDocument workbook, with each cell as a CSV file would have it."""

import posixpath
import re
import zipfile
from collections.abc import Iterable, Iterator
from datetime import date, time
from functools import reduce
from itertools import chain, islice
from typing import IO, Any
from xml.etree import ElementTree

from onomast.formats.faults import Fault, FileError
from onomast.formats.files import open_package, seekable
from onomast.formats.tables.rows import Columns, plain_heading
from onomast.formats.tables.sheets import ROWS_TO_THE_HEADER, Cells, Sheet, header_index

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_DAMAGE = (zipfile.BadZipFile, ElementTree.ParseError, RuntimeError, LookupError, ValueError)
"""zipfile raises a RuntimeError for a member that is encrypted, or packed by a method that it lacks."""
# A formula whose value is an empty text has t="str".
_UNCOMPUTED = re.compile(
    rb'<c r="([A-Z]{1,3})(\d+)"(?![^<>]*t="str")[^<>]*+><f\b[^<]*+(?:</f>)?(?:<v ?/>|<v></v>)?</c>'
)


def is_workbook(head: bytes) -> bool:
    """For a file that can only be a table: it is a zip archive, or in Microsoft's older container."""
    return head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def workbook_sheets(
    stream: IO[bytes], label: str, columns: Columns, kept: Iterable[str] = ()
) -> Iterator[Sheet]:
    """Those that are shown and hold something. Each is in memory while it is read.

    `kept` are the headings of any other columns that will be read.
    """
    import python_calamine as calamine

    with seekable(stream) as source:
        try:
            package = open_package(source, label) if zipfile.is_zipfile(source) else None
            parts = _sheet_parts(package) if package else {}
            wanted = set(map(plain_heading, chain(kept, *columns.names.values())))
            source.seek(0)
            book = calamine.CalamineWorkbook.from_filelike(source)
            shown = [
                each.name
                for each in book.sheets_metadata
                if each.visible == calamine.SheetVisibleEnum.Visible
            ]
            for name in shown:
                if (sheet := book.get_sheet_by_name(name, load_merged_cells=False)).start is not None:
                    rows = _rows(sheet.iter_rows())
                    head = list(islice(rows, ROWS_TO_THE_HEADER))
                    index = header_index((cells for _, cells, _ in head), columns)
                    if index is not None and columns.required:
                        _name_margin(head[index][1])
                    its_label = f"{label}, sheet {name}" if len(shown) > 1 else label
                    if index is not None and package and name in parts:
                        line, headings, _ = head[index]
                        numbered = enumerate(map(plain_heading, headings), sheet.start[1] + 1)
                        read = {at for at, heading in numbered if heading in wanted}
                        _refuse_uncomputed(package.read(parts[name]), read, line, its_label)
                    yield Sheet(its_label, chain(head[index:], rows), index is not None)
        except calamine.PasswordError:
            reason = "the workbook has a password. Save a copy without one."
            raise FileError(Fault(label, "password", reason)) from None
        except (calamine.CalamineError, *_DAMAGE) as error:
            reason = f"it cannot be read as a workbook ({str(error)[:200]}). Save it again, or as CSV."
            raise FileError(Fault(label, "damaged", reason)) from None


def _sheet_parts(package: zipfile.ZipFile) -> dict[str, str]:
    """The member that holds each sheet of an .xlsx file, by the sheet's name."""
    listings, held = ("xl/workbook.xml", "xl/_rels/workbook.xml.rels"), set(package.namelist())
    if not held.issuperset(listings):
        return {}
    book, relations = (ElementTree.fromstring(package.read(each)) for each in listings)
    parts = {each.get("Id"): posixpath.join("/xl", each.get("Target", ""))[1:] for each in relations}
    return {
        sheet.get("name", ""): parts[id]
        for sheet in book.iterfind(".//{*}sheet")
        for key, id in sheet.items()
        if key.endswith("}id") and parts.get(id) in held
    }


def _refuse_uncomputed(content: bytes, columns: set[int], header_line: int, label: str) -> None:
    """Libraries write formulas with no value, which would read as empty. Columns count from 1."""
    for letters, line in (cell.groups() for cell in _UNCOMPUTED.finditer(content)):
        column = reduce(lambda sum, letter: 26 * sum + letter - ord("@"), letters, 0)
        if column in columns and int(line) > header_line:
            reason = (
                f"cell {(letters + line).decode()} holds a formula with no saved value. "
                "Open the workbook in Excel or LibreOffice, and save it."
            )
            raise FileError(Fault(label, "cells", reason))


def _name_margin(headings: list[str]) -> None:
    """People write notes beside a table. In a CSV file such a cell would show a misplaced delimiter."""
    for at in range(max(at for at, heading in enumerate(headings, 1) if heading), len(headings)):
        headings[at] = f"column {at + 1}"


def _rows(values: Iterator[list[Any]]) -> Iterator[Cells]:
    for line, row in enumerate(values, 1):
        if any(cells := list(map(_text, row))):
            yield line, cells, None


def _text(value: object) -> str:
    """A workbook keeps every number as a float, ids too."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    return value.isoformat() if isinstance(value, date | time) else str(value).replace("\x00", "\ufffd")
