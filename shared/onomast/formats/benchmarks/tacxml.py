"""The <query> elements of a TAC-KBP query file, of any year from 2009 to 2014."""

import io
import re
from collections.abc import Iterator
from typing import IO, Any, NoReturn
from xml.parsers import expat

from onomast.errors import InputError
from onomast.formats.faults import place, undecodable
from onomast.formats.files import as_text, codec
from onomast.formats.limits import DEEPEST_XML, LONGEST_FIELD
from onomast.formats.tables.rows import Row

_CHUNK = 1 << 16
_DECLARES_ENCODING = re.compile(rb"(?:\xef\xbb\xbf)?\s*<\?xml[^>]*\sencoding\s*=")
_CUT_SHORT = {
    expat.errors.codes[message]
    for message in (
        expat.errors.XML_ERROR_NO_ELEMENTS,
        expat.errors.XML_ERROR_UNCLOSED_TOKEN,
        expat.errors.XML_ERROR_PARTIAL_CHAR,
        expat.errors.XML_ERROR_UNCLOSED_CDATA_SECTION,
    )
}


def read_query_elements(stream: io.BufferedReader, label: str, encoding: str) -> Iterator[tuple[int, Row]]:
    """Each query's line, with its attributes and the text of its children. A declared encoding wins."""
    own = codec(encoding) == "utf-8-sig" or _DECLARES_ENCODING.match(stream.peek(_CHUNK))
    source: IO[Any] = stream if own else as_text(stream, encoding)
    parser = _Parser(label)
    chunk = source.read(_CHUNK)
    # XML forbids even a blank line before its declaration, but a file typed by hand often has one.
    chunk = chunk.lstrip() if chunk.lstrip()[:5] in (b"<?xml", "<?xml") else chunk
    while True:
        yield from parser.feed(chunk, encoding)
        if not chunk:
            return
        chunk = source.read(_CHUNK)


class _Parser:
    def __init__(self, label: str) -> None:
        self._label = label
        self._finished: list[tuple[int, Row]] = []
        self._row: Row | None = None
        self._line = self._depth = self._query_depth = self._unfinished = 0
        self._text: list[str] = []
        self._root = ""
        self._expat = expat.ParserCreate()
        self._expat.buffer_text = True
        self._expat.StartElementHandler = self._start
        self._expat.EndElementHandler = self._end
        self._expat.CharacterDataHandler = self._text.append
        self._expat.EntityDeclHandler = self._expat.SkippedEntityHandler = self._entity

    def feed(self, chunk: bytes | str, encoding: str) -> list[tuple[int, Row]]:
        try:
            self._expat.Parse(chunk, not chunk)
        except expat.ExpatError as error:
            if self._root.lower() == "doc" and not self._line:
                raise InputError(
                    f"{self._label} opens with <{self._root}>, so it holds documents and no queries. "
                    "Check the order of the files."
                ) from None
            raise InputError(f"{place(self._label, error.lineno)}: {_reason(error)}") from None
        except (ValueError, LookupError):
            self._refuse(undecodable(self._label, encoding).reason)
        finished, self._finished = self._finished, []
        self._unfinished = 0 if finished else self._unfinished + len(chunk)
        if self._unfinished > 10 * LONGEST_FIELD:
            self._refuse(
                f"no <query> has ended in the last {10 * LONGEST_FIELD:,} bytes. Is this a query file?"
            )
        return finished

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        self._root = self._root or name
        self._depth += 1
        if self._depth > DEEPEST_XML:
            self._refuse(f"elements nest deeper than the limit of {DEEPEST_XML}. Is this a query file?")
        if self._row is None:
            if name.lower() == "query":
                self._row = {key.lower(): value for key, value in attributes.items()}
                self._line, self._query_depth = self._expat.CurrentLineNumber, self._depth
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

    def _refuse(self, reason: str) -> NoReturn:
        raise InputError(f"{place(self._label, self._expat.CurrentLineNumber)}: {reason}")


def _reason(error: expat.ExpatError) -> str:
    if error.code in _CUT_SHORT:
        return "the XML is cut short. Copy the file again, or close its last <query> and its root."
    return (
        f"the XML is not well-formed at column {error.offset + 1} ({expat.ErrorString(error.code)}). "
        "Write & as &amp; and < as &lt;, close each tag, and put all queries in one <kbpentlink>. "
        "If the bytes there are not UTF-8, name their encoding in the XML declaration, "
        "or with --encoding if it names none."
    )
