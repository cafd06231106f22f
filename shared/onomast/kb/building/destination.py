"""Where a build may put its KB, and putting it there without harm to what was there before."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from onomast.errors import InputError
from onomast.kb import layout
from onomast.kb.building.work import Work
from onomast.kb.earlier_formats import newer_own_files, read_any_format
from onomast.kb.manifest import (
    MANIFEST,
    MANIFEST_DRAFT,
    REVISION_DRAFT,
    Manifest,
    format_of,
    locked,
)
from onomast.kb.own import carry_over, read_own_entities
from onomast.kb.wikidata import carry_over_wikidata


def check_destination(out: Path, inputs: Iterable[Path | None] = ()) -> None:
    for path in filter(None, inputs):
        if path.resolve().is_relative_to(out.resolve()):
            raise InputError(f"{path} lies in {out}, which the build replaces. Choose another --out.")
    if manifest := replaceable(out):
        # The build ends by carrying them over, which must not fail after hours.
        read_own_entities(out, manifest)


def replaceable(out: Path) -> Manifest | None:
    """The manifest of the KB in it, if any. Refuses a folder with a file that Onomast did not write."""
    folder = out.resolve()
    if folder.is_mount() or folder == Path.cwd():
        raise InputError(
            f"A new KB is renamed into place, which cannot be done with {folder}, a mount point or the "
            f"working directory. Choose a folder inside it, such as {out / 'kb'}."
        )
    if not out.exists() or (out.is_dir() and not any(out.iterdir())):
        return None
    if not ((out / MANIFEST).is_file() and (out / layout.TABLES).is_dir()):
        raise InputError(f"{out} exists and is not a KB, so it will not be replaced. Choose another folder.")
    manifest = read_any_format(out)
    if foreign := min(_foreign_files(out, manifest), default=None):
        raise InputError(
            f"{out / foreign} is no part of the KB, and would be lost when {out} is replaced. "
            "Move it, or choose another folder."
        )
    return manifest


def _foreign_files(kb: Path, manifest: Manifest) -> Iterator[str]:
    ours = {MANIFEST, MANIFEST_DRAFT, *manifest.files, *newer_own_files(manifest)}
    our_folders = {parent.as_posix() for name in ours for parent in Path(name).parents}
    for folder, subfolders, files in os.walk(kb):
        subfolders[:] = [name for name in subfolders if Path(folder, name) != kb / REVISION_DRAFT]
        links = [name for name in subfolders if Path(folder, name).is_symlink()]
        for name in {*files, *links} - {".DS_Store"}:
            path = Path(folder, name).relative_to(kb).as_posix()
            if path not in ours and path not in our_folders:
                yield path


def recover(work: Work, out: Path) -> None:
    """Put the earlier KB back, if a build was killed between the two renames."""
    if work.replaced.exists() and not out.exists():
        work.replaced.rename(out)


def install(work: Work, out: Path) -> Iterator[str]:
    """Yields what the user should know."""
    # Hours may have passed since the first check.
    check_destination(out)
    if not (out / MANIFEST).exists():
        work.kb.rename(out)
        return
    with locked(out):
        if format_of(out) > 1:
            try:
                carry_over_wikidata(out, work.kb)
            except InputError:
                yield "The earlier KB was damaged, so its Wikidata ids are gone. Run `onomast kb wikidata`."
        yield from carry_over(read_own_entities(out, read_any_format(out)), work.kb)
        out.rename(work.replaced)
        work.kb.rename(out)
