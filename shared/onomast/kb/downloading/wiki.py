"""A wiki's newest complete dump as the source of a build, which reads each file while the next arrives."""

import fcntl
import re
import threading
from collections.abc import Generator
from functools import partial
from pathlib import Path
from queue import SimpleQueue

from onomast.errors import InputError, quoted
from onomast.kb.building.source import DumpFile
from onomast.kb.downloading.runs import RemoteFile, XmlDumps, newest_run
from onomast.kb.downloading.server import FileServer, Received, mismatch
from onomast.languages.known import language_code, require_spaces
from onomast.progress import Progress

_WIKI = re.compile(r"[a-z][a-z_]{1,30}wiki")
_FILES_HELD = 2
"""Where each is deleted once read: the one being read, and the one arriving."""


class _UnwantedError(Exception):
    """The build has stopped."""


def is_wiki_name(text: str) -> bool:
    """Such as simplewiki or enwiki."""
    return _WIKI.fullmatch(text) is not None


class WikiDownload:
    """A `Source`. It fetches into `folder` what that lacks. With `delete`, each file goes once it is read."""

    def __init__(self, wiki: str, folder: Path, server: FileServer, *, delete: bool = False) -> None:
        if not is_wiki_name(wiki):
            raise InputError(f"{quoted(wiki)} is not a wiki's name. Try simplewiki or enwiki.")
        language = wiki.removesuffix("wiki")
        require_spaces(language_code(language), wiki)
        self._wiki, self._folder, self._server, self._delete = wiki, folder, server, delete
        self._dumps = XmlDumps(server, wiki)
        self.notes: list[str] = []
        self._run = newest_run(server, self._dumps, wiki, self.notes)
        self.files = [DumpFile.of(file.name, self._size(file), b"BZ") for file in self._run.files]
        self.url_prefix = f"https://{language.replace('_', '-')}.wikipedia.org/wiki/"
        self.places, self.stamps = [folder], [file.checksum for file in self._run.files]

    def _size(self, file: RemoteFile) -> int:
        held = self._folder / file.name
        return file.size or (held.stat().st_size if held.exists() else self._server.size(file.path))

    def to_download(self, first: int) -> dict[Path, int]:
        self._folder.mkdir(parents=True, exist_ok=True)
        lacking = sorted(
            file.size - sum(held.stat().st_size for held in self._folder.glob(f"{file.name}*"))
            for file in self.files[first:]
        )
        return {self._folder: sum(lacking[-_FILES_HELD:] if self._delete else lacking)}

    def page_props(self, progress: Progress) -> Path | None:
        try:
            if table := self._dumps.page_props(self._run.date):
                return self._fetch(table, partial(progress, "Downloading Wikidata ids"))
            cause = f"{self._server.url} has no page_props file of {self._wiki}."
        except InputError as error:
            cause = str(error)
        self.notes.append(f"{cause} The KB has no Wikidata ids. `onomast kb wikidata` can add them.")
        return None

    def paths(self, first: int, progress: Progress) -> Generator[Path, None, None]:
        arrivals: SimpleQueue[Path | Exception] = SimpleQueue()
        room, stopped = (
            threading.Semaphore(_FILES_HELD if self._delete else len(self.files)),
            threading.Event(),
        )
        sizes = [file.size for file in self.files]

        def received(number: int, have: int, _: int) -> None:
            if stopped.is_set():
                raise _UnwantedError
            progress("Downloading", sum(sizes[:number]) + min(have, sizes[number]), sum(sizes))

        def download() -> None:
            try:
                for number in range(first, len(sizes)):
                    room.acquire()
                    received(number, 0, 0)
                    path = self._fetch(self._run.files[number], partial(received, number))
                    received(number, sizes[number], 0)
                    arrivals.put(path)
            except Exception as error:
                arrivals.put(error)

        # It may be waiting out a server's Retry-After, which must not hold up Ctrl-C.
        threading.Thread(target=download, name="download", daemon=True).start()
        try:
            self._discard(self.files[:first])
            for file in self.files[first:]:
                if isinstance(arrived := arrivals.get(), Exception):
                    raise arrived
                yield arrived
                self._discard([file])
                room.release()
        finally:
            stopped.set()
            room.release()

    def _discard(self, read: list[DumpFile]) -> None:
        for file in read if self._delete else ():
            (self._folder / file.name).unlink(missing_ok=True)

    def _fetch(self, file: RemoteFile, received: Received) -> Path:
        self._folder.mkdir(parents=True, exist_ok=True)
        path = self._folder / file.name
        with (self._folder / f".{self._wiki}.lock").open("w") as lock:
            # Two builds would append to one file. The second waits, and then finds it there.
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not path.exists():
                self._server.download(file.path, path, file.checksum, received)
            elif wrong := mismatch(path, file.checksum):
                raise InputError(f"{path} {wrong}. Move or delete it, and run the command again.")
        return path
