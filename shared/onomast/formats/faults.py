"""What a reader yields in place of a record that it cannot use, and the checks that all readers share."""

import re

from msgspec import Struct

from onomast.errors import InputError, quoted
from onomast.formats.limits import LONGEST_DOCUMENT, LONGEST_ID
from onomast.records import Document

_NOT_TEXT = re.compile("[\x00\ud800-\udfff]")
_CONTROL = re.compile("[\x00-\x1f\x7f\x85\u2028\u2029\ud800-\udfff]")


class Fault(Struct, frozen=True):
    place: str
    """The file, and the line where there is one."""
    reason: str
    id: str | None = None
    """Of the record, if that much could be read."""

    def __str__(self) -> str:
        return f"{self.place}: {self.reason}"


class Overflow(Fault, frozen=True):
    """A file that expands past the limit."""


class Skipped(Struct, frozen=True):
    """An earlier output that lies among the documents."""

    place: str


class FileError(InputError):
    """The rest of a file cannot be read. That ends a query file's job, but not the reading of a folder."""

    def __init__(self, fault: Fault) -> None:
        super().__init__(str(fault))
        self.fault = fault


def place(label: str, line: int) -> str:
    return f"{label}, line {line}"


def undecoded_at(text: str) -> int | None:
    """The offset of the first NUL, or of the first byte that the encoding could not read."""
    try:
        if not text.isascii():
            text.encode()
        if "\x00" not in text:
            return None
    except UnicodeEncodeError:
        pass
    match = _NOT_TEXT.search(text)
    return match.start() if match else None


def encoding_reason(encoding: str) -> str:
    return (
        f"these bytes are not {encoding.upper()} text. Save the file as UTF-8, or name its encoding with "
        "--encoding (such as cp1252 or utf-16)."
    )


def document_problem(document: Document) -> str | None:
    if problem := id_problem("document", document.id):
        return problem
    if len(document.text) > LONGEST_DOCUMENT:
        return (
            f"document {quoted(document.id)} is longer than the limit of {LONGEST_DOCUMENT:,} characters. "
            "Split it into several."
        )
    return None


def id_problem(kind: str, id: str) -> str | None:
    """Why an id could not be stored, or written into a line of a TAC file."""
    if not id:
        return f"a {kind} has no id. Give it one."
    if len(id) > LONGEST_ID:
        return (
            f"the {kind} id {quoted(id)} has {len(id):,} characters, and the limit is {LONGEST_ID}. "
            "Shorten it."
        )
    if not id.isprintable() and _CONTROL.search(id):
        return f"the {kind} id {quoted(id)} holds a tab, a line break or a byte that is not text. Rename it."
    return None
