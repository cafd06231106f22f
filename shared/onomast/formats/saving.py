"""Writing the file that -o names."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from onomast.errors import InputError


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
    partial = path.with_name(f".{path.name[:100]}.{secrets.token_hex(4)}.partial")
    try:
        with partial.open("xb") as stream:
            if path.exists():
                partial.chmod(path.stat().st_mode & 0o777)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
