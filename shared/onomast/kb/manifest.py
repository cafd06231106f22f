"""A KB folder's manifest: its format, its counts, its files and its revisions.

The tables never change after a build. `kb retrain`, `kb add` and `kb wikidata` write new files beside the
old ones and name them in a new revision, so a running job keeps what it started with.
"""

import fcntl
import hashlib
import os
import shlex
import shutil
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, TypeVar, get_args

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from onomast.errors import InputError
from onomast.languages.analysis import TextAnalysis
from onomast.versions import KB_FORMAT

MANIFEST = "manifest.json"
MANIFEST_DRAFT, REVISION_DRAFT = f"{MANIFEST}.new", ".onomast-draft"
KEPT_DAYS = 30
"""How long a replaced revision stays for the jobs that use it."""
Part = Literal["models", "own", "wikidata"]
_Decoded = TypeVar("_Decoded")


class Revision(Struct, frozen=True):
    """Each part is the name of a folder, which is a digest of the files in it."""

    models: str | None = None
    own: str | None = None
    replaced_at: float | None = None
    wikidata: str | None = None

    @property
    def folders(self) -> list[str]:
        return [f"{part}/{name}" for part in get_args(Part) if (name := getattr(self, part))]


class Manifest(Struct, frozen=True, kw_only=True):
    format: int = KB_FORMAT
    tables: str
    """A digest of the tables as they were built. An upgrade keeps it, and so keeps the fingerprints."""
    dumps: list[str]
    url_prefix: str
    language: str
    """The code of the language that the text was read as, such as "en"."""
    analysis: TextAnalysis
    counts: dict[str, int]
    has_reference: bool
    revisions: list[Revision]
    """The current one first."""
    built_as: int = KB_FORMAT
    """The format that the tables were built in."""
    outdated_models: str | None = None
    """The models that an upgrade has yet to replace."""
    pulled_own: str | None = None
    """The own entities that `kb pull` brought. The next pull may replace these, and no others."""
    files: dict[str, str]
    """The SHA-256 of every file that Onomast wrote, by its path in the folder. No other is ever deleted."""

    def fingerprint(self, revision: Revision) -> str:
        parts = f"{self.tables} {revision.models} {revision.own} {revision.wikidata or ''}".rstrip()
        return hashlib.sha256(parts.encode()).hexdigest()[:16]

    def files_in(self, *folders: str) -> dict[str, str]:
        return {name: digest for name, digest in self.files.items() if name.rpartition("/")[0] in folders}


class _Format(Struct):
    format: int


def decode_manifest(kb: Path, kind: type[_Decoded]) -> _Decoded:
    try:
        return msgspec.json.decode((kb / MANIFEST).read_bytes(), type=kind)
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(
            f"{kb} is not a KB folder. Check --kb, or make one with `onomast kb build`."
        ) from None
    except (OSError, msgspec.DecodeError) as error:
        raise InputError(f"{kb / MANIFEST} cannot be read: {error}. Copy or build the KB again.") from None


def format_of(kb: Path) -> int:
    """Refuses a format that only a later release knows."""
    version = decode_manifest(kb, _Format).format
    if version > KB_FORMAT:
        raise InputError(
            f"{kb} is a KB of format {version}, and this Onomast reads format {KB_FORMAT}. "
            "Install the newer Onomast that made it."
        )
    return version


def read_manifest(kb: Path, oldest: int = KB_FORMAT) -> Manifest:
    """Format 2 has the same manifest and tables, but for those of own entities."""
    if (version := format_of(kb)) < oldest:
        raise InputError(
            f"{kb} is a KB of format {version}, and this Onomast reads format {KB_FORMAT}. "
            f"Run `onomast upgrade --kb {shlex.quote(str(kb))}`, which needs no dump."
        )
    manifest = decode_manifest(kb, Manifest)
    # A KB may come from someone else, and its list of files says what may be deleted.
    outside = any(name.startswith("/") or ".." in name.split("/") for name in manifest.files)
    if outside or not manifest.revisions:
        raise InputError(f"{kb / MANIFEST} is not as Onomast wrote it. Copy or build the KB again.")
    return manifest


