"""Cutting a TAC source file into its documents. It is not well-formed, so no XML parser reads it."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import TextIO

from onomast.errors import quoted
from onomast.formats import parallel
from onomast.formats.faults import Fault, place
from onomast.formats.limits import LONGEST_DOCUMENT
from onomast.records import Document
from onomast.text.markup import unescape

_LONGEST_TAG = 4_000
_DOC = rf"[Dd][Oo][Cc](?:\s[^<>]{{0,{_LONGEST_TAG - 10}}})?>"
_OPENING, _CLOSING, _EITHER = (re.compile(start + _DOC) for start in ("<", "</", "</?"))
_LAST_OPENING = re.compile(f".*(<{_DOC})", re.S)
_ID = re.compile(
    r"""<doc\s(?:[^<>]*?\s)?(?:doc)?id\s*=\s*(?:"([^"<>]*)"|'([^'<>]*)'|([^\s<>]+))|<doc(?:id|no)>([^<]*)""",
    re.I,
)
_TAG = re.compile(r"<!--[^<]*?-->|<[^<>]*>|\ufeff")


def holds_documents(opening: str) -> bool:
    """Whether a <DOC> comes before any prose. A declaration, a comment or a root may stand first."""
    tag = _EITHER.search(opening) if opening[:1] == "<" else None
    return tag is not None and not _TAG.sub("", opening[: tag.start()]).strip()


def sgml_stretches(source: TextIO) -> Iterator[tuple[int, str]]:
    """The file, cut before some of its opening tags, with each stretch's first line."""
    held, line, lines_dropped = "", 1, 0
    try:
        while chunk := source.read(parallel.PIECE_SIZE):
            held += chunk
            if last := _LAST_OPENING.match(held, max(len(held) - len(chunk) - _LONGEST_TAG, 1)):
                whole, held = held[: last.start(1)], held[last.start(1) :]
                yield line, whole
                line, lines_dropped = line + whole.count("\n") + lines_dropped, 0
            elif len(held) > LONGEST_DOCUMENT + 2 * _LONGEST_TAG:  # It is too long without its middle too.
                lines_dropped += held.count("\n", LONGEST_DOCUMENT + _LONGEST_TAG, -_LONGEST_TAG)
                held = held[: LONGEST_DOCUMENT + _LONGEST_TAG] + held[-_LONGEST_TAG:]
    except Exception:
        if closing := _CLOSING.search(held):  # A whole document is not lost if the file breaks off after it.
            yield line, held[: closing.end()]
        raise
    yield line, held


def sgml_documents(text: str, label: str, line: int) -> Iterator[tuple[int, Document] | Fault]:
    """Each with its first line. Its text runs from its opening tag through its closing tag."""
    starts = [tag.start() for tag in _OPENING.finditer(text)]
    for number, (start, stop) in enumerate(pairwise([0, *starts, len(text)])):
        end = start
        if number:
            closing = _CLOSING.search(text, start, stop)
            whole = text[start : (end := closing.end() if closing else stop)]
            id = _id(whole)
            if closing or len(whole) > LONGEST_DOCUMENT:
                yield line, Document(id, whole, markup=True)
            else:
                reason = f"document {quoted(id)} has no </DOC>, so it may be cut short. Restore its end."
                yield Fault(place(label, line), "sgml", reason, id or None)
        if not (rest := text[end:stop]).isspace() and (stray := _TAG.sub("", rest).strip()):
            at = line + text.count("\n", start, end + max(rest.find(stray[:10]), 0))
            reason = f"the text {quoted(stray)} is in no document. Put it inside a <DOC>."
            yield Fault(place(label, at), "sgml", reason)
        line += text.count("\n", start, stop)


def _id(text: str) -> str:
    match = _ID.search(text, 0, 2 * _LONGEST_TAG)
    return unescape(match[match.lastindex or 0]).strip() if match else ""
