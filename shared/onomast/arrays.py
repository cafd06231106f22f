"""Array types, and the two structures that everything else is made of: ragged rows and a key index.

The aliases are all one type to a checker. They tell the reader what an array holds.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, cast

import numpy as np
from msgspec import Struct

from onomast.kernels import kernel

Array = np.ndarray[Any, Any]
"""Any array. For code that does not care what it holds."""
Indexes = Array
"""Integer positions in another array. -1 is none."""
Offsets = Array
"""int64, ascending from 0: part i of another array lies from offsets[i] up to offsets[i + 1]."""
Mask = Array
"""Booleans."""
Flags = Array
"""Integers whose bits each say one thing."""
Counts = Array
"""How often or how many. Large counts may be stored as floats."""
Scores = Array
"""Floats: probabilities, weights and similarities."""
Keys = Array
"""uint64 hashes of names, words or titles."""
EntityIds = Array
"""The KB's numbers for entities. -1 is NIL."""
TermIds = Array
"""The KB's numbers for stems. Negative ones stand for stop words and unknown words."""
CodePoints = Array
"""uint32: a text, a character to an entry."""
Pairs = Array
"""int64, each made by `pack`."""
Matrix = Array
"""float32, with a row for each instance and a column for each feature."""

_KEYS_AT_ONCE = 512
_HALF = 32


def pack(high: Indexes, low: Indexes) -> Pairs:
    """Two numbers under 2**31 as one, which sorts by the first and then by the second, with -1 last."""
    return cast(Pairs, (high.astype(np.int64, copy=False) << _HALF) | (low.astype(np.int64) & (2**_HALF - 1)))


def unpack(pairs: Pairs) -> tuple[Indexes, Indexes]:
    return pairs >> _HALF, pairs & (2**_HALF - 1)


def offsets(lengths: Counts | Sequence[int]) -> Offsets:
    ptr = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=ptr[1:])
    return ptr


def run_starts(ordered: Array) -> Indexes:
    """Where each run of equal values begins."""
    first = np.ones(len(ordered), bool)
    first[1:] = ordered[1:] != ordered[:-1]
    return np.flatnonzero(first)


def distinct(values: Array) -> Array:
    """The sorted distinct values. On large integer arrays a plain sort beats np.unique severalfold."""
    ordered = np.sort(values)
    return cast(Array, ordered[run_starts(ordered)])


def ranges(starts: Indexes, lengths: Counts) -> Indexes:
    """Every index of each range [start, start + length), in order."""
    ptr = offsets(lengths)
    return cast(Array, np.repeat(starts - ptr[:-1], lengths) + np.arange(ptr[-1]))


def frozen(array: Array) -> Array:
    """A read-only view, so that a kernel compiles once for mapped files and for arrays in memory."""
    view = np.asarray(array).view()
    view.flags.writeable = False
    return view


class Csr(NamedTuple):
    """`Rows` in the form that a kernel can take."""

    ptr: Offsets
    data: Array