def require_articles(kb: Path, manifest: Manifest, needed_by: str) -> None:
    if not manifest.dumps:
        raise InputError(
            f"{kb} holds a list alone, and {needed_by} needs Wikipedia's articles. "
            f"`onomast kb build DUMP --out {shlex.quote(str(kb))}` adds them, and keeps the list."
        )


def revision_of(path: Path, manifest: Manifest, fingerprint: str | None) -> Revision:
    for revision in manifest.revisions:
        if fingerprint in (None, manifest.fingerprint(revision)):
            return revision
    raise InputError(f"{path} no longer holds the KB {fingerprint}. Name a copy of that KB with --kb.")


def write_manifest(kb: Path, manifest: Manifest) -> None:
    draft = kb / MANIFEST_DRAFT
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


def folder_name(digests: Mapping[str, bytes]) -> str:
    """What a part's folder is called, from the digest of each file by its name."""
    return hashlib.sha256(b"".join(name.encode() + digests[name] for name in sorted(digests))).hexdigest()[
        :16
    ]


@contextmanager
def locked(folder: Path, *, wait: bool = False) -> Iterator[None]:
    if not os.access(folder, os.W_OK):
        raise InputError(f"{folder} is read-only for you. Change a copy, or run this as the folder's owner.")
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            raise InputError(f"Another command is changing {folder}. Wait for it to end.") from None
        yield
    finally:
        os.close(descriptor)


def revise(kb: Path, part: Part, write: Callable[[Path], None]) -> None:
    """Make what `write` puts in a folder the KB's current models, own entities or ids. Hold `locked(kb)`."""
    manifest, name = _add_folder(kb, read_manifest(kb), part, write)
    now, (previous, *older) = time.time(), manifest.revisions
    current = replace(previous, **{part: name})
    kept = [
        revision
        for revision in (replace(previous, replaced_at=now), *older)
        if now - (revision.replaced_at or 0) < KEPT_DAYS * 86400
        and replace(revision, replaced_at=None) != current
    ]
    manifest = replace(manifest, revisions=[current, *kept])
    write_manifest(kb, manifest)
    delete_unused(kb, manifest)


def _add_folder(
    kb: Path, manifest: Manifest, part: Part, write: Callable[[Path], None]
) -> tuple[Manifest, str | None]:
    """Files are listed before they are put in place, so that a kill leaves none that seems the user's."""
    draft = kb / REVISION_DRAFT
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    try:
        write(draft)
        digests = {file.name: seal_file(file) for file in sorted(draft.iterdir())}
        if not digests:
            return manifest, None
        name = folder_name(digests)
        listed = {f"{part}/{name}/{file}": digest.hex() for file, digest in digests.items()}
        manifest = replace(manifest, files=manifest.files | listed)
        write_manifest(kb, manifest)
        (kb / part / name).mkdir(parents=True, exist_ok=True)
        # Also where the folder was there already, since its files may be damaged.
        for file in digests:
            shutil.move(draft / file, kb / part / name / file)
        return manifest, name
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def delete_unused(kb: Path, manifest: Manifest) -> None:
    used = {folder for revision in manifest.revisions for folder in revision.folders}
    folders = {name.rpartition("/")[0] for name in manifest.files if name.partition("/")[0] in get_args(Part)}
    unused = manifest.files_in(*(folders - used))
    for name in unused:
        (kb / name).unlink(missing_ok=True)
        with suppress(OSError):  # The folder holds more files, of ours or of the user's.
            (kb / name).parent.rmdir()
    if unused:
        files = {name: digest for name, digest in manifest.files.items() if name not in unused}
        write_manifest(kb, replace(manifest, files=files))
