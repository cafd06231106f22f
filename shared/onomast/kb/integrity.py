"""Checking a KB's files against their digests, once for each copy.

A file that passed is remembered by its digest, inode, size and times. Any write moves its change time, and
a copy has another inode. The record lies in the user's cache, since the KB's folder may be read-only.
"""

import fcntl
import hashlib
import os
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO

from onomast.cache import cache_folder
from onomast.errors import InputError
from onomast.kb import layout
from onomast.kb.manifest import Manifest, read_manifest
from onomast.kernels import _private_folder
from onomast.progress import usable_cores

_REMEMBERED_FILES = 2000
"""Those of some twenty copies."""
_REMEDIES = {
    "models": "Copy it again, or run `onomast kb retrain`.",
    "wikidata": "Copy it again, or run `onomast kb wikidata`.",
    "own": "Copy it again, or build it in a new folder and add your entities to that.",
}

Stamps = dict[str, str]
"""By a file's path in the KB: what the file should hold, and its state on disk."""

_passed: set[str] = set()
"""The stamps that this process knows of."""


def check_folders(kb: Path, manifest: Manifest, *folders: str) -> Stamps:
    """Read those of the folders' files that are new, or have changed since they passed."""
    stamps = {name: _stamp(kb / name, digest) for name, digest in manifest.files_in(*folders).items()}
    _check_stamped(kb, manifest, stamps)
    return stamps


def check_again(kb: Path, manifest: Manifest, stamps: Stamps) -> None:
    """Check the files that were written to since they had those stamps.

    A file that was deleted or replaced does not matter to whoever has it mapped.
    """
    now = {name: _stamp(kb / name, manifest.files[name]) for name in stamps}
    changed = {name: stamp for name, stamp in now.items() if stamp != stamps[name]}
    _check_stamped(
        kb, manifest, {x: stamp for x, stamp in changed.items() if _inode(stamp) == _inode(stamps[x])}
    )


def _check_stamped(kb: Path, manifest: Manifest, stamps: Stamps) -> None:
    if _passed.issuperset(stamps.values()):
        return
    with _record(manifest) as remember:
        unchecked = {name: manifest.files[name] for name, stamp in stamps.items() if stamp not in _passed}
        _check(kb, unchecked)
        remember([stamps[name] for name in unchecked])


def check_kb(kb: Path) -> int:
    """Read every file of every revision, whatever was found before. Returns how many there are."""
    manifest = read_manifest(kb)
    views = [view for view in layout.VIEWS if view != layout.HELD_OUT or (kb / view).exists()]
    parts = [folder for revision in manifest.revisions for folder in revision.folders]
    files = manifest.files_in(layout.TABLES, *views, *parts)
    _check(kb, files)
    return len(files)


def sound_files(kb: Path, manifest: Manifest) -> dict[str, str]:
    """Those of the manifest's files that match their digests. Only what has not passed before is read."""
    stamps = {name: _stamp(kb / name, digest) for name, digest in manifest.files.items()}
    with _record(manifest) as remember:
        unchecked = [name for name, stamp in stamps.items() if stamp not in _passed]
        found = zip(unchecked, digests_of([kb / name for name in unchecked]), strict=True)
        remember([stamps[name] for name, digest in found if digest == manifest.files[name]])
    return {name: digest for name, digest in manifest.files.items() if stamps[name] in _passed}


def vouch_for(kb: Path, manifest: Manifest, files: Mapping[str, str]) -> None:
    """Spare the first user of files whose digests have just been taken."""
    with _record(manifest) as remember:
        remember([_stamp(kb / name, digest) for name, digest in files.items()])


def digests_of(paths: list[Path]) -> list[str | None]:
    """None for a file that is missing."""
    with ThreadPoolExecutor(min(usable_cores(), 8)) as threads:
        return list(threads.map(_digest, paths))


def _digest(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check its permissions.") from None


def _check(kb: Path, files: Mapping[str, str]) -> None:
    found = dict(zip(files, digests_of([kb / name for name in files]), strict=True))
    if damaged := [name for name, digest in files.items() if found[name] != digest]:
        first, *others = damaged
        fault = "is missing" if found[first] is None else "does not match its digest"
        more = f", and {len(others):,} more of its files are wrong too" if others else ""
        (part, *other_parts) = {name.partition("/")[0] for name in damaged}
        remedy = _REMEDIES.get("" if other_parts else part, "Copy or build it again.")
        raise InputError(f"The KB {kb} is damaged: {first} {fault}{more}. {remedy}")


def _stamp(path: Path, digest: str) -> str:
    try:
        found = path.stat()
    except OSError:
        return f"{digest}:missing"
    return f"{digest[:16]}:{found.st_ino}:{found.st_size}:{found.st_mtime_ns}:{found.st_ctime_ns}"


def _inode(stamp: str) -> str:
    return stamp.split(":")[1]


def _open_record(key: str) -> IO[str] | None:
    """None if this user can write nowhere. Each process then checks for itself."""
    for place in (cache_folder, _private_folder):
        with suppress(OSError, RuntimeError):
            return (place() / f"checked-{key}").open("a+", encoding="ascii", errors="replace")
    return None


@contextmanager
def _record(manifest: Manifest) -> Iterator[Callable[[list[str]], None]]:
    """Load the stamps of earlier checks, and give a way to add some.

    The record is locked, so of workers that start together one reads the files and the rest wait for it.
    The tables' digest chooses among 256 records, so a long check seldom holds up another KB.
    """
    record = _open_record(manifest.tables[:2].encode().hex())
    known: list[str] = []

    def remember(stamps: list[str]) -> None:
        _passed.update(stamps)
        if record and stamps:
            with suppress(OSError):  # A full disk costs only another check.
                record.truncate(0)
                os.write(record.fileno(), "\n".join([*known, *stamps][-_REMEMBERED_FILES:]).encode())

    with record or nullcontext():
        if record:
            with suppress(OSError):
                fcntl.flock(record, fcntl.LOCK_EX)
                record.seek(0)
                known = record.read().split()
            _passed.update(known)
        yield remember
