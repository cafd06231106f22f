"""Telling each file's format, and reading its documents."""

import io
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import IO

from msgspec.structs import replace

from onomast.formats.benchmarks.annotated import annotated_documents, is_annotated
from onomast.formats.charsets import decoded
from onomast.formats.documents import mail, records
from onomast.formats.documents.fields import Choices, Placed, Selector, html_syntax, span_query
from onomast.formats.documents.folders import read_files
from onomast.formats.documents.pdf import PDF_MAGIC, pdf_text
from onomast.formats.documents.sgml import holds_documents, sgml_documents, sgml_stretches
from onomast.formats.documents.word import word_text
from onomast.formats.faults import Fault, FileError, document_fault, place, undecodable, undecoded_at
from onomast.formats.files import (
    BUFFER_SIZE,
    UNREADABLE,
    as_text,
    codec,
    lines,
    opening,
    seekable,
    unreadable,
)
from onomast.formats.limits import DEEPEST_FORWARDING, LARGEST_MESSAGE, LONGEST_DOCUMENT, LONGEST_LINE
from onomast.formats.outputs.written import Written
from onomast.formats.parallel import Piece
from onomast.formats.tables import parquet
from onomast.formats.tables.delimited import delimited_sheet, find_header, split
from onomast.formats.tables.jsonlines import cut_json, is_json_lines
from onomast.formats.tables.rows import FieldError
from onomast.formats.tables.workbook import WORKBOOKS, workbook_sheets
from onomast.records import Document, IdKind, LeftOut, Syntax

Read = Placed | Fault | LeftOut
Cut = Read | Piece[Read]
"""What is read already, or a piece whose `read` takes a selector."""
_Extract = Callable[[IO[bytes], str], tuple[str, list[LeftOut]]]

_TABLES = (".csv", ".tsv", ".tab", ".psv")
_JSON = (".jsonl", ".ndjson", ".json")
_TAC = (".xml", ".sgm", ".sgml")
_HTML = (".html", ".htm", ".xhtml", ".shtml")
_MARKDOWN = (".md", ".markdown", ".mdown", ".mdx")
_SUBTITLES = (".vtt", ".srt")
_WORD = (".docx", ".docm", ".dotx")
_RECORDS = (*_TABLES, *WORKBOOKS, *_JSON)
_ATTACHED = (".txt", ".text", ".eml", ".pdf", *_WORD, *_HTML, *_MARKDOWN, *_SUBTITLES, *_RECORDS)
"""The attachments that are read."""
_REFUSED = {
    (".doc", ".odt", ".pages", ".rtf", ".wpd"): "it is a word processor's file. Save it as .docx or .txt.",
    (".numbers",): "it is in Numbers' own format. Save it as .xlsx or CSV.",
    (".msg", ".ost", ".pst"): "it is in Outlook's own format. Save the mail as .eml or mbox.",
    (".mht", ".mhtml", ".warc", ".webarchive"): "it is a web archive. Save each page as .html.",
    (".ass", ".ssa", ".ttml"): "its styles would be read as prose. Save the subtitles as .srt or .vtt.",
    (".rdf", ".owl", ".jsonld"): "it is RDF, which is read only as Turtle. Save it as .ttl.",
    (".conllu",): "it is a treebank. Save its text as .txt, or its names as CoNLL with a tag on each line.",
    (".css", ".ipynb", ".js", ".ps", ".svg"): "it is code. Save its text as .txt, or move it away.",
    (
        *(".epub", ".gif", ".heic", ".ico", ".jpeg", ".jpg", ".key", ".mp3", ".mp4", ".odp", ".png", ".ppt"),
        *(".pptx", ".tif", ".tiff", ".webp", ".7z", ".rar", ".arrow", ".feather", ".db", ".sqlite"),
    ): "it is not a text file. Save its text as .txt, or move it away.",
}
_LARGEST_TO_SEND = 20_000_000
"""Bytes. A larger PDF or Word file is parsed where it lies, and is not copied to another process."""
_HTML_OPENING = re.compile(
    r"(?:<\?xml[^>]*+>\s*+|<!--.*?-->\s*+){0,3}+<(?:!doctype\s+html|html|head|body)[\s>]", re.I | re.S
)
_JSON_OPENING = re.compile(r'\{"|(?:\[\s*)?\{\s*"(?:[^"\\\n]|\\.)*+"\s*:')
_SUBTITLES_OPENING = re.compile(r"WEBVTT\s|\d+\s*\n\d\d:\d\d:\d\d,\d{3} --> ")


