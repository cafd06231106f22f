"""Building a KB folder from a dump."""

import errno
import hashlib
import shutil
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

import msgspec

from onomast.errors import InputError
from onomast.kb import layout
from onomast.kb.building import phases
from onomast.kb.building.pool import Pool, open_pool
from onomast.kb.building.reference import read_reference, reference_files
from onomast.kb.building.work import Totals, Work
from onomast.kb.manifest import FORMAT, MANIFEST, Manifest, Revision, locked, seal_file, write_manifest
from onomast.progress import Progress, silent, usable_cores
from onomast.version import code_version

_Result = TypeVar("_Result")

DISK_PER_XML_BYTE = 3.5
"""The most that a build holds on disk at once, measured on a dump with many short pages."""
_XML_PER_BYTE = {".bz2": 5.0, ".gz": 3.5}
_BYTES_PER_WORKER = 16 << 20
"""A smaller dump is read sooner than another process starts."""


def _xml_size(dumps: Sequence[Path]) -> int:
    return int(sum(path.stat().st_size * _XML_PER_BYTE.get(path.suffix, 1) for path in dumps))


def check_destination(out: Path, inputs: Sequence[Path], reference_kb: Path | None) -> None:
    """Refuse an `out` whose replacement would destroy anything but a KB."""
    if reference_kb and not reference_kb.exists():
        raise InputError(f"{reference_kb} does not exist. Check --reference-kb.")
    for path in [*inputs, *filter(None, [reference_kb])]:
        if path.resolve().is_relative_to(out.resolve()):
            raise InputError(
                f"{path} lies in {out}, which the build replaces. Move it, or choose another --out."
            )
    is_kb = (out / MANIFEST).is_file() and (out / layout.TABLES).is_dir()
    if out.exists() and not is_kb and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} exists and is not a KB, so it will not be replaced. Choose another --out.")


def _prepare(work: Work, inputs: Sequence[Path], xml_size: int) -> None:
    """Keep what a killed build of the same files left, and check that the rest will fit."""
    identity = repr([code_version(), *((str(p), p.stat().st_size, p.stat().st_mtime_ns) for p in inputs)])
    plan = work.path / "plan"
    if not (plan.exists() and plan.read_text() == identity):
        for entry in work.path.iterdir():
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
    used = sum(file.stat().st_size for file in work.path.rglob("*"))
    needed, free = DISK_PER_XML_BYTE * xml_size - used, shutil.disk_usage(work.path).free
    if needed > free:
        raise InputError(
            f"The build needs about {needed / 1e9:.2f} GB beside {work.path.parent}, and {free / 1e9:.2f} GB are free. "
            "Make room, or choose an --out on another disk."
        )
    plan.write_text(identity)


def _once(work: Work, name: str, kind: type[_Result], phase: Callable[[], _Result]) -> _Result:
    done = work.path / f"{name}.done"
    if not done.exists():
        shutil.rmtree(work.spills, ignore_errors=True)
        draft = done.with_suffix(".new")
        draft.write_bytes(msgspec.json.encode(phase()))
        draft.replace(done)
    return msgspec.json.decode(done.read_bytes(), type=kind)


def _seal(work: Work, pool: Pool, dumps: Sequence[Path], totals: Totals, mapped: int | None) -> None:
    files = sorted(work.kb.glob("*/*"))
    digests = pool.run("Writing", [partial(seal_file, file) for file in files])
    counts = {
        "entities": len(work.tables.array("page_id")),
        "redirects": int(work.tables.array("redirects").sum()),
        "names": len(work.tables.index("names")),
        "terms": len(work.views[0].array("idf")),
        "reference_entities": mapped or 0,
    }
    for view, prefix in zip(work.views, ("", "training_"), strict=True):
        counts[f"{prefix}links"] = int(view.array("entity_links").sum())
        counts[f"{prefix}words"] = int(view.array("word_count").sum(dtype=float))
    tables = hashlib.sha256(b"".join([*digests, totals.url_prefix.encode()])).hexdigest()
    names = [path.name for path in dumps]
    write_manifest(
        work.kb, Manifest(FORMAT, tables, names, totals.url_prefix, counts, mapped is not None, [Revision()])
    )


def _make_tables(work: Work, pool: Pool, dumps: Sequence[Path], reference_kb: Path | None) -> None:
    reference = read_reference(reference_kb) if reference_kb else []
    totals = _once(work, "read", Totals, partial(phases.read_dump, work, pool, dumps))
    mapped = _once(work, "number", int, partial(phases.number_everything, work, pool, totals, reference))
    _once(work, "links", type(None), partial(phases.count_links, work, pool, totals))
    _once(work, "words", type(None), partial(phases.count_words, work, pool, totals))
    _once(
        work, "seal", type(None), partial(_seal, work, pool, dumps, totals, mapped if reference_kb else None)
    )


def _install(work: Work, out: Path) -> None:
    from onomast.kb.own import carry_over

    if (out / MANIFEST).exists():
        with locked(out):
            carry_over(out, work.kb)
            out.rename(work.path / "replaced")
    work.kb.rename(out)


def build_kb(
    dumps: Sequence[Path],
    out: Path,
    *,
    reference_kb: Path | None = None,
    train: bool = True,
    workers: int | None = None,
    progress: Progress | None = None,
) -> None:
    """Build beside `out`, and rename the finished folder into place. An earlier KB there stays whole until then."""
    for path in dumps:
        if not path.is_file():
            raise InputError(
                f"{path} is not a file. Give a dump's files, or a wiki's name such as simplewiki."
            )
    check_destination(out, dumps, reference_kb)
    dumps, out, progress = sorted({path.resolve() for path in dumps}), out.resolve(), progress or silent
    inputs = [*dumps, *(reference_files(reference_kb.resolve()) if reference_kb else [])]
    work, xml_size = Work(out.with_name(f".{out.name}.building")), _xml_size(dumps)
    try:
        work.path.mkdir(parents=True, exist_ok=True)
        with locked(work.path):
            if (work.path / "replaced").exists() and not out.exists():
                (work.path / "replaced").rename(out)
            _prepare(work, inputs, xml_size)
            with open_pool(
                min(workers or usable_cores(), 1 + xml_size // _BYTES_PER_WORKER), progress
            ) as pool:
                try:
                    _make_tables(work, pool, dumps, reference_kb)
                except InputError:
                    pool.close()
                    shutil.rmtree(work.path)
                    raise
            if train:
                from onomast.training.retrain import retrain

                retrain(work.kb, workers=workers, progress=progress)
            _install(work, out)
            shutil.rmtree(work.path)
    except OSError as error:
        advice = "Make room" if error.errno == errno.ENOSPC else "Mend that"
        raise InputError(f"Cannot build {out}: {error}. {advice}, and the same command carries on.") from None
