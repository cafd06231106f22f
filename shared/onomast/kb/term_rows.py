"""How rows of packed terms are stored: in under two bytes an entry, where they take four in memory.

An entry becomes a step from the one before it in its row: the gap between their terms, above its count less
one. The step's bits are cut into fields, and a byte stands for one value of one field. Fields that are 0 are
left out, except the gap's lowest bits, which end the entry. Terms are numbered from the commonest, so most
gaps need no other field.
"""

import numpy as np

from onomast.arrays import Array, Indexes, Offsets, Rows
from onomast.kb.layout import COUNT_BITS, MAX_COUNT
from onomast.kernels import kernel, unchecked_kernel

_FIELDS = ((0, 3), (3, 3), (6, 2), (15, 6), (21, 4), (25, 4), (29, 3))
"""The lowest bit and the width of each that may be left out."""
_ENDINGS = 128
"""The bytes under this are the values of the remaining field, bits 8 to 14."""
_STEPS = np.zeros(256, np.uint32)
"""By byte: what it adds to the packed entry."""
_known = [value << COUNT_BITS for value in range(_ENDINGS)]
_known += [value << low for low, width in _FIELDS for value in range(1, 1 << width)]
_STEPS[: len(_known)] = _known
_KEPT = np.where(np.arange(256) < _ENDINGS, 2**32 - 1 - MAX_COUNT, 2**32 - 1).astype(np.uint32)
"""By byte: the bits that carry over to the next. A count ends with its entry."""


def coded(packed: Rows) -> Rows:
    """Rows of bytes, from rows of packed terms whose counts are above 0. Ascending terms take least room."""
    ptr, data = packed.ptr.astype(np.int64), np.empty(len(packed.data) * (len(_FIELDS) + 1), np.uint8)
    _encode(ptr, packed.data, data)
    return Rows(ptr, data[: ptr[-1]].copy())


def take_terms(table: Rows, rows: Indexes) -> Rows:
    """The packed terms of some rows. A KB of 0.2.0 or earlier has them as they are."""
    taken = table.take(rows)
    if taken.data.dtype == np.uint32:
        return taken
    packed = np.empty(len(taken.data), np.uint32)
    _decode(taken.ptr, taken.data, packed)
    return Rows(taken.ptr, packed[: taken.ptr[-1]])


@kernel
def _encode(ptr: Offsets, packed: Array, data: Array) -> None:
    """Write the bytes of `packed` to `data`, and change `ptr` from the rows' bounds in one to the other's."""
    start = size = 0
    for row in range(1, len(ptr)):
        term = np.int64(0)
        for entry in packed[start : ptr[row]]:
            step, first_byte = np.int64(entry) - term - 1, _ENDINGS
            for low, width in _FIELDS:
                value = (step >> low) & ((1 << width) - 1)
                data[size] = first_byte + value - 1
                size += int(value > 0)
                first_byte += (1 << width) - 1
            data[size] = (step >> COUNT_BITS) & (_ENDINGS - 1)
            size, term = size + 1, np.int64(entry) & ~MAX_COUNT
        start, ptr[row] = ptr[row], size


@unchecked_kernel
def _decode(ptr: Offsets, data: Array, packed: Array) -> None:
    """The reverse of `_encode`. `packed` has an entry for each byte, and no byte is read twice.

    Every byte writes its entry as it stands so far, so that the loop has no branch to mispredict.
    """
    rest, size = data, np.uint64(0)
    for row in range(1, len(ptr)):
        entry, length = np.uint32(0), ptr[row] - (len(data) - len(rest))
        for byte in rest[:length]:
            entry = np.uint32(entry + _STEPS[byte])
            packed[size] = entry + 1
            size += np.uint64(byte < _ENDINGS)
            entry &= _KEPT[byte]
        rest, ptr[row] = rest[length:], size
