"""Finding the newest complete run among a wiki's XML dumps and its content exports.

A run is published piece by piece over some days. An XML dump's `dumpstatus.json` says which of its jobs are
done, and an export's `SHA256SUMS` appears when all is there.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property, partial
from http import HTTPStatus

import msgspec
from msgspec import Struct

from onomast.errors import InputError
from onomast.kb.downloading.server import FileServer, RefusedError

_EXPORTS = "other/mediawiki_content_current"
_ARTICLE_JOBS = (
    # A large wiki's parts come first, so that a download under way is not dropped when they are joined.
    *("articlesdump", "articlesdumprecombine"),
    *("articlesmultistreamdump", "articlesmultistreamdumprecombine"),
)
_BY_PATH = "A dump that you already have is built by giving its path."
_MONTHS_BACK = 12
"""How far to look on a server that does not list its folders."""
_CHECKSUM_LINE = re.compile(r"^([0-9a-f]{40}|[0-9a-f]{64})\s+\*?(?:\./)?(\S+)\s*$", re.MULTILINE)


@dataclass(frozen=True)
class RemoteFile:
    folder: str
    name: str
    checksum: str
    """SHA-1 or SHA-256, in hexadecimal."""
    size: int | None = None

    @property
    def path(self) -> str:
        return f"{self.folder}/{self.name}"


@dataclass(frozen=True)
class Run:
    date: str
    """As YYYYMMDD."""
    files: list[RemoteFile]


class _Listed(Struct):
    sha1: str | None = None
    size: int | None = None


class _Job(Struct):
    status: str = ""
    files: dict[str, _Listed] = {}


class _Status(Struct):
    jobs: dict[str, _Job]


def _checksums(listing: str | None) -> dict[str, str]:
    return {name: checksum for checksum, name in _CHECKSUM_LINE.findall(listing or "")}


def _files(folder: str, checksums: Mapping[str, str | None], pattern: str) -> list[RemoteFile]:
    """Those whose names fit, if each has a checksum. No pattern lets a name leave the folder."""
    named = {name: checksum for name, checksum in checksums.items() if re.fullmatch(pattern, name)}
    files = [RemoteFile(folder, name, checksum) for name, checksum in named.items() if checksum]
    return files if len(files) == len(named) else []


def _recent_months() -> Iterator[str]:
    """As YYYYMM, from this month back."""
    today = datetime.now(UTC)
    for back in range(_MONTHS_BACK):
        year, month = divmod(12 * today.year + today.month - 1 - back, 12)
        yield f"{year}{month + 1:02}"


def _listed_dates(server: FileServer, folder: str) -> list[str] | None:
    """The dated folders in it, newest first. None if the server does not say."""
    try:
        listing = server.text(f"{folder}/")
    except RefusedError as refusal:
        if refusal.status != HTTPStatus.FORBIDDEN:
            raise
        return None
    dates = re.findall(r"""href=["'](?:[^"'<>]*/)?(\d{4})-?(\d\d)-?(\d\d)/?["']""", listing or "")
    return sorted({"".join(date) for date in dates}, reverse=True) or None


class XmlDumps:
    """The runs under `WIKI/YYYYMMDD/`."""

    def __init__(self, server: FileServer, wiki: str) -> None:
        self._server, self._wiki = server, wiki
        self._statuses: dict[str, _Status | None] = {}

    def newest(self, after: str) -> Run | None:
        for date in (date for date in self._dates if date > after):
            ending = r"pages-articles(?:-multistream)?\d*\.xml(?:-p\d+p\d+)?\.bz2"
            # With no status, a list of parts may lack some. A file of the whole wiki is listed once done.
            wholes = (r"pages-articles\.xml\.bz2", r"pages-articles-multistream\.xml\.bz2")
            if files := self._done(date, _ARTICLE_JOBS, ending, wholes):
                return Run(date, files)
        return None

    def page_props(self, date: str) -> RemoteFile | None:
        """That run's if it has one, and otherwise the newest. A page keeps its id from run to run."""
        for each in sorted(self._dates, key=lambda each: each != date):
            ending = r"page_props\.sql\.gz"
            if files := self._done(each, ("pagepropstable",), ending, (ending,)):
                return files[0]
        return None

    @cached_property
    def _dates(self) -> list[str]:
        if listed := _listed_dates(self._server, self._wiki):
            return listed
        named = {date for name in self._latest for date in re.findall(r"-(\d{8})-", name)}
        # Runs begin on the 1st and the 20th. Where even `latest` is missing, so is the wiki.
        usual = {f"{month}{day}" for month in _recent_months() for day in ("01", "20")} if named else set()
        return sorted(named | {date for date in usual if date < max(named)}, reverse=True)

    @cached_property
    def _latest(self) -> dict[str, str]:
        return _checksums(self._server.text(f"{self._wiki}/latest/{self._wiki}-latest-sha1sums.txt"))

    def _sums(self, date: str) -> dict[str, str]:
        dated = self._server.text(f"{self._wiki}/{date}/{self._wiki}-{date}-sha1sums.txt")
        return self._latest if dated is None else _checksums(dated)

    def _status(self, date: str) -> _Status | None:
        if date not in self._statuses:
            text = self._server.text(f"{self._wiki}/{date}/dumpstatus.json")
            try:
                self._statuses[date] = None if text is None else msgspec.json.decode(text, type=_Status)
            except msgspec.DecodeError:  # It is being written.
                self._statuses[date] = _Status({})
        return self._statuses[date]

    def _done(
        self, date: str, jobs: tuple[str, ...], ending: str, wholes: tuple[str, ...]
    ) -> list[RemoteFile]:
        """The files of the first of the jobs that is done. `ending` and `wholes` are patterns."""
        folder, stem, status = f"{self._wiki}/{date}", f"{self._wiki}-{date}-", self._status(date)
        if status is None:
            sums = self._sums(date)
            return next(filter(None, (_files(folder, sums, stem + whole) for whole in wholes)), [])
        for job in (status.jobs.get(name, _Job()) for name in jobs):
            if job.status == "done":
                listed = {name: file.sha1 for name, file in job.files.items()}
                if not all(listed.values()):
                    sums = self._sums(date)
                    listed = {name: checksum or sums.get(name) for name, checksum in listed.items()}
                if files := _files(folder, listed, stem + ending):
                    return [replace(file, size=job.files[file.name].size) for file in files]
        return []


