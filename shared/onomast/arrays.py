"""Array types, and the two structures that everything else is made of: ragged rows and a key index.

The aliases are all one type to a checker. They tell the reader what an array holds.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import Any, NamedTuple, cast

import numpy as np
from msgspec import Struct

from onomast.kernels import kernel, unchecked_kernel

Array = np.ndarray[Any, Any]
"""Any array. For code that does not care what it holds."""
Indexes = Array
"""Integer positions in another array. -1 is none."""
Offsets = Array
"""int64, ascending from 0: part i of another array lies from offsets[i] up to offsets[i + 1].
A KB's files have them as int32 where they fit."""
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
_NO_LIMIT = 2**62
_spare_zeros: defaultdict[type, list[Array]] = defaultdict(list)


def pack(high: Indexes, low: Indexes) -> Pairs:
    """Two numbers under 2**31 as one, which sorts by the first and then by the second, with -1 last."""
    return cast(Pairs, (high.astype(np.int64, copy=False) << _HALF) | (low.astype(np.int64) & (2**_HALF - 1)))


def unpack(pairs: Pairs) -> tuple[Indexes, Indexes]:
    return pairs >> _HALF, pairs & (2**_HALF - 1)


def offsets(lengths: Counts | Sequence[int]) -> Offsets:
    ptr = np.zeros(len(lengths) + 1, np.int64)
    ptr[1:] = lengths
    return np.add.accumulate(ptr, out=ptr)


def _is_new(ordered: Array) -> Mask:
    is_new = np.empty(len(ordered), bool)
    is_new[:1], is_new[1:] = True, ordered[1:] != ordered[:-1]
    return is_new


def run_starts(ordered: Array) -> Indexes:
    """Where each run of equal values begins."""
    return _is_new(ordered).nonzero()[0]


def distinct(values: Array) -> Array:
    """The sorted distinct values. On large integer arrays a plain sort beats np.unique severalfold."""
    ordered = np.sort(values)
    return cast(Array, ordered[run_starts(ordered)])


def numbered(values: Array) -> tuple[Array, Indexes]:
    """The sorted distinct values, and each value's place among them. It is np.unique without its overhead."""
    order = values.argsort()
    ordered, places = values[order], np.empty(len(values), np.int64)
    is_new = _is_new(ordered)
    places[order] = offsets(is_new)[1:] - 1
    return ordered[is_new], places


def first_match(default: float, *cases: tuple[Mask, float]) -> Array:
    """The value of the first case that holds. It is np.select without its overhead."""
    values = np.full(len(cases[0][0]), default)
    for holds, value in reversed(cases):
        values[holds] = value
    return values


def ranges(starts: Indexes, lengths: Counts) -> Indexes:
    """Every index of each range [start, start + length), in order."""
    ptr = offsets(lengths)
    return cast(Array, (starts - ptr[:-1]).repeat(lengths) + np.arange(ptr[-1]))


def frozen(array: Array) -> Array:
    """A read-only view, so that a kernel compiles once for mapped files and for arrays in memory."""
    view = array.view(np.ndarray)
    view.setflags(write=False)
    return view


