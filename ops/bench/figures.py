"""What a row is given, and what it gives back."""

import fcntl
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

GROWTH = 13
"""How many times as long ten times the input may take: 11, and a margin for a shared machine's noise."""


@dataclass(frozen=True)
class Bench:
    data: Path
    work: Path
    scale: float = 1.0
    kb: Path | None = None

    def scaled(self, count: int) -> int:
        return max(1, round(count * self.scale))

    def cached(self, name: str, make: Callable[[Path], object]) -> Path:
        """A folder of the work folder. `make` fills it the first time, and it appears whole or not at all."""
        folder = self.work / name
        with (self.work / f".{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not folder.exists():
                print(f"  (making {folder})", file=sys.stderr, flush=True)
                partial = self.work / f".{name}.partial"
                shutil.rmtree(partial, ignore_errors=True)
                partial.mkdir()
                make(partial)
                partial.rename(folder)
        return folder

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix=".scratch-", dir=self.work) as folder:
            yield Path(folder)


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str = "times"
    at_least: float | None = None
    at_most: float | None = None
    """A bound lies a margin past what was last measured, so that only a regression breaks it."""
    detail: str = ""
    """The measurements that the value comes from."""

    @property
    def met(self) -> bool:
        return (self.at_least is None or self.value >= self.at_least) and (
            self.at_most is None or self.value <= self.at_most
        )

    def __str__(self) -> str:
        text = f"{self.name}: {self.value:,.2f} {self.unit}"
        for word, bound in (("at least", self.at_least), ("at most", self.at_most)):
            if bound is not None:
                text += f"  [{word} {bound:g}: {'holds' if self.met else 'REGRESSED'}]"
        return f"{text}\n      {self.detail}" if self.detail else text
