"""The text of a PDF: its pages' words with their places, its filled fields and its comments."""

import ctypes
import re
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from typing import IO, Any

from onomast.formats.documents.layout import Line, Page, running_text
from onomast.formats.extras import optional
from onomast.formats.limits import LONGEST_DOCUMENT
from onomast.formats.tables.rows import FieldError
from onomast.records import LeftOut

PDF_MAGIC = b"%PDF-"

_NOT_TEXT = re.compile("[\x00-\x08\x0b\x0e-\x1f\ud800-\udfff]")
# PDFium joins the halves of a word at the end of a line, and puts one of these for the hyphen.
_HYPHEN = "\x02\ufffe"
_LINE = re.compile(f"[^\r\n{_HYPHEN}]+[{_HYPHEN}]?")
_WORD = re.compile(r"\S+")
_NOTE_NUMBER = re.compile(r"(?<=[^\d,–-])\d[\d,–-]*(?<=\d)")
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")
_LONGEST_STAMP = 200
"""Characters that a scanned page may have in type, such as a date and a case number."""


def pdf_text(source: IO[bytes], label: str) -> tuple[str, list[LeftOut]]:
    pdfium = optional("pypdfium2", "pdf", label)
    pages: list[Page] = []
    typed: list[str] = []
    size = scans = 0
    try:
        with closing(pdfium.PdfDocument(source)) as pdf:
            pdf.init_forms()
            attachments = pdf.count_attachments()
            for page in pdf:
                with closing(page), closing(page.get_textpage()) as layer:
                    _, bottom, _, top = page.get_bbox()
                    pages.append(Page(list(_lines(pdfium.raw, layer)), bottom, top))
                    characters = layer.count_chars()
                    scans += characters <= _LONGEST_STAMP and _is_picture(pdfium.raw, page, characters)
                    for text in _annotations(pdfium.raw, pdf, page):
                        typed.append(text)
                        size += len(text)
                if (size := size + characters) > 2 * LONGEST_DOCUMENT:
                    reason = f"it is longer than the limit of {LONGEST_DOCUMENT:,} characters. Split it."
                    raise FieldError(reason, "too-large")
    except pdfium.PdfiumError as error:
        if "password" in str(error).lower():
            raise FieldError("the PDF has a password. Save a copy without one.", "password") from None
        raise FieldError("the PDF is damaged or cut short. Copy it again.", "damaged") from None
    text = _NOT_TEXT.sub(" ", "\n\n".join([*running_text(pages), *dict.fromkeys(typed)]))
    if not any(map(str.isalpha, text)):
        reason = "the PDF has no text layer, so it may be a scan. Run OCR on it, as ocrmypdf does."
        raise FieldError(reason, "no-text")
    return text, [LeftOut("scans", scans, label), LeftOut("attachments", attachments, label)]


def _lines(raw: Any, layer: Any) -> Iterator[list[Line]]:
    """Each line that PDFium sees, as its words."""
    text, rectangle = layer.get_text_range(errors="replace"), raw.FS_RECTF()
    # Its indexes count UTF-16 units, and the characters that it leaves out of the text.
    units = _ASTRAL.sub(_surrogates, text)
    is_aligned = len(units) == layer.count_chars()

    def measure(at: int) -> None:
        index = at if is_aligned else raw.FPDFText_GetCharIndexFromTextIndex(layer.raw, at)
        raw.FPDFText_GetLooseCharBox(layer.raw, index, rectangle)

    def box(at: int) -> Line:
        measure(at)
        return Line("", rectangle.left, rectangle.right, rectangle.bottom, rectangle.top)

    def word(match: re.Match[str]) -> Line:
        written, first = match[0], box(match.start())
        if (number := _NOTE_NUMBER.search(written)) and box(match.start() + number.start()).is_raised(first):
            written = f"{written[: number.start()]}[{number[0]}]{written[number.end() :]}"
        if written[-1] in _HYPHEN:
            written = written[:-1] + "-"
        if len(units) > len(text):
            written = written.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        measure(match.end() - 1)
        return Line(written, first.left, rectangle.right, first.bottom, first.top)

    for line in _LINE.finditer(units):
        if words := list(map(word, _WORD.finditer(units, *line.span()))):
            yield words


def _surrogates(character: re.Match[str]) -> str:
    high, low = divmod(ord(character[0]) - 0x10000, 0x400)
    return chr(0xD800 + high) + chr(0xDC00 + low)


def _is_picture(raw: Any, page: Any, characters: int) -> bool:
    """Images cover half of it, or it shows something and has no text at all, as when type is outlined."""
    if not characters:
        return bool(raw.FPDFPage_CountObjects(page.raw))
    bounds = (image.get_bounds() for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    width, height = page.get_size()
    return bool(
        2 * sum((right - left) * (top - bottom) for left, bottom, right, top in bounds) > width * height
    )


def _annotations(raw: Any, pdf: Any, page: Any) -> Iterator[str]:
    """What people typed onto the page: a form's values, text boxes and comments."""
    boxes = (raw.FPDF_FORMFIELD_TEXTFIELD, raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)
    for index in range(raw.FPDFPage_GetAnnotCount(page.raw)):
        annotation = raw.FPDFPage_GetAnnot(page.raw, index)
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        if pdf.formenv and raw.FPDFAnnot_GetFormFieldType(pdf.formenv, annotation) in boxes:
            read = partial(raw.FPDFAnnot_GetFormFieldValue, pdf.formenv, annotation)
        else:
            read = partial(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
        buffer = (ctypes.c_ushort * (read(None, 0) // 2))()
        read(buffer, ctypes.sizeof(buffer))
        raw.FPDFPage_CloseAnnot(annotation)
        text = bytes(buffer).decode("utf-16-le", "replace").rstrip("\x00").strip()
        if text and kind != raw.FPDF_ANNOT_LINK:
            yield "\n".join(text.splitlines())
