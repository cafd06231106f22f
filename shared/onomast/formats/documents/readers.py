"""Telling each file's format, and reading its documents."""

import io
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any

from msgspec.structs import replace

from onomast.formats.benchmarks.annotated import annotated_documents, is_annotated
from onomast.formats.charsets import decoded
from onomast.formats.documents import mail, records
from onomast.formats.documents.fields import Choices, Placed, Record, Selector, html_syntax, span_query
from onomast.formats.documents.folders import read_files
from onomast.formats.documents.pdf import PDF_MAGIC, pdf_text
from onomast.formats.documents.sgml import holds_documents, read_sgml
from onomast.formats.documents.word import word_text
from onomast.formats.faults import Fault, FileError, document_fault, place, undecodable, undecoded_at
from onomast.formats.files import UNREADABLE, as_text, codec, lines, opening, seekable
from onomast.formats.limits import DEEPEST_FORWARDING, LARGEST_MESSAGE, LONGEST_DOCUMENT, LONGEST_LINE
from onomast.formats.outputs.written import Written
from onomast.formats.parallel import Step, spread
from onomast.formats.tables import parquet
from onomast.formats.tables.delimited import delimited_sheet, find_header, split
from onomast.formats.tables.jsonlines import is_json_lines, read_json
from onomast.formats.tables.rows import FieldError
from onomast.formats.tables.workbook import WORKBOOKS, workbook_sheets
from onomast.records import Document, IdKind, LeftOut, Syntax

Read = Placed | Fault | LeftOut
_Steps = Iterator[Read | Step[list[Read]]]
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


def read_documents(
    root: Path,
    encoding: str = "utf-8",
    selector: Selector | None = None,
    *,
    workers: int = 1,
    is_wanted: Callable[[str], bool] = lambda id: True,
) -> Iterator[Read]:
    """A PDF or a Word file whose id is not wanted is not parsed, and comes with no text."""
    codec(encoding)
    reader, written = _Reader(encoding, selector or Selector(Choices()), is_wanted), Written()

    def read(name: str, label: str, stream: io.BufferedReader) -> _Steps:
        # A file that --docs names itself is meant, whoever wrote it.
        if label in written and label != str(root):
            return iter([LeftOut("outputs", 1, label)])
        return reader.read(name, label, stream)

    return _results(read_files(root, read), workers)


def _results(steps: Iterator[Any], workers: int) -> Iterator[Read]:
    for result in spread(steps, workers, _size):
        if isinstance(result, list):
            yield from result
        else:
            yield result


def _size(read: object) -> int:
    return len(read.document.text) if isinstance(read, Placed) else 0


