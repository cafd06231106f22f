"""Grouping more rows than memory holds: rows go to files by key range, and each range is sorted alone."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from onomast.arrays import Array, offsets

PART_ROWS = 4_000_000
"""Sets a worker's memory while it groups: about 100 bytes a row."""
HASHES = 1 << 32


@dataclass(frozen=True)
class Spill:
    """Rows whose 64-bit key (the row itself, or its field `key`) has its top half under `span`."""

    path: Path
    dtype: np.dtype[Any]
    span: int
    rows: int
    """An estimate, which sets the number of parts."""

    @property
    def parts(self) -> range:
        # A few more than memory demands, so that a small dump keeps every worker busy too.
        return range(1 + max(self.rows // PART_ROWS, min(7, 8 * self.rows // PART_ROWS)))

    def bounds(self, part: int) -> tuple[int, int]:
        count = len(self.parts)
        return -(-part * self.span // count), -(-(part + 1) * self.span // count)

    def write(self, rows: Array) -> None:
        """Any process may write: each appends to files of its own."""
        top = (rows["key"] if self.dtype.names else rows) >> np.uint64(32)
        parts = (top * np.uint64(len(self.parts)) // np.uint64(self.span)).astype(np.uint16)
        rows = rows[np.argsort(parts, kind="stable")]
        ptr = offsets(np.bincount(parts))
        for part in np.flatnonzero(np.diff(ptr)):
            folder = self.path / str(part)
            folder.mkdir(parents=True, exist_ok=True)
            with (folder / str(os.getpid())).open("ab") as file:
                file.write(rows[ptr[part] : ptr[part + 1]].tobytes())

    def consume(self, part: int) -> Array:
        """The part's rows in no order. Its files are removed."""
        folder = self.path / str(part)
        rows = np.concatenate(
            [np.empty(0, self.dtype), *(np.fromfile(f, self.dtype) for f in folder.glob("*"))]
        )
        shutil.rmtree(folder, ignore_errors=True)
        return rows


def pairs(entities: Array, values: Array, held_out: Array | bool) -> Array:
    """Rows of an entity's table, without those that lack an entity or a value."""
    keep = (entities >= 0) & (values >= 0)
    rows = (entities.astype(np.int64) << 32) | (values.astype(np.int64) << 1) | held_out
    packed: Array = rows[keep].view(np.uint64)
    return packed


def join_files(parts: Sequence[Path], target: Path) -> None:
    """Concatenate `.npy` files into one, holding a part at a time, and remove them."""
    heads = [(len(array), array.dtype) for array in (np.load(part, mmap_mode="r") for part in parts)]
    header = {
        "descr": np.lib.format.dtype_to_descr(heads[0][1]),
        "fortran_order": False,
        "shape": (sum(length for length, _ in heads),),
    }
    target.parent.mkdir(parents=True, exist_ok=True)
    with target.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for part in parts:
            file.write(np.load(part).view(np.uint8).data)
            part.unlink()
