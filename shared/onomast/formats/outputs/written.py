"""The record of the files that Onomast wrote, which alone it may skip among documents or replace there.

A file is known by its inode, size and time of writing, so an edit or a copy is the user's own. The record
lies in the user's cache. Without it every file is the user's, which is safe.
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import IO

from onomast.cache import cache_folder


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_ino}-{status.st_size}-{status.st_mtime_ns}"


def _folder() -> Path:
    (folder := cache_folder() / "written").mkdir(exist_ok=True)
    return folder


def note_written(stream: IO[bytes], replaced: os.stat_result | None = None) -> None:
    """Once the last byte is flushed."""
    with suppress(OSError, RuntimeError):
        (_folder() / _stamp(os.fstat(stream.fileno()))).touch()
        if replaced:
            (_folder() / _stamp(replaced)).unlink()


class Written:
    """The files on record when this is made."""

    def __init__(self) -> None:
        self._stamps: set[str] = set()
        with suppress(OSError, RuntimeError):
            self._stamps = {each.name for each in _folder().iterdir()}

    def __contains__(self, path: Path | str) -> bool:
        try:
            return bool(self._stamps) and _stamp(os.stat(path)) in self._stamps  # noqa: PTH116 (for speed)
        except (OSError, ValueError):
            return False
