"""The one guard of every -o: an output replaces no input, KB, store or read-only file."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from onomast.errors import InputError
from onomast_workers.cli.phrases import outlive_terminal
from onomast_workers.home import HOME

if TYPE_CHECKING:
    from onomast_workers.store.database import Store
    from onomast_workers.store.records import Job

_SQLITE = b"SQLite format 3\0"
_SIDE_FILE = re.compile(r"-(?:wal|shm|journal)$")
_REVISION_FOLDER = re.compile(r"[0-9a-f]{16}")


class Destination:
    """What -o names, or stdout. Make it before the work, so that a typing slip wastes none."""

    def __init__(self, path: Path | None) -> None:
        self.path = None if path == Path("-") else path
        outlive_terminal()
        self._check()

    def keep_clear_of(self, *inputs: Path | str | None) -> None:
        """Each is a file or a folder of documents. An earlier output in such a folder may be replaced."""
        if self.path is None or not self.path.is_file():
            return
        files = [Path(each) for each in inputs if each and os.path.exists(each)]  # noqa: PTH110 (any text)
        if any(_is_same(self.path, each) for each in files) or (
            not _is_earlier_output(self.path)
            and any(_holds(each, self.path) for each in files if each.is_dir())
        ):
            raise InputError(f"-o {self.path} would write over an input. Name another file.")

    def keep_clear_of_store(self, url: str | None) -> None:
        """For a store that may not exist yet."""
        from onomast_workers.store.database import parse_url

        if self.path is None or (parsed := parse_url(url)).get_backend_name() != "sqlite":
            return
        if _SIDE_FILE.sub("", str(self.path.resolve())) == str(Path(parsed.database or "").resolve()):
            raise self._is_the_store()

    def keep_clear_of_jobs(self, store: "Store", job: "Job | None" = None) -> None:
        """Spare the inputs of the store's jobs. Answers that another job read may be written anew."""
        from onomast_workers.store.answers.sources import inputs_of_jobs

        if self.path is None or not self.path.is_file():
            return
        if not _is_earlier_output(self.path):
            self.keep_clear_of(*inputs_of_jobs(store))
        elif job:
            self.keep_clear_of(*inputs_of_jobs(store, job))

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """A file appears whole or not at all."""
        from onomast.formats.outputs.saving import saved
        from onomast.formats.outputs.written import note_written

        if self.path is None:
            sys.stdout.flush()
            # `> FILE` makes a file of ours, and `>> FILE` adds to one of the user's.
            is_new = sys.stdout.seekable() and sys.stdout.buffer.seek(0, os.SEEK_END) == 0
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
            if is_new:
                note_written(sys.stdout.buffer)
        else:
            self._check()
            with saved(self.path) as stream:
                yield stream

    def _check(self) -> None:
        if self.path is None or (self.path.exists() and not self.path.is_file()):
            return
        real = Path(os.path.realpath(self.path))
        folder = next(each for each in real.parents if each.exists())
        if real.is_symlink() or not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise InputError(f"{self.path}: cannot write in {folder}. Check -o.")
        if _is_of_a_store(real):
            raise self._is_the_store()
        if not real.exists():
            return
        # Root may write anything, and a rename ignores the file's own mode.
        if not real.stat().st_mode & 0o222 or not os.access(real, os.W_OK):
            raise InputError(f"-o {self.path} is read-only. Name another file, or make it writable.")
        if kb := _kb_that_owns(real):
            raise InputError(f"-o {self.path} would write over a file of the KB {kb}. Name another file.")

    def _is_the_store(self) -> InputError:
        return InputError(f"-o {self.path} would write over a store or one of its files. Name another file.")


def _head(path: Path) -> bytes:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as stream:
                return stream.read(1 << 16)
    return b""


def _is_earlier_output(path: Path) -> bool:
    """An empty file counts: it has nothing to lose, and a job that finds no name writes one."""
    from onomast.formats.outputs.written import Written

    return path in Written() or (path.is_file() and not path.stat().st_size)


def _is_same(one: Path, other: Path | str) -> bool:
    with suppress(OSError):
        return one.samefile(other)
    return False


def _holds(folder: Path, file: Path) -> bool:
    """Symbolic links can bring any file into a folder, so its place alone does not clear it."""
    from onomast.formats.documents.folders import walk

    places = (file.resolve(), file.parent.resolve() / file.name)
    if any(_is_same(folder, parent) for place in places for parent in place.parents):
        return True
    return any(isinstance(found, tuple) and _is_same(file, found[0]) for found in walk(folder))


def _is_of_a_store(real: Path) -> bool:
    if HOME.name in real.parts[:-1] or HOME.resolve() in real.parents:
        return True
    return any(_head(each).startswith(_SQLITE) for each in {real, Path(_SIDE_FILE.sub("", str(real)))})


def _kb_that_owns(real: Path) -> Path | None:
    """Users keep answers and their own models in a KB's folder too. Everything else there is the KB's."""
    kb = next((folder for folder in real.parents if _is_kb(folder)), None)
    if kb is None or any(map(_REVISION_FOLDER.fullmatch, real.relative_to(kb).parts[:-1])):
        return kb
    return None if real.suffix == ".model" or _is_earlier_output(real) else kb


def _is_kb(folder: Path) -> bool:
    return (folder / "manifest.json").is_file() and (folder / "tables").is_dir()