class _Reader:
    def __init__(
        self, encoding: str, selector: Selector, is_wanted: Callable[[str], bool], depth: int = 0
    ) -> None:
        """`depth` counts the mails that its files are attached within."""
        self._encoding = encoding
        self._selector = selector
        self._is_wanted = is_wanted
        self._depth = depth

    def read(self, name: str, label: str, stream: io.BufferedReader) -> _Steps:
        """A signature comes first, then the extension, then the look of the text."""
        magic, head, lower = stream.peek()[:8], opening(stream, self._encoding), name.lower()
        selector, encoding = self._selector, self._encoding
        if magic.startswith(PDF_MAGIC) or (lower.endswith(".pdf") and not head.startswith("{\\rtf")):
            return self._whole(pdf_text, stream, name, label)
        if refusal := _refusal(head, lower):
            return iter([Fault(label, "format", refusal, name)])
        if lower.endswith(_WORD):
            return self._whole(word_text, stream, name, label)
        if parquet.is_parquet(magic) or lower.endswith(".parquet"):
            return records.parquet_documents(stream, selector, name, label)
        if lower.endswith(WORKBOOKS):
            return records.sheet_documents(workbook_sheets(stream, label, selector.header), selector, name)
        if lower.endswith((".mbox", ".mbx")) or mail.is_mbox(head):
            messages = enumerate(mail.mbox_messages(stream), 1)
            return (self._mail(each, name, place(label, line), f"{name}:{n}") for n, (line, each) in messages)
        if lower.endswith(".eml") or mail.is_message(head):
            return iter([self._mail(stream.read(LARGEST_MESSAGE + 1), name, label, name)])
        if lower.endswith(_JSON) or _JSON_OPENING.match(head):
            values = read_json(as_text(stream, encoding), head, label, encoding)
            return records.json_documents(values, is_json_lines(head), selector, name, label)
        if is_annotated(lower, head):
            return self._annotated(stream, name, label)
        if lower.endswith(_TABLES) or self._opens_with_a_header(head):
            text = lines(as_text(stream, encoding), label, LONGEST_LINE)
            sheet = delimited_sheet(text, label, selector.header, encoding, quotes=selector.choices.quotes)
            return records.sheet_documents([sheet], selector, name)
        return self._text(stream, head, name, label)

    def _opens_with_a_header(self, head: str) -> bool:
        """Excel gives a tab-separated table the extension .txt."""
        first, header = head.partition("\n")[0], self._selector.header
        if not re.search(r"\t|[,;|]\S", first[:500]) or not (found := find_header([first], header)):
            return False
        cells = split(first, found[1])
        return len(cells) > 1 and (found[1] == "\t" or len(header.match(cells)) > 1)

    def _text(self, stream: io.BufferedReader, head: str, name: str, label: str) -> Iterator[Read]:
        lower = name.lower()
        opens_as_html = _HTML_OPENING.match(head) is not None
        if head[:1] == "<" and "<!ENTITY" in head and not opens_as_html:
            reason = "the file defines its own entities, and those are never expanded. Write their text out."
            line = stream.read(1 << 16).partition(b"<!ENTITY")[0].count(b"\n") + 1
            yield Fault(place(label, line), "sgml", reason)
            return
        if holds_documents(head):
            for cut in read_sgml(as_text(stream, self._encoding), label):
                yield cut if isinstance(cut, Fault) else self._checked(cut[1], name, label, cut[0])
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
            syntax = html_syntax(text, self._selector.choices.whole_page)
        elif lower.endswith(_SUBTITLES) or _SUBTITLES_OPENING.match(head):
            syntax = "subtitles"
        document = Document(name, text, syntax is not None or is_xml, syntax, id_kind="path")
        yield self._checked(document, name, label, 1)

    def _checked(self, document: Document, name: str, label: str, line: int) -> Placed | Fault:
        if len(document.text) <= LONGEST_DOCUMENT and (at := undecoded_at(document.text)) is not None:
            line += document.text.count("\n", 0, at)
            return undecodable(place(label, line), self._encoding, document.id)
        return _placed(document, name, place(label, line))

    def _annotated(self, stream: io.BufferedReader, name: str, label: str) -> Iterator[Read]:
        """A benchmark's mentions are its queries. In one that has none at all, the names are to be found."""
        documents = annotated_documents(stream, name, label, self._encoding)
        are_given = not self._selector.choices.find_names and any(each.mentions for each in documents)
        for id, text, mentions, where, _ in documents:
            kind: IdKind = "row" if id.startswith(f"{name}:") else "given"
            placed = self._checked(Document(id, text, id_kind=kind), name, label, 1)
            if are_given and isinstance(placed, Placed):
                spans = ({"name": each.name, "start": each.start, "end": each.end} for each in mentions)
                placed = replace(placed, spans=tuple(span_query(span, id, where) for span in spans))
            yield replace(placed, place=where)

    def _whole(self, extract: _Extract, stream: io.BufferedReader, name: str, label: str) -> _Steps:
        if not self._is_wanted(name):
            yield Placed(Document(name, ""), name, label)
            return
        with seekable(stream) as source:
            size = source.seek(0, io.SEEK_END)
            source.seek(0)
            if size > _LARGEST_TO_SEND:
                yield from _extracted(extract, source, name, label)
            else:
                yield Step(partial(_extracted, extract, io.BytesIO(source.read()), name, label), list, size)

    def _mail(self, content: bytes, name: str, where: str, id: str) -> Step[list[Read]]:
        choices = Choices(keep=self._selector.choices.keep, whole_page=self._selector.choices.whole_page)
        work = partial(_opened_mail, content, where, self._encoding, choices, self._depth)
        return Step(work, partial(self._from_mail, name, where, id), len(content))

    def _from_mail(self, name: str, where: str, id: str, opened: "_OpenedMail | FieldError") -> list[Read]:
        """An attachment's id begins with its mail's, and it has the kept fields of that if it has none."""
        if isinstance(opened, FieldError):
            return [Fault(where, opened.code, str(opened), id)]
        text, fields, attached = opened
        given, kept = self._selector.given_id(fields), self._selector.kept(fields)
        kind: IdKind = "given" if given else "path" if id == name else "row"
        id = given or id
        if undecoded_at(text) is not None:
            reason = "the message holds a NUL character or bytes that are no text. Take them out."
            return [Fault(where, "encoding", reason, id)]
        self._selector.note_headings(fields)
        results: list[Read] = [_placed(Document(id, text, fields=kept, id_kind=kind), name, where)]
        for each in attached:
            if isinstance(each, Placed):
                own = each.document.fields if any(each.document.fields.values()) else kept
                document = replace(each.document, id=f"{id}/{each.document.id}", fields=own, id_kind=kind)
                each = _placed(document, name, each.place)
            results.append(each)
        return results


