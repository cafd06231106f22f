"""Keeping a copy of a KB that a web server has: what linking needs of it, and of that only what changed.

Files gather in `.KB.pulling` beside the copy, which stays whole until all have passed their digests.
"""

import re
import shutil
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import replace

from onomast.errors import InputError
from onomast.kb import layout
from onomast.kb.building import destination
from onomast.kb.building.work import Work
from onomast.kb.downloading.server import FileServer
from onomast.kb.integrity import sound_files, vouch_for
from onomast.kb.manifest import MANIFEST, Manifest, delete_unused, locked, write_manifest
from onomast.progress import Progress, silent
from onomast.versions import KB_FORMAT

_NAME = r"[\w-][\w.-]*"
_PATH = re.compile(rf"{_NAME}(/{_NAME}){{1,2}}", re.ASCII)
_STEPS_A_FILE = 1000


@dataclass(frozen=True)
class Pulled:
    fingerprint: str
    """Of the source's current revision."""
    files: int = 0
    size: int = 0
    """Of the files that were fetched, in bytes."""
    postponed: bool = False
    """They are ready, and the copy is still the earlier KB, which a job needs."""


def source_at(url: str, token: str | None) -> FileServer:
    advice = "Give the address of an `onomast serve --kb`, or of a KB's folder on a web server."
    return FileServer(url.removesuffix(f"/{MANIFEST}"), token=token, pause=0.25, advice=advice)


def pull_kb(
    server: FileServer, kb: Path, *, in_use: Collection[str] = (), progress: Progress = silent
) -> Pulled:
    """`in_use` are the fingerprints of running jobs. Those revisions are fetched too, and not given up."""
    kb = kb.resolve()
    work = Work(kb.with_name(f".{kb.name}.pulling"))
    theirs = _manifest_at(server)
    # The folder outlives a pull, since other pulls may be waiting for its lock.
    work.path.mkdir(parents=True, exist_ok=True)
    with locked(work.path, wait=True):
        destination.recover(work, kb)
        ours = _replaceable(kb, theirs)
        wanted = _wanted(theirs, ours, in_use)
        held = sound_files(kb, ours) if ours else {}
        lacking = {name: digest for name, digest in wanted.files.items() if held.get(name) != digest}
        size = _fetch(server, lacking, work.path, progress)
        pulled = Pulled(_fingerprints(wanted)[0], len(lacking), size)
        if ours and set(in_use) & set(_fingerprints(ours)) - set(_fingerprints(wanted)):
            return Pulled(pulled.fingerprint, postponed=True)
        if lacking or wanted != ours:
            _install(work, kb, ours, wanted, lacking)
        for entry in work.path.iterdir():
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
    return pulled


def _manifest_at(server: FileServer) -> Manifest:
    where = f"{server.url}/{MANIFEST}"
    if (text := server.text(MANIFEST)) is None:
        raise InputError(
            f"There is no {where}. Give the address of an `onomast serve --kb`, or of a KB's folder."
        )
    try:
        version = msgspec.json.decode(text, type=dict).get("format")
        if isinstance(version, int) and version != KB_FORMAT:
            cure = "Install its Onomast here." if version > KB_FORMAT else "Run `onomast upgrade --kb` there."
            raise InputError(f"{server.url} has a KB of format {version}, and not {KB_FORMAT}. {cure}")
        manifest = msgspec.json.decode(text, type=Manifest)
    except msgspec.DecodeError as error:
        raise InputError(f"{where} is not a KB's manifest: {error}.") from None
    paths = [*manifest.files, *(folder for revision in manifest.revisions for folder in revision.folders)]
    if not (manifest.revisions and manifest.files_in(layout.TABLES) and all(map(_PATH.fullmatch, paths))):
        raise InputError(f"{where} is not as Onomast wrote it: it lacks its tables, or names a path outside.")
    return manifest


