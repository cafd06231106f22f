"""What lets a killed build carry on: which build the working folder belongs to, and its finished phases."""

import os
import shutil
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

import msgspec

from onomast.kb.building.work import Work
from onomast.versions import code_version

_Result = TypeVar("_Result")


def start_or_resume(work: Work, stamps: Sequence[str]) -> None:
    """Keep the finished phases of a build of the same files by the same code, and nothing else."""
    plan, wanted = work.path / "plan", msgspec.json.encode([code_version(), stamps])
    # Without its KB, the folder is what is left of a build that finished.
    if not (work.kb.exists() and plan.exists() and plan.read_bytes() == wanted):
        plan.unlink(missing_ok=True)
        for entry in work.path.iterdir():
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
        work.kb.mkdir()
        plan.write_bytes(wanted)
    shutil.rmtree(work.spills, ignore_errors=True)


def is_done(work: Work, name: str) -> bool:
    return (work.path / f"{name}.done").exists()


def once(work: Work, name: str, kind: type[_Result], phase: Callable[[], _Result]) -> _Result:
    """The phase's result, from running it unless an earlier attempt finished it."""
    done, begun = work.path / f"{name}.done", work.path / f"{name}.begun"
    if not is_done(work, name):
        begun.touch()
        result = msgspec.json.encode(phase())
        shutil.rmtree(work.spills, ignore_errors=True)
        started = begun.stat().st_mtime_ns
        save_safely(
            done, result, after=[x for x in work.path.rglob("*.*") if x.stat().st_mtime_ns >= started]
        )
    return msgspec.json.decode(done.read_bytes(), type=kind)


def save_safely(checkpoint: Path, content: bytes, *, after: Iterable[Path]) -> None:
    """After a power cut, a checkpoint must not stand with the files that it comes `after` half written."""
    draft = checkpoint.with_name("checkpoint-draft")
    draft.write_bytes(content)
    for path in (*after, draft):
        with path.open("rb") as file:
            os.fsync(file)
    draft.replace(checkpoint)
