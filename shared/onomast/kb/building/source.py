"""Where a build gets its dump: from files that the user has, or one by one from a server."""

import os
import re
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from onomast.errors import InputError
from onomast.kb.building.dump import read_site
from onomast.languages.known import require_spaces
from onomast.progress import Progress

_XML_PER_BYTE = {b"BZ": 4.6, b"\x1f\x8b": 3.5}
"""By a packed file's first bytes, as in Wikimedia's own dumps."""
_EXPORT = re.compile(r"\w+-\d{4}-\d\d-\d\d-p\d+\w*\.xml")
_ARTICLES_IN_EXPORT = 25 / 46
"""A content export has the talk and user pages too. English Wikipedia's is 46 GB, and its articles 25."""


class DumpFile(NamedTuple):
    name: str
    size: int
    articles: int
    """An estimate of the XML, in bytes, that a pages-articles dump of the same pages has."""

    @classmethod
    def of(cls, name: str, size: int, magic: bytes) -> "DumpFile":
        share = _ARTICLES_IN_EXPORT if _EXPORT.match(name) else 1
        return cls(name, size, round(size * _XML_PER_BYTE.get(magic, 1) * share))


class Source(Protocol):
    files: list[DumpFile]
    url_prefix: str
    places: list[Path]
    """What a build must not replace."""
    stamps: list[str]
    """They differ if any file does."""
    notes: list[str]
    """What the user should know."""

    def to_download(self, first: int) -> dict[Path, int]:
        """The most bytes that will be added to each folder, for the files from the `first` on."""

    def page_props(self, progress: Progress) -> Path | None:
        """The wiki's own, if it can be had."""

    def paths(self, first: int, progress: Progress) -> Generator[Path, None, None]:
        """Each file from the `first` on. Asking for the next says that the one before is needed no more."""


def stamp(path: Path) -> str:
    return f"{path.resolve().as_uri()} {path.stat().st_size} {path.stat().st_mtime_ns}"


class LocalFiles:
    def __init__(self, paths: Sequence[Path]) -> None:
        """Every file's header is read now, so that a wrong one does not show only after hours."""
        for path in paths:
            if not (path.is_file() and os.access(path, os.R_OK)):
                raise InputError(
                    f"{path} is not a readable file. "
                    "Give a dump's files, or a wiki's name such as simplewiki."
                )
        self.places = sorted({path.resolve() for path in paths})
        sites = {path: read_site(path) for path in self.places}
        wikis = {site.url_prefix: path for path, site in sites.items()}
        if len(wikis) != 1:
            found = ", ".join(f"{path} is of {prefix}" for prefix, path in wikis.items()) or "none was given"
            raise InputError(f"A KB is built from the dump of one wiki: {found}.")
        for path, site in sites.items():
            require_spaces(site.language, str(path))
        [self.url_prefix], self.notes = wikis, list[str]()
        self.files, self.stamps = list(map(_described, self.places)), list(map(stamp, self.places))

    def to_download(self, first: int) -> dict[Path, int]:
        return {}

    def page_props(self, progress: Progress) -> None:
        return None

    def paths(self, first: int, progress: Progress) -> Generator[Path, None, None]:
        yield from self.places[first:]


def _described(path: Path) -> DumpFile:
    with path.open("rb") as file:
        return DumpFile.of(path.name, path.stat().st_size, file.read(2))
