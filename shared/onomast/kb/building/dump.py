"""Reading a MediaWiki XML dump as blocks of whole pages."""

import gzip
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast

import indexed_bzip2
from lxml import etree

from onomast.errors import InputError

BLOCK_BYTES = 8 << 20
MAX_PAGE_BYTES = 64 << 20
"""Thirty times what Wikipedia lets a page hold."""

_REDIRECT = re.compile(r"\s*#redirect\s*:?\s*\[\[([^\]|]*)", re.IGNORECASE)


@dataclass(frozen=True)
class Site:
    namespaces: dict[str, int]
    """By lower-case name. A colon in a title marks a namespace only if it is named here."""
    url_prefix: str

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


@dataclass(slots=True)
class Page:
    id: int
    title: str
    text: str
    redirect: str | None


def _damaged(path: Path, line: int, cause: object) -> InputError:
    return InputError(
        f"{path}, line {line:,} of its XML: {cause}. The dump is damaged or cut off; download it again."
    )


@contextmanager
def _open(path: Path) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    with path.open("rb") as raw:
        magic = raw.peek(3)[:3]
        if magic == b"BZh":
            with indexed_bzip2.open(raw, parallelization=max(1, (os.cpu_count() or 1) // 4)) as stream:
                yield stream, raw
        elif magic[:2] == b"\x1f\x8b":
            yield cast(IO[bytes], gzip.GzipFile(fileobj=raw)), raw
        else:
            yield raw, raw


def _parse(xml: bytes, path: Path, line: int) -> etree._Element:
    try:
        return etree.fromstring(xml, etree.XMLParser(resolve_entities=False, huge_tree=True))
    except etree.XMLSyntaxError as error:
        raise _damaged(path, line + (error.lineno or 1) - 1, str(error.msg).partition(", line")[0]) from None


def _site(header: bytes, path: Path) -> Site:
    root = _parse(header + b"</mediawiki>", path, 1)
    # Links may use these names on any wiki, whatever its own language calls them.
    namespaces = {"image": 6, "file": 6, "category": 14}
    for element in root.iter("{*}namespace"):
        if element.text and (key := element.get("key", "")).lstrip("-").isdecimal():
            namespaces[element.text.lower()] = int(key)
    base = re.match(r"https?://([^/]+(?:/wiki)?/)", root.findtext(".//{*}base") or "")
    return Site(namespaces, f"https://{base[1] if base else 'en.wikipedia.org/wiki/'}")


def read_blocks(path: Path) -> Iterator[Block]:
    line, site, pending = 1, None, b""
    try:
        with _open(path) as (stream, raw):
            while data := stream.read(BLOCK_BYTES):
                pending += data
                if site is None:
                    if b"<mediawiki" not in pending[:4096]:
                        raise InputError(
                            f"{path} is not a MediaWiki XML dump: it has no <mediawiki> element."
                        )
                    header, page, rest = pending.partition(b"<page>")
                    if not page:
                        break
                    site, line, pending = _site(header, path), line + header.count(b"\n"), page + rest
                pages, page_end, pending = pending.rpartition(b"</page>")
                if page_end:
                    yield Block(path, line, site, pages + page_end, raw.tell())
                    line += pages.count(b"\n")
                if len(pending) > MAX_PAGE_BYTES:
                    raise InputError(
                        f"{path}, line {line:,}: a page is larger than {MAX_PAGE_BYTES >> 20} MB. "
                        "Use a pages-articles dump, not one with page histories."
                    )
    except (OSError, EOFError, zlib.error, RuntimeError, ValueError) as error:
        raise _damaged(path, line + pending.count(b"\n"), f"cannot read on ({error or 'no data'})") from None
    if not pending.rstrip().endswith(b"</mediawiki>") or b"<page>" in pending:
        raise _damaged(path, line + pending.count(b"\n"), "the file ends before </mediawiki>")


def read_pages(block: Block) -> Iterator[Page]:
    """The block's articles and redirects. The dump's namespace declaration is not in a block, so tags are bare."""
    for element in _parse(b"<pages>" + block.xml + b"</pages>", block.path, block.line).iterchildren("page"):
        fields = {child.tag: child for child in element}
        title = " ".join((fields["title"].text or "").split()) if "title" in fields else ""
        page_id = (fields["id"].text or "").strip() if "id" in fields else ""
        if not title or not page_id.isdecimal() or len(page_id) > 18:
            raise _damaged(
                block.path, block.line + cast(int, element.sourceline) - 1, "a page lacks its title or id"
            )
        if (fields["ns"].text or "").strip() != "0" if "ns" in fields else block.site.namespace(title):
            continue
        body = next(fields["revision"].iterchildren("text"), None) if "revision" in fields else None
        text = (body.text or "") if body is not None else ""
        redirect = fields["redirect"].get("title") if "redirect" in fields else None
        if redirect is None and (match := _REDIRECT.match(text)):
            redirect = match[1]
        yield Page(int(page_id), title, text, redirect)
