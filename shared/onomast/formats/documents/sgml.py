"""Cutting a TAC source file into its documents. It is not well-formed, so no XML parser reads it."""

import re
from collections.abc import Iterator
from typing import TextIO

from onomast.errors import quoted
from onomast.formats.faults import Fault, place
from onomast.formats.limits import LONGEST_DOCUMENT
from onomast.records import Document
from onomast.text.markup import unescape

_CHUNK = 1 << 18
_LONGEST_TAG = 4_000
_DOC_TAG = re.compile(rf"<(/?)[Dd][Oo][Cc](?:\s[^<>]{{0,{_LONGEST_TAG - 10}}})?>")
_ID = re.compile(
    r"""<doc\s(?:[^<>]*?\s)?(?:doc)?id\s*=\s*(?:"([^"<>]*)"|'([^'<>]*)'|([^\s<>]+))|<doc(?:id|no)>([^<]*)""",
    re.I,
)
_TAG = re.compile(r"<!--[^<]*?-->|<[^<>]*>|\ufeff")


def holds_documents(opening: str) -> bool:
    """Whether a <DOC> comes before any prose. A declaration, a comment or a root may stand first."""
    tag = _DOC_TAG.search(opening) if opening[:1] == "<" else None
    return tag is not None and not _TAG.sub("", opening[: tag.start()]).strip()


def read_sgml(text: TextIO, label: str) -> Iterator[tuple[int, Document] | Fault]:
    """Each document with its first line. Its text runs from its opening tag through its closing tag."""
    parts: list[str] = []
    size = 0
    line = first_line = 1
    for piece, closes in _pieces(text):
        if closes is False:
            if parts:
                yield _unclosed(parts, place(label, first_line))
            parts, size, first_line = [piece], len(piece), line
        elif parts:
            size += len(piece)
            if size - len(piece) <= LONGEST_DOCUMENT:
                parts.append(piece)
            if closes:
                whole = "".join(parts)
                yield first_line, Document(_id(whole), whole, markup=True)
                parts = []
        elif not piece.isspace() and (stray := _TAG.sub("", piece).strip()):
            at = line + piece.count("\n", 0, max(piece.find(stray[:10]), 0))
            reason = f"the text {quoted(stray)} is in no document. Put it inside a <DOC>."
            yield Fault(place(label, at), "sgml", reason)
        line += piece.count("\n")
    if parts:
        yield _unclosed(parts, place(label, first_line))


def _pieces(text: TextIO) -> Iterator[tuple[str, bool | None]]:
    """The file as opening tags (False), closing tags (True) and runs of anything else (None)."""
    tail = ""
    while chunk := text.read(_CHUNK):
        buffer, done = tail + chunk, 0
        for tag in _DOC_TAG.finditer(buffer):
            if tag.start() > done:
                yield buffer[done : tag.start()], None
            yield tag[0], bool(tag[1])
            done = tag.end()
        cut = buffer.rfind("<", max(done, len(buffer) - _LONGEST_TAG))
        cut = len(buffer) if cut < 0 else cut
        if cut > done:
            yield buffer[done:cut], None
        tail = buffer[cut:]
    if tail:
        yield tail, None


def _id(text: str) -> str:
    match = _ID.search(text, 0, 2 * _LONGEST_TAG)
    return unescape(match[match.lastindex or 0]).strip() if match else ""


def _unclosed(parts: list[str], where: str) -> Fault:
    id = _id("".join(parts[:4]))
    reason = f"document {quoted(id)} has no </DOC>, so it may be cut short. Restore its end."
    return Fault(where, "sgml", reason, id or None)