def _fingerprints(manifest: Manifest) -> list[str]:
    return list(map(manifest.fingerprint, manifest.revisions))


def _replaceable(kb: Path, theirs: Manifest) -> Manifest | None:
    """The manifest of what is there now, if nothing of the user's would be lost with it."""
    if (ours := destination.replaceable(kb)) and (own := ours.revisions[0].own):
        known = {ours.pulled_own, *(revision.own for revision in theirs.revisions)}
        if own not in known:
            raise InputError(
                f"{kb} has entities of your own that the source does not have, and a pull would lose them. "
                "Add them at the source, or pull into another folder."
            )
    return ours


def _wanted(theirs: Manifest, ours: Manifest | None, in_use: Collection[str]) -> Manifest:
    """The current revision and those in use, with those that the copy has and the source still keeps."""
    current, *older = theirs.revisions
    kept = {*in_use, *(_fingerprints(ours) if ours else ())}
    revisions = [current, *(each for each in older if theirs.fingerprint(each) in kept)]
    folders = [layout.TABLES, layout.STATISTICS, *(folder for each in revisions for folder in each.folders)]
    if ours and ours.tables == theirs.tables and ours.files_in(layout.HELD_OUT):
        folders.append(layout.HELD_OUT)
    return replace(theirs, revisions=revisions, files=theirs.files_in(*folders), pulled_own=current.own)


def _fetch(server: FileServer, files: Mapping[str, str], folder: Path, progress: Progress) -> int:
    """Each is named by its digest, so that a pull never carries on with the half of another file."""
    by_digest = {digest: name for name, digest in files.items()}
    for number, (digest, name) in enumerate(by_digest.items()):
        if not re.fullmatch("[0-9a-f]{64}", digest):
            raise InputError(f"The KB at {server.url} is damaged: {name} has no digest.")

        def received(have: int, size: int, before: int = number * _STEPS_A_FILE) -> None:
            progress("Pulling the KB", before + _STEPS_A_FILE * have // size, _STEPS_A_FILE * len(by_digest))

        if not (folder / digest).exists():
            server.download(name, folder / digest, digest, received)
        received(1, 1)
    return sum((folder / digest).stat().st_size for digest in by_digest)


def _install(work: Work, kb: Path, ours: Manifest | None, wanted: Manifest, new: Mapping[str, str]) -> None:
    fetched = {name: work.path / digest for name, digest in new.items()}
    for leftover in (work.kb, work.replaced):
        shutil.rmtree(leftover, ignore_errors=True)
    kb.mkdir(exist_ok=True)
    with locked(kb):
        # Hours may have passed since the first check.
        if _replaceable(kb, wanted) != ours:
            raise InputError(f"Another command changed {kb} during the pull. Run it again.")
        tables = wanted.files_in(layout.TABLES, *layout.VIEWS)
        if ours and ours.format == KB_FORMAT and tables == ours.files_in(layout.TABLES, *layout.VIEWS):
            # Revisions go beside the old. Listed first, so that a kill leaves no file that seems the user's.
            files = ours.files | wanted.files
            write_manifest(kb, replace(ours, files=files))
            _link(fetched, kb)
            write_manifest(kb, replace(wanted, files=files))
            delete_unused(kb, replace(wanted, files=files))
        else:
            _link({name: fetched.get(name, kb / name) for name in wanted.files}, work.kb)
            write_manifest(work.kb, wanted)
            kb.rename(work.replaced)
            work.kb.rename(kb)
            shutil.rmtree(work.replaced)
        for path in set(fetched.values()):
            path.unlink()
        vouch_for(kb, wanted, wanted.files)


def _link(sources: Mapping[str, Path], kb: Path) -> None:
    for name, source in sources.items():
        (target := kb / name).parent.mkdir(parents=True, exist_ok=True)
        target.unlink(missing_ok=True)
        try:
            target.hardlink_to(source)
        except OSError:  # Some file systems have no hard links.
            shutil.copyfile(source, target)
