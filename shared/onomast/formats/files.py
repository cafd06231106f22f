"""Opening one input file, compressed or not, as a stream that cannot expand without bound."""

import bz2
import codecs
import gzip
import io
import lzma
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TextIO

from onomast.errors import InputError, quoted
from onomast.formats.faults import Fault, FileError, place
from onomast.formats.limits import FREE_EXPANSION, GREATEST_EXPANSION

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_DECOMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": zstd.open,
}
_HEAD = 8192
BUFFER_SIZE = 1 << 16

UNREADABLE = (OSError, EOFError, UnicodeError, zlib.error, lzma.LZMAError, zstd.ZstdError)


class Allowance:
    """The bytes that one file on disk may still expand to."""

    def __init__(self, label: str, size: int) -> None:
        self._label = label
        self._limit = self._left = max(FREE_EXPANSION, size * GREATEST_EXPANSION)

    def spend(self, count: int) -> None:
        self._left -= count
        if self._left < 0:
            reason = (
                f"it expands past {self._limit:,} bytes. The limit is "
                f"{GREATEST_EXPANSION} times a file's size, or {FREE_EXPANSION:,} bytes if that is more. "
                "Unpack it yourself if you trust it."
            )
            raise FileError(Fault(self._label, "expansion", reason))

    def meter(self, stream: IO[bytes]) -> io.BufferedReader:
        return io.BufferedReader(_Metered(stream, self), BUFFER_SIZE)


class _Metered(io.RawIOBase):
    def __init__(self, stream: IO[bytes], allowance: Allowance) -> None:
        self._stream = stream
        self._allowance = allowance

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(len(buffer))
        self._allowance.spend(len(data))
        buffer[: len(data)] = data
        return len(data)


def open_package(source: IO[bytes], label: str) -> zipfile.ZipFile:
    """Open a Word file or a workbook, which is a zip archive that its parser unpacks whole."""
    allowance, archive = Allowance(label, source.seek(0, io.SEEK_END)), zipfile.ZipFile(source)
    allowance.spend(sum(member.file_size for member in archive.infolist()))
    return archive


def without_compression(name: str) -> str:
    stem, dot, suffix = name.rpartition(".")
    return stem if dot + suffix.lower() in _DECOMPRESSORS else name


def decompressed(name: str, stream: io.BufferedReader, allowance: Allowance) -> io.BufferedReader:
    suffix = name[len(without_compression(name)) :].lower()
    return allowance.meter(_DECOMPRESSORS[suffix](stream)) if suffix else stream


def unreadable(where: str, error: Exception, id: str | None = None) -> Fault:
    if isinstance(error, OSError) and error.strerror:
        reason = f"cannot read it ({error.strerror}). Check the path and its permissions."
        return Fault(where, "unreadable", reason, id)
    if isinstance(error, UnicodeError):
        reason = f"it is not in the encoding that --encoding names ({error}). Name the right one."
        return Fault(where, "encoding", reason, id)
    return Fault(where, "damaged", f"it is damaged or cut short ({error}). Copy or pack it again.", id)


@contextmanager
def open_input(path: Path) -> Iterator[io.BufferedReader]:
    """A file's bytes. Any failure to read them, then or later, is an InputError."""
    try:
        with path.open("rb") as stream:
            yield decompressed(path.name, stream, Allowance(str(path), path.stat().st_size))
    except UNREADABLE as error:
        raise FileError(unreadable(str(path), error)) from None


@contextmanager
def seekable(stream: IO[bytes]) -> Iterator[IO[bytes]]:
    """For formats that keep their index at the end. A member of an archive is copied out first."""
    if stream.seekable():
        yield stream
        return
    with tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(stream, copy)
        copy.seek(0)
        yield copy


def codec(encoding: str) -> str:
    """The codec for an encoding's name. A byte-order mark is no part of a text."""
    try:
        "".encode(encoding)
        name = codecs.lookup(encoding).name
    except (LookupError, ValueError):
        raise InputError(
            f"--encoding {quoted(encoding)} is not an encoding. Try utf-8, cp1252, latin-1 or utf-16."
        ) from None
    return "utf-8-sig" if name == "utf-8" else name


def as_text(stream: io.BufferedReader, encoding: str) -> TextIO:
    """Line ends stay as they are. Bad bytes become surrogates, so that they spoil only their own record."""
    return io.TextIOWrapper(stream, codec(encoding), errors="surrogateescape", newline="")


def opening(stream: io.BufferedReader, encoding: str) -> str:
    """How a file begins, to tell its format by. It consumes nothing."""
    return stream.peek(_HEAD)[:_HEAD].decode(codec(encoding), "ignore").lstrip()


def lines(text: TextIO, label: str, longest: int) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: text.readline(longest + 1), ""), 1):
        if len(line) > longest:
            reason = (
                f"the line is longer than the limit of {longest:,} characters, so reading stops here. "
                "Put each record on a line of its own."
            )
            raise FileError(Fault(place(label, number), "too-large", reason))
        yield line