def cut_documents(
    root: Path, encoding: str, choices: Choices, is_wanted: Callable[[str], bool] = bool
) -> Iterator[Cut]:
    """A PDF or a Word file whose id is not wanted is not parsed, and comes with no text."""
    codec(encoding)
    reader, written = _Reader(encoding, choices), Written()

    def cut(name: str, label: str, stream: io.BufferedReader) -> Iterable[Cut]:
        # A file that --docs names itself is meant, whoever wrote it. It may be a pipe.
        if label != str(root):
            if label in written:
                return [LeftOut("outputs", 1, label)]
            if (size := len(stream.peek())) < BUFFER_SIZE:
                return [Piece(partial(reader.read_small, name, label, stream.read(), is_wanted(name)), size)]
        return reader.cut(name, label, stream, is_wanted(name))

    return read_files(root, cut)


def parsed(cuts: Iterable[Cut], selector: Selector) -> Iterator[Read]:
    for each in cuts:
        if isinstance(each, Piece):
            yield from each.read(selector)
        else:
            yield each


def size_of(cut: Cut) -> int:
    return cut.size if isinstance(cut, Piece) else len(cut.document.text) if isinstance(cut, Placed) else 0


class _Reader:
    def __init__(self, encoding: str, choices: Choices, depth: int = 0) -> None:
        """`depth` counts the mails that its files are attached within."""
        self._encoding = encoding
        self._choices = choices
        self._depth = depth

    def read_small(
        self, name: str, label: str, content: bytes, is_wanted: bool, selector: Selector
    ) -> Iterator[Read]:
        """Even to tell a small file's format costs more than to pass it on."""
        try:
            yield from parsed(
                self.cut(name, label, io.BufferedReader(io.BytesIO(content)), is_wanted), selector
            )
        except FileError as error:
            yield error.fault
        except UNREADABLE as error:
            yield unreadable(label, error, name)

    def cut(self, name: str, label: str, stream: io.BufferedReader, is_wanted: bool) -> Iterable[Cut]:
        """A signature comes first, then the extension, then the look of the text."""
        magic, head, lower = stream.peek()[:8], opening(stream, self._encoding), name.lower()
        choices, encoding = self._choices, self._encoding
        if magic.startswith(PDF_MAGIC) or (lower.endswith(".pdf") and not head.startswith("{\\rtf")):
            return _whole(pdf_text, stream, name, label, is_wanted)
        if refusal := _refusal(head, lower):
            return [Fault(label, "format", refusal, name)]
        if lower.endswith(_WORD):
            return _whole(word_text, stream, name, label, is_wanted)
        if parquet.is_parquet(magic) or lower.endswith(".parquet"):
            return records.parquet_pieces(stream, choices, name, label)
        if lower.endswith(WORKBOOKS):
            sheets = workbook_sheets(stream, label, choices.header, choices.keep)
            return records.sheet_pieces(sheets, choices, name)
        if lower.endswith((".mbox", ".mbx")) or mail.is_mbox(head):
            return (
                Piece(partial(self._mail, each, name, place(label, line), f"{name}:{number}"), len(each))
                for number, (line, each) in enumerate(mail.mbox_messages(stream), 1)
            )
        if lower.endswith(".eml") or mail.is_message(head):
            content = stream.read(LARGEST_MESSAGE + 1)
            return [Piece(partial(self._mail, content, name, label, name), len(content))]
        if lower.endswith(_JSON) or _JSON_OPENING.match(head):
            values, parse = cut_json(as_text(stream, encoding), head, label, encoding)
            return records.json_pieces(values, parse, is_json_lines(head), name, label)
        if is_annotated(lower, head):
            return self._annotated(stream, name, label)
        if lower.endswith(_TABLES) or self._opens_with_a_header(head):
            text = lines(as_text(stream, encoding), label, LONGEST_LINE)
            sheet = delimited_sheet(text, label, choices.header, encoding, quotes=choices.quotes)
            return records.sheet_pieces([sheet], choices, name)
        return self._text(stream, head, name, label)

    def _opens_with_a_header(self, head: str) -> bool:
        """Excel gives a tab-separated table the extension .txt."""
        first, header = head.partition("\n")[0], self._choices.header
        if not re.search(r"\t|[,;|]\S", first[:500]) or not (found := find_header([first], header)):
            return False
        cells = split(first, found[1])
        return len(cells) > 1 and (found[1] == "\t" or len(header.match(cells)) > 1)

    def _text(self, stream: io.BufferedReader, head: str, name: str, label: str) -> Iterator[Cut]:
        lower = name.lower()
        opens_as_html = _HTML_OPENING.match(head) is not None
        if head[:1] == "<" and "<!ENTITY" in head and not opens_as_html:
            reason = "the file defines its own entities, and those are never expanded. Write their text out."
            line = stream.read(1 << 16).partition(b"<!ENTITY")[0].count(b"\n") + 1
            yield Fault(place(label, line), "sgml", reason)
            return
        if holds_documents(head):
            for line, stretch in sgml_stretches(as_text(stream, self._encoding)):
                yield Piece(partial(self._sgml, stretch, name, label, line), len(stretch))
            return
        # A stream sets aside as much memory as it is asked for, so ask for little at first.
        content = stream.read(1 << 16)
        if len(content) == 1 << 16:
            content += stream.read(4 * LONGEST_DOCUMENT)
        is_html, is_xml = opens_as_html or lower.endswith(_HTML), head[:1] == "<" and lower.endswith(_TAC)
        text = decoded(content, self._encoding) if is_html or is_xml else None
        if text is None:
            text = content.decode(codec(self._encoding), "surrogateescape")
        syntax: Syntax | None = "markdown" if lower.endswith(_MARKDOWN) else None
        if is_html:
            syntax = html_syntax(text, self._choices.whole_page)
        elif lower.endswith(_SUBTITLES) or _SUBTITLES_OPENING.match(head):
            syntax = "subtitles"
        document = Document(name, text, syntax is not None or is_xml, syntax, id_kind="path")
        yield self._checked(document, name, label, 1)

    def _sgml(self, stretch: str, name: str, label: str, line: int, _: Selector) -> Iterator[Read]:
        for each in sgml_documents(stretch, label, line):
            yield each if isinstance(each, Fault) else self._checked(each[1], name, label, each[0])

    def _checked(self, document: Document, name: str, label: str, line: int) -> Placed | Fault:
        if len(document.text) <= LONGEST_DOCUMENT and (at := undecoded_at(document.text)) is not None:
            line += document.text.count("\n", 0, at)
            return undecodable(place(label, line), self._encoding, document.id)
        return _placed(document, name, place(label, line))

    def _annotated(self, stream: io.BufferedReader, name: str, label: str) -> Iterator[Read]:
        """A benchmark's mentions are its queries. In one that has none at all, the names are to be found."""
        documents = annotated_documents(stream, name, label, self._encoding)
        are_given = not self._choices.find_names and any(each.mentions for each in documents)
        for id, text, mentions, where, _ in documents:
            kind: IdKind = "row" if id.startswith(f"{name}:") else "given"
            placed = self._checked(Document(id, text, id_kind=kind), name, label, 1)
            if are_given and isinstance(placed, Placed):
                spans = ({"name": each.name, "start": each.start, "end": each.end} for each in mentions)
                placed = replace(placed, spans=tuple(span_query(span, id, where) for span in spans))
            yield replace(placed, place=where)

    def _mail(self, content: bytes, name: str, where: str, id: str, selector: Selector) -> Iterator[Read]:
        """An attachment's id begins with its mail's, and it has the kept fields of that if it has none."""
        try:
            text, fields, files = mail.read_message(content, self._encoding)
        except FieldError as error:
            yield Fault(where, error.code, str(error), id)
            return
        given, kept = selector.given_id(fields), selector.kept(fields)
        kind: IdKind = "given" if given else "path" if id == name else "row"
        id = given or id
        if undecoded_at(text) is not None:
            reason = "the message holds a NUL character or bytes that are no text. Take them out."
            yield Fault(where, "encoding", reason, id)
            return
        selector.note_headings(fields)
        yield _placed(Document(id, text, fields=kept, id_kind=kind), name, where)
        for file, attached in files.items():
            for each in self._attachment(attached, file, f"{where}/{file}"):
                if isinstance(each, Placed):
                    own = each.document.fields if any(each.document.fields.values()) else kept
                    document = replace(each.document, id=f"{id}/{each.document.id}", fields=own, id_kind=kind)
                    each = _placed(document, name, each.place)
                yield each

    def _attachment(self, content: bytes, name: str, label: str) -> Iterator[Read]:
        """One that cannot be read whole is counted as left out. It is no fault of the mail."""
        selector = Selector(Choices(keep=self._choices.keep, whole_page=self._choices.whole_page))
        encoding = self._encoding if name.lower().endswith(".eml") else "utf-8"
        reader = _Reader(encoding, selector.choices, self._depth + 1)
        is_whole = self._depth < DEEPEST_FORWARDING and name.lower().endswith(_ATTACHED)
        for each in reader.read_small(name, label, content, True, selector) if is_whole else ():
            if isinstance(each, Fault):
                is_whole = False
            elif isinstance(each, Placed) and not each.document.id.startswith(name):
                yield replace(each, document=replace(each.document, id=f"{name}:{each.document.id}"))
            else:
                yield each
        if not is_whole or selector.unread_fields():
            yield LeftOut("attachments", 1, label)


