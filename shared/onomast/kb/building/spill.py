"""Grouping more rows than memory holds: rows go to files by key range, and each range is sorted alone."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from onomast.arrays import Array, Counts, EntityIds, Indexes, Keys, Mask, offsets, pack, run_starts, unpack

PART_ROWS = 4_000_000
"""Sets a worker's memory while it groups: about 100 bytes a row."""
HASHES = 1 << 32
"""The values that the top half of a key can have."""

TableRows = Array
"""uint64, made by `pairs`: they sort by entity, then by value, and then with the held-out last."""


def top_half(keys: Keys) -> Array:
    return keys // np.uint64(HASHES)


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
        top = top_half(rows["key"] if self.dtype.names else rows)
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


def pairs(entities: EntityIds, values: Indexes, held_out: Mask | bool) -> TableRows:
    """Rows of an entity's table, without those that lack an entity or a value."""
    rows: TableRows = pack(entities, 2 * values.astype(np.int64) + held_out)[(entities >= 0) & (values >= 0)]
    return rows.view(np.uint64)


def is_held_out(rows: TableRows) -> Mask:
    held_out: Mask = rows & 1 == 1
    return held_out


def counted_pairs(ordered: TableRows) -> tuple[EntityIds, Indexes, Counts]:
    """Each distinct entity and value of sorted rows, and how many rows it has."""
    starts = run_starts(ordered >> 1)
    entities, doubled = unpack(ordered[starts].view(np.int64))
    return entities, doubled // 2, np.diff(starts, append=len(ordered))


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
