"""What a reader yields in place of a record that it cannot use, and the checks that all readers share."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec import Struct

from onomast.errors import InputError, quoted
from onomast.formats.limits import LONGEST_DOCUMENT, LONGEST_ID
from onomast.records import Document

Code = Literal[
    "cells", "damaged", "encoding", "expansion", "extra", "field", "format", "header", "id", "json", "name",
    "no-document", "no-text", "password", "quote", "repeated-id", "sgml", "too-large", "unreadable",
]  # fmt: skip
"""A kind of fault. Faults of one kind have one fix."""

_NOT_TEXT = re.compile("[\x00\ud800-\udfff]")
_CONTROL = re.compile("[\x00-\x1f\x7f\x85\u2028\u2029\ud800-\udfff]")
_CODE = re.compile(r" \[([a-z-]+)\]\Z")
_LISTED = 10
"""The most rejections of one kind that are each given a line."""


class Fault(Struct, frozen=True):
    place: str
    """The file, and the line where there is one."""
    code: Code
    reason: str
    id: str | None = None
    """Of the record, if that much could be read."""

    def __str__(self) -> str:
        return f"{self.place}: {self.reason}"

    def coded(self) -> str:
        """As a job keeps it."""
        return printable(f"{self} [{self.code}]")


class FileError(InputError):
    """The rest of a file cannot be read. That ends a query file's job, but not the reading of a folder."""

    def __init__(self, fault: Fault) -> None:
        super().__init__(str(fault))
        self.fault = fault


def place(label: str, line: int) -> str:
    return f"{label}, line {line}"


def printable(message: str) -> str:
    """File names can hold bytes that are not text."""
    return message.encode(errors="backslashreplace").decode()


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


def undecodable(where: str, encoding: str, id: str | None = None) -> Fault:
    reason = (
        f"these bytes are not {encoding.upper()} text. Save the file as UTF-8, or name its encoding with "
        "--encoding (such as cp1252 or utf-16)."
    )
    return Fault(where, "encoding", reason, id)


def document_fault(document: Document, where: str) -> Fault | None:
    if problem := id_problem("document", document.id):
        return Fault(where, "id", problem, document.id)
    if len(document.text) > LONGEST_DOCUMENT:
        reason = (
            f"document {quoted(document.id)} is longer than the limit of {LONGEST_DOCUMENT:,} characters. "
            "Split it into several."
        )
        return Fault(where, "too-large", reason, document.id)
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


def by_code(reasons: Iterable[str]) -> Iterator[str]:
    """A line for each of a few rejections, and for many of one kind their count and the first of them."""
    examples: dict[str, list[str]] = {}
    counts: dict[str, int] = {}
    for reason in reasons:
        code = match[1] if (match := _CODE.search(reason)) else ""
        counts[code] = counts.get(code, 0) + 1
        if counts[code] <= _LISTED:
            examples.setdefault(code, []).append(reason)
    for code, count in counts.items():
        if count <= _LISTED:
            yield from examples[code]
        else:
            yield f"{count:,} {'for one cause' if code else 'in all'}. The first is {examples[code][0]}"
