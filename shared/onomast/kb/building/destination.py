"""Where a build may put its KB, and putting it there without harm to what was there before."""

from collections.abc import Iterable
from pathlib import Path
from typing import get_args

from onomast.errors import InputError
from onomast.kb import layout
from onomast.kb.building.work import Work
from onomast.kb.manifest import MANIFEST, Part, locked
from onomast.kb.own import carry_over

_KB_ENTRIES = {MANIFEST, f"{MANIFEST}.new", layout.TABLES, *layout.VIEWS, *get_args(Part), ".DS_Store"}


def check_destination(out: Path, inputs: Iterable[Path | None] = ()) -> None:
    """Refuse an `out` that cannot be replaced, or whose replacement would destroy anything but a KB."""
    folder = out.resolve()
    if folder.is_mount() or folder == Path.cwd():
        raise InputError(
            f"A build renames its folder into place, which it cannot do with {folder}, a mount point or the "
            f"working directory. Choose a folder inside it, such as --out {out / 'kb'}."
        )
    for path in filter(None, inputs):
        if path.resolve().is_relative_to(folder):
            raise InputError(f"{path} lies in {out}, which the build replaces. Choose another --out.")
    if not out.exists() or (out.is_dir() and not any(out.iterdir())):
        return
    if not ((out / MANIFEST).is_file() and (out / layout.TABLES).is_dir()):
        raise InputError(f"{out} exists and is not a KB, so it will not be replaced. Choose another --out.")
    if strangers := sorted({entry.name for entry in out.iterdir()} - _KB_ENTRIES):
        raise InputError(
            f"{out / strangers[0]} is no part of the KB, and would be lost when the build replaces {out}. "
            "Move it, or choose another --out."
        )


def recover(work: Work, out: Path) -> None:
    """Put the earlier KB back, if a build was killed between the two renames."""
    if work.replaced.exists() and not out.exists():
        work.replaced.rename(out)


def install(work: Work, out: Path) -> None:
    # Hours may have passed since the first check.
    check_destination(out)
    if not (out / MANIFEST).exists():
        work.kb.rename(out)
        return
    with locked(out):
        carry_over(out, work.kb)
        out.rename(work.replaced)
        work.kb.rename(out)
