"""Documents in every form that Onomast reads, wherever `folders` finds them."""

import io
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, count, islice
from pathlib import Path
from typing import IO, Any

from onomast.formats.documents import mail, office
from onomast.formats.documents.fields import Choices, Found, Record, Selector, html_syntax, listed
from onomast.formats.documents.sgml import holds_documents, read_sgml
from onomast.formats.faults import (
    Fault,
    FileError,
    Skipped,
    document_problem,
    encoding_reason,
    place,
    undecoded_at,
)
from onomast.formats.files import as_text, codec, lines, opening, seekable
from onomast.formats.folders import read_files
from onomast.formats.limits import LARGEST_MESSAGE, LONGEST_DOCUMENT, LONGEST_LINE
from onomast.formats.outputs.written import is_output
from onomast.formats.parallel import Step, spread
from onomast.formats.tables import parquet
from onomast.formats.tables.delimited import LINES_TO_THE_HEADER, find_header, likeliest_table, table_cells
from onomast.formats.tables.jsonlines import is_json_lines, read_json
from onomast.formats.tables.rows import FieldError
from onomast.records import Document, Syntax

Read = Iterator[Found | Fault | Step[Found | Fault]]
_Extract = Callable[[IO[bytes], str], str]

_TABLES = (".csv", ".tsv", ".tab", ".psv")
_JSON = (".jsonl", ".ndjson", ".json")
_TAC = (".xml", ".sgm", ".sgml")
_HTML = (".html", ".htm", ".xhtml", ".shtml")
_MARKDOWN = (".md", ".markdown", ".mdown", ".mdx")
_REFUSED = {
    (".doc", ".odt", ".pages", ".rtf", ".wpd"): "it is a word processor's file. Save it as .docx or .txt.",
    (".numbers", ".ods", ".xls", ".xlsb", ".xlsm", ".xlsx"): "it is a workbook. Save its sheet as CSV.",
    (".msg", ".ost", ".pst"): "it is in Outlook's own format. Save the mail as .eml or mbox.",
    (".mht", ".mhtml", ".warc", ".webarchive"): "it is a web archive. Save each page as .html.",
    (
        ".css",
        ".ipynb",
        ".js",
        ".ps",
        ".svg",
    ): "it is code, and no prose. Save its text as .txt, or move it away.",
    (
        *(".epub", ".gif", ".heic", ".ico", ".jpeg", ".jpg", ".key", ".mp3", ".mp4", ".odp", ".png", ".ppt"),
        *(".pptx", ".tif", ".tiff", ".webp", ".7z", ".rar", ".zst", ".arrow", ".feather", ".db", ".sqlite"),
    ): "it is not a text file. Save its text as .txt, or move it away.",
}
_LARGEST_TO_SEND = 20_000_000
"""Bytes. A larger PDF or Word file is parsed where it lies, and is not copied to another process."""
_HTML_OPENING = re.compile(
    r"(?:<\?xml[^>]*+>\s*+|<!--.*?-->\s*+){0,3}+<(?:!doctype\s+html|html|head|body)[\s>]", re.I | re.S
)
_JSON_OPENING = re.compile(r'(?:\[\s*)?\{\s*"(?:[^"\\\n]|\\.)*+"\s*:')


def read_documents(
    root: Path,
    encoding: str = "utf-8",
    selector: Selector | None = None,
    *,
    workers: int = 1,
    is_wanted: Callable[[str], bool] = lambda id: True,
) -> Iterator[Found | Fault | Skipped]:
    """A PDF or a Word file whose id is not wanted is not parsed, and comes with no text."""
    codec(encoding)
    reader = _Reader(encoding, selector or Selector(Choices()), str(root), is_wanted)
    steps: Iterator[Any] = read_files(root, reader.read)
    return spread(steps, workers, _size)


def _size(found: Found | Fault | Skipped) -> int:
    return len(found.document.text) if isinstance(found, Found) else 0


