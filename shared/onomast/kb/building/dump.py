"""Reading a MediaWiki XML dump as blocks of whole pages."""

import gzip
import re
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, cast

import indexed_bzip2
from lxml import etree
from msgspec import Struct

from onomast.errors import InputError
from onomast.languages.known import language_code
from onomast.progress import usable_cores

BLOCK_BYTES = 8 << 20
MAX_PAGE_BYTES = 64 << 20
"""Thirty times what Wikipedia lets a page hold."""

_READ_BYTES = 256 << 10
"""Damage to a compressed file is placed to within this much XML."""
_HEADER_BYTES = 1 << 20
_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_REDIRECT = re.compile(r"\s*#redirect[\s:]*\[\[", re.IGNORECASE)
_FIRST_TARGET = re.compile(r"\[\[([^\]|]*)")


@dataclass(frozen=True)
class Site:
    namespaces: dict[str, int]
    """By lower-case name. A colon in a title marks a namespace only if it is named here."""
    url_prefix: str
    language: str = "en"
    capital_titles: bool = True

    @cached_property
    def picture_namespaces(self) -> tuple[str, ...]:
        return tuple(name for name, number in self.namespaces.items() if number == 6)

    def namespace(self, title: str) -> int:
        prefix, colon, _ = title.partition(":")
        return self.namespaces.get(prefix.strip().lower(), 0) if colon else 0


@dataclass(frozen=True)
class Block:
    path: Path
    line: int
    site: Site
    xml: bytes
    position: int
    """How many of the file's own bytes have been read."""


class Page(Struct):
    id: int
    title: str
    text: str
    """Empty for a redirect."""
    redirect: str | None


def _damaged(path: Path, line: int, cause: object) -> InputError:
    return InputError(
        f"{path}, line {line:,} of its XML: {cause}. The dump is damaged or cut off; download it again."
    )


@contextmanager
def _open(path: Path) -> Iterator[tuple[IO[bytes], Callable[[], int]]]:
    """The XML, and a way to ask how many of the file's own bytes have been read."""
    with path.open("rb") as raw:
        magic = raw.peek(3)[:3]
        if magic == b"BZh":
            threads = max(1, usable_cores() // 4)
            with indexed_bzip2.IndexedBzip2FileRaw(str(path), parallelization=threads) as stream:
                yield stream, lambda: stream.bz2reader.tell_compressed() // 8
        elif magic[:2] == b"\x1f\x8b":
            yield cast(IO[bytes], gzip.GzipFile(fileobj=raw)), raw.tell
        else:
            yield raw, raw.tell


def _chunks(path: Path) -> Generator[tuple[bytes, int], None, None]:
    """The XML piece by piece, each with the position in the file."""
    line, position = 1, 0
    try:
        with _open(path) as (stream, tell):
            while data := stream.read(_READ_BYTES):
                line, position = line + data.count(b"\n"), tell()
                yield data, position
    except (OSError, EOFError, zlib.error, RuntimeError, ValueError) as error:
        cause = f"cannot read on after byte {position:,} of the file ({str(error).rstrip('.!')})"
        raise _damaged(path, line, cause) from None


def _parse(xml: bytes, path: Path, line: int) -> etree._Element:
    try:
        return etree.fromstring(xml, etree.XMLParser(resolve_entities=False, huge_tree=True))
    except etree.XMLSyntaxError as error:
        raise _damaged(path, line + (error.lineno or 1) - 1, str(error.msg).partition(", line")[0]) from None


def _header(path: Path) -> bytes:
    """What stands before the first page."""
    opening = b""
    with closing(_chunks(path)) as chunks:
        for data, _ in chunks:
            opening += data
            if b"<page>" in opening or len(opening) > _HEADER_BYTES:
                break
    if b"<mediawiki" not in opening[:4096]:
        raise InputError(
            f"{path} is not a MediaWiki XML dump: it does not open with <mediawiki>. "
            "Give pages-articles files in UTF-8, plain or packed with bz2 or gzip."
        )
    return opening.partition(b"<page>")[0].partition(b"</mediawiki>")[0]


def read_site(path: Path) -> Site:
    root = _parse(_header(path) + b"</mediawiki>", path, 1)
    # Links may use these names on any wiki, whatever its own language calls them.
    namespaces = {"image": 6, "file": 6, "category": 14}
    for element in root.iter("{*}namespace"):
        if element.text and (key := element.get("key", "")).lstrip("-").isdecimal():
            namespaces[element.text.lower()] = int(key)
    base = re.match(r"https?://([^/]+(?:/wiki)?/)", root.findtext(".//{*}base") or "")
    return Site(
        namespaces,
        f"https://{base[1] if base else 'en.wikipedia.org/wiki/'}",
        language_code(root.get(_XML_LANG) or _wiki_of(base[1] if base else "")),
        (root.findtext(".//{*}case") or "").strip() != "case-sensitive",
    )


def _wiki_of(address: str) -> str:
    wiki, _, site = address.partition(".")
    return wiki if site.startswith("wikipedia.org/") else "en"


def read_blocks(path: Path, site: Site) -> Iterator[Block]:
    header = _header(path)
    line, pending, skip = 1 + header.count(b"\n"), bytearray(), len(header)
    for data, position in _chunks(path):
        pending += data[skip:]
        skip = max(0, skip - len(data))
        if len(pending) >= BLOCK_BYTES and b"</page>" in data:
            end = pending.rindex(b"</page>") + len(b"</page>")
            yield Block(path, line, site, bytes(pending[:end]), position)
            line += pending.count(b"\n", 0, end)
            del pending[:end]
        if len(pending) > BLOCK_BYTES + MAX_PAGE_BYTES:
            raise InputError(
                f"{path}, after line {line:,}: a page is larger than {MAX_PAGE_BYTES >> 20} MB. "
                "Use a pages-articles dump, not one with page histories."
            )
    rest = bytes(pending).rstrip()
    if not rest.endswith(b"</mediawiki>"):
        raise _damaged(path, line + pending.count(b"\n"), "the file ends before </mediawiki>")
    yield Block(path, line, site, rest.removesuffix(b"</mediawiki>"), path.stat().st_size)


def read_pages(block: Block) -> Iterator[Page]:
    """The block's articles and redirects. It lacks the dump's namespace declaration, so tags are bare."""
    for element in _parse(b"<pages>" + block.xml + b"</pages>", block.path, block.line).iterchildren("page"):
        title, page_id, namespace, revision, mark = "", "", None, None, None
        for child in element:
            if (tag := child.tag) == "title":
                title = " ".join((child.text or "").split())
            elif tag == "ns":
                namespace = (child.text or "").strip()
            elif tag == "id":
                page_id = (child.text or "").strip()
            elif tag == "revision":
                revision = child
            elif tag == "redirect":
                mark = child
        if not title or not page_id.isdecimal() or len(page_id) > 18:
            line = block.line + cast(int, element.sourceline) - 1
            raise _damaged(block.path, line, "a page lacks its title or id")
        if block.site.namespace(title) if namespace is None else namespace != "0":
            continue
        redirect, text = None if mark is None else mark.get("title"), ""
        # The text is among a revision's last fields.
        for child in reversed(revision) if redirect is None and revision is not None else ():
            if child.tag == "text":
                text = child.text or ""
                break
        # Before schema 0.6 the target is only in the text, and before 0.4 so is the mark.
        if redirect is None and (mark is not None or (text and _REDIRECT.match(text))):
            redirect = target[1] if (target := _FIRST_TARGET.search(text)) else ""
        yield Page(int(page_id), title, text if redirect is None else "", redirect)