class Rows(Struct, frozen=True):
    """Ragged rows in CSR form: row i is data[ptr[i]:ptr[i + 1]]."""

    ptr: Offsets
    data: Array

    @classmethod
    def of_strings(cls, strings: Iterable[str]) -> "Rows":
        encoded = [string.encode() for string in strings]
        return cls(
            offsets([len(item) for item in encoded]), np.frombuffer(bytearray().join(encoded), np.uint8)
        )

    @classmethod
    def grouped(cls, row: Indexes, data: Array, size: int) -> "Rows":
        """Rows from entries that each name their row. Entries of one row keep their order."""
        return cls(offsets(np.bincount(row, minlength=size)), data[np.argsort(row, kind="stable")])

    @classmethod
    def of_pairs(cls, pairs: Pairs, size: int) -> "Rows":
        """Rows from sorted pairs of a row and an entry."""
        row, data = unpack(pairs)
        return cls(offsets(np.bincount(row, minlength=size)), data)

    @classmethod
    def stacked(cls, parts: Sequence["Rows"]) -> "Rows":
        return cls(
            offsets(np.concatenate([p.lengths for p in parts])), np.concatenate([p.data for p in parts])
        )

    def __len__(self) -> int:
        return len(self.ptr) - 1

    def __getitem__(self, row: int) -> Array:
        return self.data[self.ptr[row] : self.ptr[row + 1]]

    @property
    def csr(self) -> Csr:
        return Csr(self.ptr, self.data)

    @property
    def lengths(self) -> Counts:
        return cast(Array, self.ptr[1:] - self.ptr[:-1])

    @property
    def owners(self) -> Indexes:
        """The row of each entry."""
        return np.repeat(np.arange(len(self)), self.lengths)

    def sizes(self, rows: Indexes) -> Counts:
        """The lengths of the given rows. Row -1 is empty."""
        return np.where(rows < 0, 0, self.ptr[rows + 1] - self.ptr[rows])

    def where(self, entries: Mask | Indexes) -> "Rows":
        """The same rows with only some entries, given as a mask or as ascending indexes."""
        return Rows(offsets(np.bincount(self.owners[entries], minlength=len(self))), self.data[entries])

    def beside(self, other: "Rows") -> "Rows":
        """Each row followed by the same row of `other`."""
        if not len(other.data):
            return self
        count = len(self)
        both = Rows.stacked([self, other]).take(np.arange(2 * count).reshape(2, count).T.ravel())
        return Rows(self.ptr + other.ptr, both.data)

    def strings(self) -> list[str]:
        text, ptr = self.data.tobytes(), self.ptr.tolist()
        return [text[ptr[i] : ptr[i + 1]].decode() for i in range(len(self))]

    def take(self, rows: Indexes, limit: int | None = None) -> "Rows":
        """A copy of the given rows, each cut to `limit` entries. Row -1 is empty."""
        rows = rows.astype(np.int64, copy=False)
        starts = self.ptr[rows]
        lengths = np.where(rows < 0, 0, self.ptr[rows + 1] - starts)
        if limit is not None:
            lengths = np.minimum(lengths, limit)
        ptr = offsets(lengths)
        data = np.empty(ptr[-1], self.data.dtype)
        size = data.itemsize
        _copy_rows(frozen(self.data).view(np.uint8), starts * size, ptr * size, data.view(np.uint8))
        return Rows(ptr, data)


@kernel
def _copy_rows(source: Array, starts: Indexes, ptr: Offsets, target: Array) -> None:
    """Write row i of `target`, whose bounds are `ptr`, from `source` at starts[i]. Both are bytes."""
    for row in range(len(starts)):
        origin = source[starts[row] : starts[row] + ptr[row + 1] - ptr[row]]
        copy = target[ptr[row] : ptr[row + 1]]
        for i in range(len(copy)):
            copy[i] = origin[i]


class KeyIndex(Struct, frozen=True):
    """Sorted 64-bit hashes. A key's id is its position, found through a directory of the top bits."""

    keys: Keys
    directory: Offsets
    """Where the keys with each value of the top bits begin."""

    @classmethod
    def of(cls, keys: Keys) -> "KeyIndex":
        """Index keys that are already sorted and distinct."""
        bits = max(1, len(keys).bit_length() - 1)
        bounds = np.arange(1 << bits, dtype=np.uint64) << np.uint64(64 - bits)
        return cls(keys, np.append(np.searchsorted(keys, bounds), len(keys)).astype(np.int32))

    def __len__(self) -> int:
        return len(self.keys)

    def find(self, keys: Keys) -> Indexes:
        """Each key's id, or -1."""
        ids = np.full(len(keys), -1, np.int64)
        if len(self):
            _find_keys(frozen(self.keys), frozen(self.directory), frozen(np.ascontiguousarray(keys)), ids)
        return ids


@kernel
def _find_keys(held: Keys, directory: Offsets, keys: Keys, ids: Indexes) -> None:
    """Write to `ids` the position of each of `keys` in `held`, or -1.

    The first two loops have no branch, so that the processor waits for many keys' memory at once.
    """
    last, buckets = len(held) - 1, np.uint64(len(directory) - 1)
    for start in range(0, len(keys), _KEYS_AT_ONCE):
        end = min(start + _KEYS_AT_ONCE, len(keys))
        for i in range(start, end):
            ids[i] = directory[((keys[i] >> np.uint64(32)) * buckets) >> np.uint64(32)]
        for i in range(start, end):
            ids[i] += held[min(ids[i], last)] < keys[i]
        for i in range(start, end):
            position = min(ids[i], last)
            while position < last and held[position] < keys[i]:
                position += 1
            ids[i] = position if held[position] == keys[i] else -1


def pick(values: Array, ids: Indexes, default: float = 0) -> Array:
    """values[ids], with a default where the id is -1."""
    picked = np.full(len(ids), default, values.dtype)
    known = ids >= 0
    picked[known] = values[ids[known]]
    return picked