class _Reader:
    def __init__(
        self, encoding: str, selector: Selector, root: str, is_wanted: Callable[[str], bool]
    ) -> None:
        self._encoding = encoding
        self._selector = selector
        self._root = root
        self._is_wanted = is_wanted

    def read(
        self, name: str, label: str, stream: io.BufferedReader
    ) -> Iterator[Found | Fault | Step[Found | Fault] | Skipped]:
        # A file that --docs names itself is meant, whoever wrote it.
        if label != self._root and is_output(stream, stream.peek()):
            yield Skipped(label)
            return
        try:
            yield from self._by_format(name, label, stream)
        except FieldError as error:
            yield Fault(label, str(error), name)

    def _by_format(self, name: str, label: str, stream: io.BufferedReader) -> Read:
        """A signature comes first, then the extension, then the look of the text."""
        magic, head, lower = stream.peek()[:8], opening(stream, self._encoding), name.lower()
        if head.startswith("{\\rtf"):
            raise FieldError("it is RTF, whose codes would be read as prose. Save it as .docx or .txt.")
        if magic.startswith(office.PDF_MAGIC) or lower.endswith(".pdf"):
            return self._whole(office.pdf_text, stream, name, label)
        if lower.endswith(".docx"):
            return self._whole(office.word_text, stream, name, label)
        if parquet.is_parquet(magic) or lower.endswith(".parquet"):
            return self._parquet(stream, name, label)
        for extensions, reason in _REFUSED.items():
            if lower.endswith(extensions):
                raise FieldError(reason)
        if lower.endswith((".mbox", ".mbx")) or mail.is_mbox(head):
            return self._mbox(stream, name, label)
        if lower.endswith(".eml") or mail.is_message(head):
            return iter([self._message(stream.read(LARGEST_MESSAGE + 1), name, label, name)])
        if lower.endswith(_JSON) or _JSON_OPENING.match(head) or head.startswith('{"'):
            return self._json(stream, head, name, label)
        if lower.endswith(_TABLES) or self._opens_with_a_header(head):
            return self._table(stream, name, label)
        return self._text(stream, head, name, label)

    def _text(self, stream: io.BufferedReader, head: str, name: str, label: str) -> Read:
        text, lower = as_text(stream, self._encoding), name.lower()
        is_html = _HTML_OPENING.match(head) is not None
        if head[:1] == "<" and "<!ENTITY" in head and not is_html:
            reason = "the file defines its own entities, and those are never expanded. Write their text out."
            yield Fault(place(label, text.read(1 << 16).partition("<!ENTITY")[0].count("\n") + 1), reason)
            return
        if holds_documents(head):
            for cut in read_sgml(text, label):
                yield cut if isinstance(cut, Fault) else self._checked(cut[1], name, label, cut[0])
            return
        # A text stream sets aside as much memory as it is asked for, so ask for little at first.
        content = text.read(1 << 16)
        if len(content) == 1 << 16:
            content += text.read(LONGEST_DOCUMENT)
        syntax: Syntax | None = "markdown" if lower.endswith(_MARKDOWN) else None
        if is_html or lower.endswith(_HTML):
            syntax = html_syntax(content, self._selector.choices.whole_page)
        markup = syntax is not None or (head[:1] == "<" and lower.endswith(_TAC))
        yield self._checked(Document(name, content, markup, syntax), name, label, 1)

    def _checked(self, document: Document, name: str, label: str, line: int) -> Found | Fault:
        if (at := undecoded_at(document.text)) is not None:
            line += document.text.count("\n", 0, at)
            return Fault(place(label, line), encoding_reason(self._encoding), document.id)
        return _found(document, name, place(label, line))

    def _whole(self, extract: _Extract, stream: io.BufferedReader, name: str, label: str) -> Read:
        if not self._is_wanted(name):
            yield Found(Document(name, ""), name, label)
            return
        with seekable(stream) as source:
            size = source.seek(0, io.SEEK_END)
            source.seek(0)
            if size > _LARGEST_TO_SEND:
                yield _extracted(extract, source, name, label)
            else:
                work = partial(_extracted, extract, io.BytesIO(source.read()), name, label)
                yield Step(work, lambda found: found, size)

    def _mbox(self, stream: io.BufferedReader, name: str, label: str) -> Read:
        for number, (line, content) in enumerate(mail.mbox_messages(stream), 1):
            yield self._message(content, name, place(label, line), f"{name}:{number}")

    def _message(self, content: bytes, name: str, where: str, id: str) -> Step[Found | Fault]:
        work = partial(_parsed_message, content, self._encoding, where, id)
        return Step(work, partial(self._from_message, name, where, id), len(content))

    def _from_message(
        self, name: str, where: str, id: str, message: tuple[str, Record] | Fault
    ) -> Found | Fault:
        if isinstance(message, Fault):
            return message
        text, fields = message
        id = self._selector.given_id(fields) or id
        if undecoded_at(text) is not None:
            return Fault(
                where, "the message holds a NUL character or bytes that are no text. Take them out.", id
            )
        self._selector.note_headings(fields)
        return _found(Document(id, text, fields=self._selector.kept(fields)), name, where)

    def _json(self, stream: io.BufferedReader, head: str, name: str, label: str) -> Read:
        is_lines, numbers = is_json_lines(head), count(1)
        for value in read_json(as_text(stream, self._encoding), head, label, self._encoding):
            if isinstance(value, Fault):
                next(numbers)
                yield value
                continue
            line, outer = value
            for record in self._unwrapped(outer):
                number = next(numbers)
                where = (
                    place(label, line)
                    if is_lines and record is outer
                    else f"{place(label, line)}, record {number}"
                )
                if isinstance(record, dict):
                    yield self._selector.document(record, name, where, number)
                else:
                    yield Fault(where, 'this is no JSON object. Write each document as {"text": "…"}.')

    def _unwrapped(self, value: Any) -> list[Any]:
        """Web services put their records into an envelope, such as {"status": "ok", "articles": […]}."""
        if not isinstance(value, dict) or self._selector.has_text(value):
            return [value]
        lists = [each for each in value.values() if isinstance(each, list) and self._are_documents(each)]
        return lists[0] if len(lists) == 1 else [value]

    def _are_documents(self, values: list[Any]) -> bool:
        return any(isinstance(each, dict) and self._selector.has_text(each) for each in values)

    def _opens_with_a_header(self, head: str) -> bool:
        """Excel gives a tab-separated table the extension .txt."""
        first = head.partition("\n")[0]
        if not re.search(r"\t|[,;|]\S", first[:500]) or not (
            found := find_header([first], self._selector.header)
        ):
            return False
        _, delimiter, cells = found
        return len(cells) > 1 and (delimiter == "\t" or len(self._selector.header.match(cells)) > 1)

    def _table(self, stream: io.BufferedReader, name: str, label: str) -> Read:
        rest = lines(as_text(stream, self._encoding), label, LONGEST_LINE)
        head = list(islice(rest, LINES_TO_THE_HEADER))
        header = find_header(head, self._selector.header)
        if header is None or undecoded_at(head[header[0]]) is not None:
            yield from self._headless(head, name, label)
            return
        # A table's cells are text, so it has no spans.
        headings = [
            (at, heading) for at, heading in enumerate(header[2]) if heading.strip().lower() != "spans"
        ]
        for line, number, cells, problem in table_cells(
            chain(head, rest), label, header, self._selector.header, self._encoding
        ):
            record = {heading: cells[at] for at, heading in headings}
            if problem:
                id = self._selector.id_of(record, name, number) if "\x00" not in "".join(cells) else None
                yield Fault(place(label, line), problem, id)
            else:
                yield self._selector.document(record, name, place(label, line), number)

    def _headless(self, head: list[str], name: str, label: str) -> Read:
        for line, text in enumerate(head, 1):
            if undecoded_at(text) is not None:
                yield Fault(place(label, line), encoding_reason(self._encoding), name)
                return
        if rows := likeliest_table(head):
            self._selector.note_headings(rows[0])
            records = [dict(zip(rows[0], cells, strict=False)) for cells in rows[1:]]
            yield self._textless(rows[0], records, name, label)

    def _textless(self, headings: list[str], records: Iterable[Record], name: str, label: str) -> Fault:
        wanted = listed(
            self._selector.header.names["text"][: None if self._selector.choices.text_fields else 1]
        )
        reason = f"the table has its text in no column called {wanted}. Its columns are {listed(headings)}. "
        return Fault(label, reason + self._selector.advice(records), name)

    def _parquet(self, stream: io.BufferedReader, name: str, label: str) -> Read:
        with parquet.open_parquet(stream, label) as table:
            wanted = self._selector.wanted(table.headings)
            self._selector.note_headings(table.headings)
            sample = list(islice(table.rows(lambda each: each in wanted or table.is_text(each)), 64))
            if sample and not any(map(self._selector.has_text, sample)):
                yield self._textless(table.headings, sample, name, label)
                return
            for record in sample:
                self._selector.sample(record)
            for number, record in enumerate(table.rows(wanted.__contains__), 1):
                yield self._selector.document(record, name, f"{label}, row {number}", number)


def _found(document: Document, name: str, where: str) -> Found | Fault:
    problem = document_problem(document)
    return Fault(where, problem, document.id) if problem else Found(document, name, where)


def _extracted(extract: _Extract, source: IO[bytes], name: str, label: str) -> Found | Fault:
    try:
        return _found(Document(name, extract(source, label)), name, label)
    except FieldError as error:
        return Fault(label, str(error), name)
    except FileError as error:
        return error.fault


def _parsed_message(content: bytes, encoding: str, where: str, id: str) -> tuple[str, Record] | Fault:
    try:
        return mail.read_message(content, encoding)
    except FieldError as error:
        return Fault(where, str(error), id)
