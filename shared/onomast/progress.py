"""How long work reports its progress."""

import os
from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with the step's name, the work done and the step's total."""


def silent(step: str, done: int, total: int) -> None:
    pass


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