def newest_export(server: FileServer, wiki: str, after: str) -> Run | None:
    """The newest complete content export that is later than a date."""
    dates = _listed_dates(server, f"{_EXPORTS}/{wiki}") or [f"{month}01" for month in _recent_months()]
    for date in (date for date in dates if date > after):
        dashed = f"{date[:4]}-{date[4:6]}-{date[6:]}"
        folder = f"{_EXPORTS}/{wiki}/{dashed}/xml/bzip2"
        sums = _checksums(server.text(f"{folder}/SHA256SUMS"))
        if files := _files(folder, sums, rf"{wiki}-[\w-]+\.xml\.bz2"):
            return Run(date, files)
    return None


def newest_run(server: FileServer, dumps: XmlDumps, wiki: str, notes: list[str]) -> Run:
    """Of two runs of one date the XML dump is taken, since it holds only the articles. Adds to `notes`."""
    run: Run | None = None
    failures = []
    for newer_than in (dumps.newest, partial(newest_export, server, wiki)):
        try:
            run = newer_than(run.date if run else "") or run
        except InputError as error:
            failures.append(error)
    if run:
        notes += [f"The run of {run.date} was taken, though there may be a newer one. {x}" for x in failures]
        return run
    if failures:
        raise InputError(f"{failures[0]} {_BY_PATH}")
    raise InputError(
        f"{server.url} has no complete dump of {wiki}. Check the wiki's name, or try another mirror. "
        + _BY_PATH
    )