_OpenedMail = tuple[str, Record, list[Read]]
"""Its text, its fields, and what was read of its attachments."""


def _refusal(head: str, lower_name: str) -> str | None:
    if head.startswith("{\\rtf"):
        return "it is RTF, whose codes would be read as prose. Save it as .docx or .txt."
    return next((reason for extensions, reason in _REFUSED.items() if lower_name.endswith(extensions)), None)


def _placed(document: Document, name: str, where: str) -> Placed | Fault:
    return document_fault(document, where) or Placed(document, name, where)


def _extracted(extract: _Extract, source: IO[bytes], name: str, label: str) -> list[Read]:
    try:
        text, left_out = extract(source, label)
    except FieldError as error:
        return [Fault(label, error.code, str(error), name)]
    except FileError as error:
        return [error.fault]
    return [
        _placed(Document(name, text, id_kind="path"), name, label),
        *(each for each in left_out if each.number),
    ]


def _opened_mail(
    content: bytes, where: str, encoding: str, choices: Choices, depth: int
) -> _OpenedMail | FieldError:
    try:
        text, fields, files = mail.read_message(content, encoding)
    except FieldError as error:
        return error
    attached = (
        _attachment(each, name, f"{where}/{name}", encoding, choices, depth) for name, each in files.items()
    )
    return text, fields, [read for some in attached for read in some]


def _attachment(
    content: bytes, name: str, label: str, encoding: str, choices: Choices, depth: int
) -> list[Read]:
    """One that cannot be read whole is counted as left out. It is no fault of the mail."""
    results: list[Read] = []
    selector, is_whole = Selector(choices), depth < DEEPEST_FORWARDING and name.lower().endswith(_ATTACHED)
    reader = _Reader(encoding if name.lower().endswith(".eml") else "utf-8", selector, bool, depth + 1)
    try:
        if is_whole:
            results += _results(reader.read(name, label, io.BufferedReader(io.BytesIO(content))), 1)
    except (FileError, *UNREADABLE):
        is_whole = False
    kept: list[Read] = []
    for each in results:
        if isinstance(each, Placed) and not each.document.id.startswith(name):
            each = replace(each, document=replace(each.document, id=f"{name}:{each.document.id}"))
        if not isinstance(each, Fault):
            kept.append(each)
    if not is_whole or len(kept) < len(results) or selector.unread_fields():
        kept.append(LeftOut("attachments", 1, label))
    return kept
