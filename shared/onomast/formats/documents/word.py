"""The text of a Word file. Its tags are matched by their local names, which Strict OOXML shares."""

import posixpath
import re
import zipfile
from collections.abc import Iterator
from typing import IO, Any

from onomast.formats.faults import FileError
from onomast.formats.files import open_package
from onomast.formats.tables.rows import FieldError
from onomast.records import LeftOut

_BREAK = "\n\n"
_MARKS = {
    "tab": "\t", "ptab": "\t", "br": _BREAK, "cr": _BREAK, "noBreakHyphen": "-",
    "footnoteReference": " ", "endnoteReference": " ",
}  # fmt: skip
# Settings, tracked deletions, and the second copy of a text box that older programs read.
_UNSEEN = frozenset({"pPr", "del", "moveFrom", "Fallback"})
_NOTES = ("footnotes", "endnotes")
_REPEATED = ("diagramData", "chart", "comments", "header", "footer")
"""Parts whose paragraphs are each read once, since every section may have its own copy of them."""
_EMBEDDED = ("aFChunk", "oleObject", "package")
_NOTE_NUMBER = re.compile(r"[,\s–-]*\d[\d,\s–-]*|[a-z]")


def word_text(source: IO[bytes], label: str) -> tuple[str, list[LeftOut]]:
    """The body with its tables and text boxes, and then the other parts. A blank line ends a paragraph."""
    try:
        with open_package(source, label) as package:
            body = _related(package, "")["officeDocument"][0]
            parts = _related(package, body)
            paragraphs, repeated = (
                [
                    each
                    for kind in kinds
                    for part in parts.get(kind, ())
                    for each in _paragraphs(package, part)
                ]
                for kinds in (_NOTES, _REPEATED)
            )
            paragraphs = [*_paragraphs(package, body), *paragraphs, *dict.fromkeys(repeated)]
    except FileError:
        raise
    except Exception as error:  # Those of zipfile, zlib and lxml share no other base.
        reason = f"it is damaged or no .docx file ({type(error).__name__}), or has a password."
        raise FieldError(f"{reason} Save it again from Word.", "damaged") from None
    if not paragraphs:
        raise FieldError("it holds no text. If it holds pictures of text, run OCR on them.", "no-text")
    embedded = sum(len(parts.get(kind, ())) for kind in _EMBEDDED)
    return _BREAK.join(paragraphs), [LeftOut("attachments", embedded, label)]


def _xml(package: zipfile.ZipFile, part: str) -> Any:
    from lxml import etree

    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    return etree.fromstring(package.read(part), parser)


def _related(package: zipfile.ZipFile, part: str) -> dict[str, list[str]]:
    """The parts that one part refers to, by their kind. The package itself is the part ""."""
    folder, name = posixpath.split(part)
    listing, held = posixpath.join(folder, "_rels", f"{name}.rels"), set(package.namelist())
    related: dict[str, list[str]] = {}
    for each in _xml(package, listing) if listing in held else ():
        target = posixpath.normpath(posixpath.join(folder, each.get("Target", ""))).lstrip("/")
        if target in held:
            held.remove(target)
            related.setdefault(each.get("Type", "").rpartition("/")[2], []).append(target)
    return related


def _paragraphs(package: zipfile.ZipFile, part: str) -> list[str]:
    return [each for each in "".join(_pieces(_xml(package, part))).split(_BREAK) if each.strip()]


def _pieces(element: Any) -> Iterator[str]:
    for child in element.iterchildren("*"):
        tag = child.tag.rpartition("}")[2]
        if tag == "t":
            yield child.text or ""
        elif tag in _MARKS:
            yield _MARKS[tag]
        elif tag == "p":
            yield from (_BREAK, *_pieces(child), _BREAK)
        elif tag == "r":
            yield _run_text(child)
        elif tag not in _UNSEEN:
            yield from _pieces(child)


def _run_text(run: Any) -> str:
    """A raised note's number gets brackets, which keep it out of the name before it."""
    style = {each.tag.rpartition("}")[2]: "".join(each.values()) for each in run.iterfind("{*}rPr/*")}
    if style.get("vanish", "0") not in ("0", "false", "off"):
        return ""
    text = "".join(_pieces(run))
    is_raised = style.get("vertAlign") == "superscript" or style.get("rStyle", "").endswith("noteReference")
    return f"[{text}]" if is_raised and _NOTE_NUMBER.fullmatch(text) else text
