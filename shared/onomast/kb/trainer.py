"""What a build and an upgrade are given to fit a KB's models with."""

from pathlib import Path
from typing import Protocol

from onomast.progress import Progress


class Trainer(Protocol):
    """`training.retrain` is one. It returns the names of the rankers that now have a model."""

    def __call__(self, kb: Path, *, workers: int | None, progress: Progress | None) -> list[str]: ...