def _refusal(head: str, lower_name: str) -> str | None:
    if head.startswith("{\\rtf"):
        return "it is RTF, whose codes would be read as prose. Save it as .docx or .txt."
    return next((reason for extensions, reason in _REFUSED.items() if lower_name.endswith(extensions)), None)


def _placed(document: Document, name: str, where: str) -> Placed | Fault:
    return document_fault(document, where) or Placed(document, name, where)


def _whole(extract: _Extract, stream: IO[bytes], name: str, label: str, is_wanted: bool) -> Iterator[Cut]:
    if not is_wanted:
        yield Placed(Document(name, ""), name, label)
        return
    with seekable(stream) as source:
        size = source.seek(0, io.SEEK_END)
        source.seek(0)
        if size > _LARGEST_TO_SEND:
            yield from _extracted(extract, source, name, label)
        else:
            yield Piece(partial(_extracted, extract, source.read(), name, label), size)


def _extracted(
    extract: _Extract, source: IO[bytes] | bytes, name: str, label: str, *_: Selector
) -> list[Read]:
    try:
        text, left_out = extract(io.BytesIO(source) if isinstance(source, bytes) else source, label)
    except FieldError as error:
        return [Fault(label, error.code, str(error), name)]
    except FileError as error:
        return [error.fault]
    return [
        _placed(Document(name, text, id_kind="path"), name, label),
        *(each for each in left_out if each.number),
    ]
