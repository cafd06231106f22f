"""A KB folder's manifest: its format, its counts and its revisions.

The tables never change after a build. `kb retrain` and `kb add` write new models or entities
beside the old ones and name them in a new revision, so a running job keeps what it started with.
"""

import fcntl
import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from onomast.errors import InputError

FORMAT = 1
MANIFEST = "manifest.json"
KEPT_DAYS = 30
"""How long a replaced revision stays for the jobs that use it."""
Part = Literal["models", "own"]


class Revision(Struct, frozen=True):
    models: str | None = None
    own: str | None = None
    replaced_at: float | None = None


class Manifest(Struct, frozen=True):
    format: int
    tables: str
    """A digest of the tables' content."""
    dumps: list[str]
    url_prefix: str
    counts: dict[str, int]
    has_reference: bool
    revisions: list[Revision]
    """The current one first."""

    def fingerprint(self, revision: Revision) -> str:
        return hashlib.sha256(f"{self.tables} {revision.models} {revision.own}".encode()).hexdigest()[:16]


class _Format(Struct):
    format: int


def read_manifest(kb: Path) -> Manifest:
    try:
        content = (kb / MANIFEST).read_bytes()
        version = msgspec.json.decode(content, type=_Format).format
        if version != FORMAT:
            raise InputError(
                f"{kb} is a KB of format {version}, and this Onomast reads format {FORMAT}. Upgrade it."
            )
        return msgspec.json.decode(content, type=Manifest)
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(
            f"{kb} is not a KB folder. Check --kb, or make one with `onomast kb build`."
        ) from None
    except (OSError, msgspec.DecodeError) as error:
        raise InputError(f"{kb / MANIFEST} cannot be read: {error}. Copy or build the KB again.") from None


def write_manifest(kb: Path, manifest: Manifest) -> None:
    draft = kb / f"{MANIFEST}.new"
    with draft.open("wb") as file:
        file.write(msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")
        file.flush()
        os.fsync(file)
    draft.replace(kb / MANIFEST)


def seal_file(path: Path) -> bytes:
    """The file's digest, once it is safely on disk."""
    with path.open("rb") as file:
        os.fsync(file)
        return hashlib.file_digest(file, "sha256").digest()


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"Another command is changing {folder}. Wait for it to end.") from None
        yield
    finally:
        os.close(descriptor)


def revise(kb: Path, part: Part, write: Callable[[Path], None]) -> None:
    """Make what `write` puts in a folder the KB's current models or own entities. Hold `locked(kb)`."""
    manifest, now = read_manifest(kb), time.time()
    (kb / part).mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=kb / part) as scratch:
        draft = Path(scratch) / "draft"
        draft.mkdir()
        write(draft)
        digests = [file.name.encode() + seal_file(file) for file in sorted(draft.iterdir())]
        name = hashlib.sha256(b"".join(digests)).hexdigest()[:16] if digests else None
        if name and not (kb / part / name).exists():
            draft.rename(kb / part / name)
    previous, *older = manifest.revisions
    current = replace(previous, **{part: name})
    kept = [
        revision
        for revision in (replace(previous, replaced_at=now), *older)
        if now - (revision.replaced_at or 0) < KEPT_DAYS * 86400
        and replace(revision, replaced_at=None) != current
    ]
    write_manifest(kb, replace(manifest, revisions=[current, *kept]))
    for folder in (kb / part).iterdir():
        if folder.name not in {getattr(revision, part) for revision in (current, *kept)}:
            shutil.rmtree(folder, ignore_errors=True)
