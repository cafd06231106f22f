"""Every file under a path, through folders, tar and zip archives and compression."""

import io
import os
import tarfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, Self, TypeVar, cast

from onomast.errors import InputError
from onomast.formats.faults import Fault, FileError
from onomast.formats.files import (
    BUFFER_SIZE,
    UNREADABLE,
    Allowance,
    decompressed,
    unreadable,
    without_compression,
)

T = TypeVar("T")
Reader = Callable[[str, str, io.BufferedReader], Iterable[T]]
"""Takes a file's path under the folder, its label for messages, and its bytes."""

_Member = tuple[str, io.BufferedReader | Exception | None]
"""Its name, and its bytes, its damage, or None if it is encrypted."""

_SHORT_TAR = {".tgz": ".gz", ".tbz2": ".bz2", ".txz": ".xz", ".tzst": ".zst"}
_CLUTTER = frozenset({"__MACOSX", "Thumbs.db", "desktop.ini", "_SUCCESS"})
_DAMAGE = (*UNREADABLE, tarfile.TarError, zipfile.BadZipFile)


def read_files(root: Path, read: Reader[T]) -> Iterator[T | Fault]:
    """What `read` makes of each file, in no set order. A file that cannot be read gives a Fault."""
    if root.is_dir():
        for found in walk(root):
            if isinstance(found, Fault):
                yield found
            else:
                path, name = found
                yield from _file(path, name, name + "/", read)
    elif root.exists():
        yield from _file(str(root), root.name, "", read)
    else:
        raise InputError(f"{root}: there is no such file or folder. Check --docs.")


def walk(root: Path) -> Iterator[tuple[str, str] | Fault]:
    """The path of each file that counts as a folder's content, with its name under that folder."""
    pending: list[tuple[str, str, frozenset[str]]] = [(str(root), "", frozenset())]
    while pending:
        folder, prefix, above = pending.pop()
        real = os.path.realpath(folder)
        if real in above:
            continue
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    name = prefix + entry.name
                    if _hidden(entry.name):
                        continue
                    if entry.is_dir():
                        if not _is_of_a_saved_page(entry.path):
                            pending.append((entry.path, name + "/", above | {real}))
                    elif entry.is_file() or not Path(entry.path).exists():
                        yield entry.path, name
        except OSError as error:
            yield unreadable(folder, error)


def _hidden(name: str) -> bool:
    return any(
        part in _CLUTTER or (part.startswith((".", "~$")) and part not in (".", ".."))
        for part in name.split("/")
    )


def _is_of_a_saved_page(folder: str) -> bool:
    """A browser saves the scripts, styles and pictures of story.html in story_files."""
    page = folder.removesuffix("_files")
    return page != folder and any(Path(page + suffix).is_file() for suffix in (".html", ".htm"))


def _archive_kind(name: str) -> str | None:
    suffix = "." + without_compression(name).rpartition(".")[2].lower()
    return "zip" if suffix == ".zip" else "tar" if suffix == ".tar" or suffix in _SHORT_TAR else None


def _file(path: str, name: str, member_prefix: str, read: Reader[T]) -> Iterator[T | Fault]:
    kind = _archive_kind(name)
    try:
        with cast(io.BufferedReader, io.BufferedReader(io.FileIO(path), BUFFER_SIZE)) as stream:
            allowance = Allowance(path, os.fstat(stream.fileno()).st_size)
            if kind is None:
                yield from read(without_compression(name), path, decompressed(name, stream, allowance))
                return
            members = (
                _zip_members(stream, allowance) if kind == "zip" else _tar_members(name, stream, allowance)
            )
            for member, content in members:
                label, id = f"{path}/{member}", member_prefix + without_compression(member)
                if isinstance(content, Exception):
                    yield unreadable(label, content, id)
                elif content is None or _archive_kind(member):
                    reason = "it is encrypted, or an archive inside an archive. Unpack it first."
                    yield Fault(label, "format", reason)
                else:
                    try:
                        yield from read(id, label, decompressed(member, content, allowance))
                    except FileError as error:
                        if error.fault.code == "expansion" and error.fault.place != label:
                            raise
                        yield error.fault
                    except _DAMAGE as error:
                        # A zip's members stand alone. In a tar, only a member's own compression does.
                        if kind == "tar" and member == without_compression(member):
                            raise
                        yield unreadable(label, error, id)
    except FileError as error:
        yield error.fault
    except _DAMAGE as error:
        yield unreadable(path, error, None if kind else without_compression(name))


def _zip_members(stream: IO[bytes], allowance: Allowance) -> Iterator[_Member]:
    try:
        archive = zipfile.ZipFile(stream)
    except (NotImplementedError, ValueError) as error:
        raise zipfile.BadZipFile(error) from None
    with archive:
        for info in archive.infolist():
            name = info.filename.replace("\\", "/").removeprefix("./")
            if name.endswith("/") or _hidden(name):
                continue
            try:
                member = archive.open(info)
            except _DAMAGE as error:
                yield name, error
            except (RuntimeError, ValueError):  # A password, or a method that Python lacks.
                yield name, None
            else:
                with member:
                    yield name, allowance.meter(member)


class _StrictHeader(tarfile.TarInfo):
    """tarfile takes a damaged or missing header for the archive's end, and so drops the rest in silence."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if type(error).__name__ == "EOFHeaderError":
                raise
            raise tarfile.ReadError(error) from None


def _tar_members(name: str, stream: io.BufferedReader, allowance: Allowance) -> Iterator[_Member]:
    stream = decompressed(_SHORT_TAR.get(Path(name).suffix.lower(), name), stream, allowance)
    with tarfile.open(fileobj=stream, mode="r|", tarinfo=_StrictHeader) as archive:
        while info := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]  # It would keep every header.
            member = info.name.removeprefix("./")
            if info.isfile() and not _hidden(member) and (content := archive.extractfile(info)):
                # Only the holes of a sparse member have not passed the meter yet.
                yield member, (allowance if info.issparse() else Allowance(name, info.size)).meter(content)
    while stream.read(1 << 16):  # The compressor's checksum stands at the very end.
        pass
