"""Writing the file that -o names."""

import fcntl
import os
import re
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from onomast.errors import InputError
from onomast.formats.outputs.written import note_written

_PARTIAL = re.compile(r"\..*\.[0-9a-f]{8}\.partial", re.S)
_OPEN_FILES = Path("/proc/self/fd")
_SECONDS_TO_LOCK = 60


@contextmanager
def saved(path: Path) -> Iterator[BinaryIO]:
    """The file appears whole or not at all. A pipe or a device is written directly."""
    try:
        is_special = path.exists() and not path.is_file()
        with path.open("wb") if is_special else _replacing(path.resolve()) as stream:
            yield stream
    except OSError as error:
        raise InputError(
            f"{path}: cannot write it ({error.strerror or error}). Check -o and the disk."
        ) from None


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    path.parent.mkdir(parents=True, exist_ok=True)
    _remove_abandoned(path.parent)
    partial = path.with_name(f".{path.name[:50]}.{secrets.token_hex(4)}.partial")
    nameless = _nameless_file(path.parent)
    try:
        with nameless or partial.open("xb") as stream:
            with suppress(OSError):  # Where there are no locks, nothing is taken for abandoned either.
                fcntl.flock(stream, fcntl.LOCK_EX)
            if replaced := path.stat() if path.exists() else None:
                os.fchmod(stream.fileno(), replaced.st_mode & 0o777)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
            if nameless:
                # A directory descriptor makes Python call linkat, which alone follows the link in /proc.
                os.link(_OPEN_FILES / str(stream.fileno()), partial, src_dir_fd=stream.fileno())
            partial.replace(path)
            note_written(stream, replaced)
    finally:
        partial.unlink(missing_ok=True)


def _nameless_file(folder: Path) -> BinaryIO | None:
    """One that vanishes with its process, even on SIGKILL. Most of Linux's file systems have them."""
    if hasattr(os, "O_TMPFILE") and _OPEN_FILES.is_dir():
        with suppress(OSError):
            return os.fdopen(os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb")
    return None


def _remove_abandoned(folder: Path) -> None:
    """A writer locks its partial file before the first byte, so one without a lock was left by a kill."""
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if _PARTIAL.fullmatch(entry.name) and entry.is_file(follow_symlinks=False):
                with suppress(OSError), Path(entry).open("rb") as stream:
                    status = os.fstat(stream.fileno())
                    if status.st_size or time.time() - status.st_mtime > _SECONDS_TO_LOCK:
                        fcntl.flock(stream, fcntl.LOCK_SH | fcntl.LOCK_NB)
                        Path(entry).unlink()