@contextmanager
def borrowed_zeros(size: int, dtype: type) -> Iterator[Array]:
    """At least so many zeros, which the borrower must leave as zeros, since they are lent again.

    A kernel that marks a few of the KB's entities or terms then costs nothing for all the others.
    """
    try:
        zeros = _spare_zeros[dtype].pop()
    except IndexError:
        zeros = np.zeros(size, dtype)
    zeros = zeros if len(zeros) >= size else np.zeros(size, dtype)
    yield zeros
    _spare_zeros[dtype].append(zeros)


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
        return np.arange(len(self)).repeat(self.lengths)

    def sizes(self, rows: Indexes) -> Counts:
        """The lengths of the given rows. Row -1 is empty."""
        ends, starts = self.ptr.take(rows + 1, mode="clip"), self.ptr.take(rows, mode="clip")
        return cast(Counts, np.subtract(ends, starts, dtype=np.int64))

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
        if not len(self.data):
            return [""] * len(self)
        text = self.data.tobytes().decode()
        # In UTF-8, every byte of a character but its first begins with the bits 10.
        ptr = self.ptr if len(text) == len(self.data) else offsets(self.data >> 6 != 0b10)[self.ptr]
        return [text[start:end] for start, end in pairwise(ptr.tolist())]

    def take(self, rows: Indexes, limit: int | None = None) -> "Rows":
        """A copy of the given rows, each cut to `limit` entries. Row -1 is empty."""
        rows = np.ascontiguousarray(rows, np.int64)
        starts, ptr = np.empty(len(rows), np.int64), np.empty(len(rows) + 1, np.int64)
        _find_rows(frozen(self.ptr), frozen(rows), _NO_LIMIT if limit is None else limit, starts, ptr)
        data = np.empty(ptr[-1], self.data.dtype)
        _copy_rows(frozen(self.data).view(np.uint8), starts, ptr, data.itemsize, data.view(np.uint8))
        return Rows(ptr, data)


@kernel
def _find_rows(source: Offsets, rows: Indexes, limit: int, starts: Indexes, ptr: Offsets) -> None:
    """Write where each of `rows` starts among the `source`'s entries, and its bounds in a copy."""
    ptr[0] = 0
    for i in range(len(rows)):
        row = max(rows[i], -1)
        starts[i] = source[row]
        ptr[i + 1] = ptr[i] + (min(source[row + 1] - source[row], limit) if row >= 0 else 0)


@kernel
def _copy_rows(source: Array, starts: Indexes, ptr: Offsets, size: int, target: Array) -> None:
    """Write row i of `target`, whose bounds are `ptr`, from `source` at starts[i].

    Both are bytes, with `size` to an entry, so that one compiled kernel serves every dtype.
    """
    for row in range(len(starts)):
        copy = target[ptr[row] * size : ptr[row + 1] * size]
        origin = source[starts[row] * size : starts[row] * size + len(copy)]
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
        if not (len(self.keys) and len(self.directory)):
            return np.full(len(keys), -1, np.int64)
        ids = np.empty(len(keys), np.int64)
        _find_keys(frozen(self.keys), frozen(self.directory), frozen(np.ascontiguousarray(keys)), ids)
        return ids


@unchecked_kernel
def _find_keys(held: Keys, directory: Offsets, keys: Keys, ids: Indexes) -> None:
    """Write to `ids` the position of each of `keys` in `held`, or -1.

    Neither `held` nor `directory` is empty. The first two loops have no branch, so that the processor waits
    for many keys' memory at once. Nor have the third's first steps, which nearly always end the search.
    """
    last, buckets = np.uint64(len(held) - 1), np.uint64(len(directory) - 1)
    for start in range(0, len(keys), _KEYS_AT_ONCE):
        some, found = keys[start : start + _KEYS_AT_ONCE], ids[start : start + _KEYS_AT_ONCE]
        for i in range(len(some)):
            found[i] = directory[((some[i] >> np.uint64(32)) * buckets) >> np.uint64(32)]
        for i in range(len(some)):
            found[i] += held[min(np.uint64(found[i]), last)] < some[i]
        for i in range(len(some)):
            at = min(np.uint64(found[i]), last)
            for _ in range(3):
                at = min(at + np.uint64(held[at] < some[i]), last)
            while held[at] < some[i] and at < last:
                at += np.uint64(1)
            found[i] = np.int64(at) if held[at] == some[i] else -1


def pick(values: Array, ids: Indexes, default: float = 0) -> Array:
    """values[ids], with a default where the id is negative."""
    if not len(values):
        return np.full(ids.shape, default, values.dtype)
    picked = values.take(ids, mode="clip")
    np.putmask(picked, ids < 0, default)
    return cast(Array, picked)
