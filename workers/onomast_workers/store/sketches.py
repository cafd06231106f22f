"""Bottom-k sketches (Broder), which tell an edited text from another text without keeping either."""

import numpy as np

BYTES_READ = 1 << 16
"""A sketch is made from so much of a text's start."""
_SIZE = 48
_SHINGLE = 8
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_HASH = np.dtype("<u4")


def sketch(content: bytes) -> bytes:
    """The least hashes of a text's runs of eight bytes, which need no word boundaries."""
    head = content[:BYTES_READ].ljust(_SHINGLE)
    shingles = np.ndarray(len(head) - _SHINGLE + 1, "<u8", head, strides=(1,))
    hashes = np.sort(((shingles * _MIXER) >> np.uint64(32)).astype(_HASH))
    return bytes(hashes[np.append(True, hashes[1:] != hashes[:-1])][:_SIZE])


def is_edit(one: bytes, other: bytes) -> bool:
    """Whether most of the shorter text is in the longer one."""
    samples = [np.frombuffer(each, _HASH).tolist() for each in (one, other)]
    # A full sketch says nothing of the hashes above its last.
    limit = min((sample[-1] for sample in samples if len(sample) == _SIZE), default=1 << 32)
    first, second = ({value for value in sample if value <= limit} for sample in samples)
    return 2 * len(first & second) > min(len(first), len(second))
