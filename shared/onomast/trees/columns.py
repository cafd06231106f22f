"""Instances as trees are shown them: a column of numbers for each named feature."""

from functools import lru_cache
from typing import cast

import numpy as np
from msgspec import Struct

from onomast.arrays import Indexes, Matrix, Scores


@lru_cache(64)
def _places(names: tuple[str, ...], wanted: tuple[str, ...]) -> Indexes:
    return np.array([names.index(name) for name in wanted], np.int64)


class Columns(Struct, frozen=True):
    names: tuple[str, ...]
    by_name: Matrix
    """A row for each name, and a column for each instance."""

    def __getitem__(self, name: str) -> Scores:
        return cast(Scores, self.by_name[self.names.index(name)])

    def places(self, names: tuple[str, ...]) -> Indexes:
        return _places(self.names, names)

    def of_row(self, row: int) -> dict[str, float]:
        return dict(zip(self.names, self.by_name[:, row].tolist(), strict=True))

    def values(self, names: tuple[str, ...], rows: Indexes) -> Matrix:
        """A row for each of those instances, and a column for each name."""
        return cast(Matrix, self.by_name.take(rows, 1)[self.places(names)].T)
