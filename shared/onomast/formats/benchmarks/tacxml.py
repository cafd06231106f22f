"""The <query> elements of a TAC-KBP query file, of any year from 2009 to 2014.

A file is cut into pieces between its queries, so that several processes can parse it.
"""

import io
import re
from collections.abc import Iterator
from functools import partial
from typing import NoReturn
from xml.parsers import expat

from onomast.errors import InputError
from onomast.formats.charsets import declared_encoding
from onomast.formats.faults import place, undecodable, undecoded_at
from onomast.formats.files import as_text
from onomast.formats.limits import DEEPEST_XML, LONGEST_FIELD
from onomast.formats.parallel import Piece
from onomast.formats.tables.rows import Row

_CHUNK = 1 << 16
_LONGEST_PIECE = 10 * LONGEST_FIELD
_QUERY_OR_ASIDE = re.compile(r"<(?:(query)[\s/>]|!--.*?(?:-->|\Z)|!\[CDATA\[.*?(?:\]\]>|\Z))", re.I | re.S)
_CUT_SHORT = {
    expat.errors.codes[message]
    for message in (
        expat.errors.XML_ERROR_NO_ELEMENTS,
        expat.errors.XML_ERROR_UNCLOSED_TOKEN,
        expat.errors.XML_ERROR_PARTIAL_CHAR,
        expat.errors.XML_ERROR_UNCLOSED_CDATA_SECTION,
    )
}


def xml_pieces(stream: io.BufferedReader, label: str, encoding: str) -> Iterator[Piece[tuple[int, Row]]]:
    """They give each query's line, with its attributes and its children's text. A declared encoding wins."""
    encoding = declared_encoding(stream.peek()) or encoding
    source, opening, skipped = as_text(stream, encoding), "", 0
    # XML forbids even a blank line before its declaration, but a file typed by hand often has one.
    held = source.read(_CHUNK)
    held = held.lstrip() if held.lstrip().startswith("<?xml") else held
    while True:
        if (at := undecoded_at(held)) is not None:
            line = skipped + _lines(opening + held[:at]) + 1
            raise InputError(str(undecodable(place(label, line), encoding)))
        if not (more := source.read(_CHUNK)):
            yield Piece(partial(_elements, label, opening + held, skipped, True), len(held))
            return
        if not opening and (first := next(_query_starts(held, 0), 0)):
            opening, held = held[:first], held[first:]
        cut = _last_query_start(held)
        if cut or len(held) > _LONGEST_PIECE:
            yield Piece(partial(_elements, label, opening + held[: cut or None], skipped, False), len(held))
        skipped, held = skipped + _lines(held[:cut]), held[cut:] + more


def _query_starts(text: str, start: int) -> Iterator[int]:
    return (match.start() for match in _QUERY_OR_ASIDE.finditer(text, start) if match[1])


def _last_query_start(text: str) -> int:
    """Only a comment or the like makes it necessary to search from the start."""
    near_the_end = 0 if "<!" in text else max(text.rfind("<query "), 0)
    return max(_query_starts(text, near_the_end), default=0)


def _lines(text: str) -> int:
    return text.count("\n") or text.count("\r")


def _elements(label: str, text: str, lines_skipped: int, is_last: bool) -> list[tuple[int, Row]]:
    """`text` has whole queries, after what stands before the file's first query."""
    return _Parser(label, lines_skipped).parse(text, is_last)


class _Parser:
    def __init__(self, label: str, lines_skipped: int) -> None:
        self._label = label
        self._lines_skipped = lines_skipped
        self._finished: list[tuple[int, Row]] = []
        self._row: Row | None = None
        self._line = self._depth = self._query_depth = 0
        self._text: list[str] = []
        self._root = ""
        self._expat = expat.ParserCreate()
        self._expat.buffer_text = True
        self._expat.StartElementHandler = self._start
        self._expat.EndElementHandler = self._end
        self._expat.CharacterDataHandler = self._text.append
        self._expat.EntityDeclHandler = self._expat.SkippedEntityHandler = self._entity

    def parse(self, text: str, is_last: bool) -> list[tuple[int, Row]]:
        try:
            self._expat.Parse(text, is_last)
        except expat.ExpatError as error:
            self._refuse(_reason(error))
        if not self._finished and len(text) > _LONGEST_PIECE:
            self._refuse(
                f"no <query> has ended in the last {_LONGEST_PIECE:,} characters. Is this a query file?"
            )
        if self._row is not None:
            self._refuse("a <query> is still open where the next begins. Close it with </query>.")
        return self._finished

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        self._root = self._root or name
        self._depth += 1
        if self._depth > DEEPEST_XML:
            self._refuse(f"elements nest deeper than the limit of {DEEPEST_XML}. Is this a query file?")
        if self._row is None:
            if name.lower() == "query":
                self._row = {key.lower(): value for key, value in attributes.items()}
                self._line, self._query_depth = self._line_now(), self._depth
        elif self._depth == self._query_depth + 1:
            self._text.clear()

    def _end(self, name: str) -> None:
        self._depth -= 1
        if self._row is None:
            return
        if self._depth == self._query_depth:
            self._row[name.lower()] = "".join(self._text)
        elif self._depth < self._query_depth:
            self._finished.append((self._line, self._row))
            self._row = None

    def _entity(self, name: str, *_: object) -> None:
        self._refuse(
            f"the file uses its own entity &{name};, and those are never expanded. Write the text out."
        )

    def _line_now(self) -> int:
        return self._expat.CurrentLineNumber + self._lines_skipped

    def _refuse(self, reason: str) -> NoReturn:
        if self._root.lower() == "doc" and not self._line:
            raise InputError(
                f"{self._label} opens with <{self._root}>, so it holds documents and no queries. "
                "Check the order of the files."
            )
        raise InputError(f"{place(self._label, self._line_now())}: {reason}")


def _reason(error: expat.ExpatError) -> str:
    if error.code in _CUT_SHORT:
        return "the XML is cut short. Copy the file again, or close its last <query> and its root."
    return (
        f"the XML is not well-formed ({expat.ErrorString(error.code)}). "
        "Write & as &amp; and < as &lt;, close each tag, and put all queries in one <kbpentlink>."
    )
