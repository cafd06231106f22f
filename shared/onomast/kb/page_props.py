"""Reading a wiki's `page_props` table from its SQL dump: Wikidata ids, short descriptions, disambiguation."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np

from onomast.arrays import Array
from onomast.errors import InputError
from onomast.formats.files import open_input

PageIds = Array
"""int64: the wiki's own ids of pages."""

CHUNK_BYTES = 4 << 20
_HEADER_BYTES = 1 << 16
_LONGEST_ROW = 1 << 20
"""MySQL's `blob` holds 64 KB, which escapes can double."""

# A quote inside a value is escaped, so neither pattern can match in the middle of one.
_ROW_START = re.compile(rb"\(\d{1,18}, ?'\w")
_ROW = re.compile(
    rb"\((\d{1,18}), ?'(?:wikibase_item', ?'Q(\d{1,9})'"
    rb"|(wikibase-shortdesc|disambiguation)', ?'((?:[^'\\]++|\\.|'')*+)')",
    re.DOTALL,
)
_ESCAPE = re.compile(rb"\\(.)|''", re.DOTALL)
_ESCAPED = {b"0": b"\0", b"b": b"\b", b"n": b"\n", b"r": b"\r", b"t": b"\t", b"Z": b"\x1a", None: b"'"}
_DATABASE = re.compile(rb"^--.*\bDatabase: (\w+)", re.MULTILINE)
_RENAMED_WIKIS = {"be_taraskwiki": "be_x_oldwiki"}


@dataclass(frozen=True)
class Properties:
    """Those of one stretch of the file."""

    item_pages: PageIds
    items: Array
    """uint32: the number after the Q, for each of `item_pages`."""
    description_pages: PageIds
    descriptions: list[bytes]
    """As the file has them. `description_text` decodes one."""
    disambiguation_pages: PageIds


def description_text(value: bytes) -> str:
    if b"\\" in value or b"''" in value:
        value = _ESCAPE.sub(lambda escape: _ESCAPED.get(escape[1], escape[1]), value)
    return value.decode(errors="replace")


def check_page_props(path: Path, url_prefix: str = "") -> None:
    """Refuse another table, and another wiki's file, whose page ids would give every entity a wrong item."""
    with open_input(path) as stream:
        header = stream.read(_HEADER_BYTES)
    if not re.search(rb"(?:TABLE|INTO) `?page_props\b", header):
        raise InputError(
            f"{path} is not a dump of the table page_props. Give the wiki's WIKI-DATE-page_props.sql.gz."
        )
    named, host = _DATABASE.search(header), urlsplit(url_prefix).hostname or ""
    found = named[1].decode() if named else path.name.partition("-")[0]
    if host.endswith(".wikipedia.org") and found.endswith("wiki"):
        wiki = host.partition(".")[0].replace("-", "_") + "wiki"
        if found not in (wiki, _RENAMED_WIKIS.get(wiki)):
            raise InputError(f"{path} is of {found}, and the KB is of {wiki}. Give that wiki's page_props.")


def read_page_props(path: Path) -> Iterator[Properties]:
    for rows in map(_ROW.findall, _whole_rows(path)):
        items = [row for row in rows if row[1]]
        descriptions = [row for row in rows if row[2] == b"wikibase-shortdesc"]
        yield Properties(
            np.array([int(row[0]) for row in items], np.int64),
            np.array([int(row[1]) for row in items], np.uint32),
            np.array([int(row[0]) for row in descriptions], np.int64),
            [row[3] for row in descriptions],
            np.array([int(row[0]) for row in rows if row[2] == b"disambiguation"], np.int64),
        )


def _whole_rows(path: Path) -> Iterator[bytes]:
    """The file in stretches that cut no row. An INSERT may be one long line, or have a row on each."""
    pending = b""
    with open_input(path) as stream:
        while data := stream.read(CHUNK_BYTES):
            pending += data
            cut = _last_row_start(pending)
            yield pending[:cut]
            pending = pending[cut:]
    last_line = pending.rstrip().rpartition(b"\n")[2]
    if not (last_line.endswith((b");", b"*/;", b"TABLES;", b"COMMIT;")) or last_line.startswith(b"--")):
        raise InputError(f"{path} is cut short: it ends in the middle of a statement. Download it again.")
    yield pending


def _last_row_start(data: bytes) -> int:
    earliest, start = max(0, len(data) - _LONGEST_ROW), len(data)
    while (start := data.rfind(b"(", earliest, start)) >= 0:
        if _ROW_START.match(data, start):
            return start
    return earliest
