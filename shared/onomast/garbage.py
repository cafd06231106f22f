"""Spending less on freeing memory."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_LARGEST_KEPT = 30 << 20


def keep_freed_memory() -> None:
    """glibc gives a batch's freed arrays back to the system, and the next batch pays for each page again.

    It stops doing so for blocks up to the size of the largest that it has seen freed.
    """
    bytes(_LARGEST_KEPT)


@contextmanager
def without_cycle_collection() -> Iterator[None]:
    """For bounded work that makes many objects and no cycle. Python would search them again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
