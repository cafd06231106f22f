"""The text of Word files and PDFs."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import closing
from typing import IO, Any

from onomast.formats.extras import optional
from onomast.formats.files import Allowance
from onomast.formats.limits import LONGEST_DOCUMENT
from onomast.formats.tables.rows import FieldError

PDF_MAGIC = b"%PDF-"

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_MARKS = {f"{_W}{tag}": mark for tag, mark in [
    ("tab", "\t"), ("ptab", "\t"), ("br", "\n\n"), ("cr", "\n\n"), ("noBreakHyphen", "-"),
    ("footnoteReference", " "), ("endnoteReference", " "),
]}  # fmt: skip
# Settings, tracked deletions, and the second copy of a text box that older programs read.
_UNSEEN = {
    f"{_W}pPr",
    f"{_W}del",
    f"{_W}moveFrom",
    "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback",
}
_NOTES = ("/footnotes", "/endnotes")
_NOT_TEXT = re.compile("[\x00-\x08\x0b\x0e-\x1f\ud800-\udfff]")


def word_text(source: IO[bytes], label: str) -> str:
    """The body with its tables and text boxes, then the notes. A blank line follows each paragraph."""
    import docx
    from docx.oxml.parser import parse_xml

    size = source.seek(0, 2)
    try:
        with zipfile.ZipFile(source) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise FieldError(
            "it is damaged, has a password, or is no .docx file. Save it again from Word."
        ) from None
    Allowance(label, size).spend(unpacked)
    try:
        document = docx.Document(source)
        related = document.part.rels.values()
        notes = [parse_xml(each.target_part.blob) for each in related if each.reltype.endswith(_NOTES)]
        text = "".join(piece for root in (document.element, *notes) for piece in _pieces(root))
    except Exception as error:  # Those of zipfile, zlib, lxml and python-docx share no other base.
        raise FieldError(
            f"it is damaged or no .docx file ({type(error).__name__}). Save it again from Word."
        ) from None
    if not (paragraphs := [each for each in text.split("\n\n") if each.strip()]):
        raise FieldError("it holds no text. If it holds pictures of text, run OCR on them.")
    return "\n\n".join(paragraphs)


def _pieces(element: Any) -> Iterator[str]:
    for child in element:
        if child.tag == f"{_W}t":
            yield child.text or ""
        elif child.tag in _MARKS:
            yield _MARKS[child.tag]
        elif child.tag == f"{_W}p":
            yield from ("\n\n", *_pieces(child), "\n\n")
        elif child.tag not in _UNSEEN and not _is_hidden(child):
            yield from _pieces(child)


def _is_hidden(element: Any) -> bool:
    mark = element.find(f"{_W}rPr/{_W}vanish") if element.tag == f"{_W}r" else None
    return mark is not None and mark.get(f"{_W}val") not in ("0", "false", "off")


def pdf_text(source: IO[bytes], label: str) -> str:
    """The text layer, line by line. A blank line parts pages, paragraphs and headings."""
    pdfium = optional("pypdfium2", "pdf", label)
    pages: list[str] = []
    size = 0
    try:
        with closing(pdfium.PdfDocument(source)) as pdf:
            for page in pdf:
                with closing(page), closing(page.get_textpage()) as layer:
                    pages.append(_page_text(layer))
                if (size := size + len(pages[-1])) > LONGEST_DOCUMENT:
                    break
    except pdfium.PdfiumError as error:
        if "password" in str(error).lower():
            raise FieldError("the PDF has a password. Save a copy without one.") from None
        raise FieldError("the PDF is damaged or cut short. Copy it again.") from None
    text = "\n\n".join(filter(None, pages))
    if not any(map(str.isalpha, text)):
        raise FieldError("the PDF has no text layer, so it may be a scan. Run OCR on it, as ocrmypdf does.")
    return text


def _page_text(layer: Any) -> str:
    """PDFium ends every line alike. Their places on the page show where a paragraph or a heading ends."""
    pieces, at = [], 0
    above: tuple[float, float] | None = None
    for line in layer.get_text_range(errors="replace").split("\r\n"):
        length = len(line.encode("utf-16-le")) // 2
        if words := line.strip():
            first, last = (
                at + len(line) - len(line.lstrip()),
                at + length - 1 - (len(line) - len(line.rstrip())),
            )
            here = _extent(layer, first)
            pieces += ["\n" if above and here and _follows(above, here) else "\n\n", words]
            above = _extent(layer, last)
        at += length + 2
    # PDFium joins the halves of a word at the end of a line, and puts one of these for the hyphen.
    return _NOT_TEXT.sub(" ", re.sub("[\x02\ufffe]", "-\n", "".join(pieces))).strip()


def _extent(layer: Any, index: int) -> tuple[float, float] | None:
    """The bottom and the top of a character's line, in points from the foot of the page."""
    if index >= layer.count_chars():
        return None
    _, bottom, _, top = layer.get_charbox(index, loose=True)
    return bottom, top


def _follows(above: tuple[float, float], below: tuple[float, float]) -> bool:
    """Whether two lines are of one size, with less than a line's room between them."""
    height, next_height = above[1] - above[0], below[1] - below[0]
    return abs(height - next_height) <= 0.15 * height and above[0] - below[1] < 0.9 * height
