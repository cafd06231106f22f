"""What a build will take of disk, memory and time, estimated from the size of its dump."""

import math
import os
import shutil
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from onomast.errors import InputError
from onomast.progress import usable_cores

# From the test dump and its tenfold, and from English Wikipedia's numbers of titles, words and links.
_DISK_PER_XML_BYTE = 1.3
_EARLY_DISK_PER_XML_BYTE, _EARLY_XML = 1.4, 7e9
"""A smaller wiki takes more for its size, since few of its entities have more anchors than are sampled."""
_LEAST_MEMORY, _MEMORY, _MEMORY_A_WORKER, _MEMORY_PER_XML_BYTE = 0.3e9, 1.8e9, 0.7e9, 0.026
_XML_A_CPU_SECOND, _TRAINING_SECONDS, _BUSY_WORKERS = 8.5e6, 125, 8
_FULL_SIZE = 700e6
"""Bytes of XML from which a build's sorts and its training are as large as they get."""
_XML_A_WORKER = 16 << 20
"""A smaller dump is read sooner than another process starts."""


@dataclass(frozen=True)
class Needs:
    """In bytes, but for `workers`."""

    xml: int
    workers: int

    @classmethod
    def within_memory(cls, xml: int, workers: int | None) -> "Needs":
        """By default, a worker for each core that the memory has room for."""
        wanted, installed = workers or usable_cores(), installed_memory()
        fitting = [count for count in range(1, wanted + 1) if cls(xml, count).memory <= installed]
        if fitting and (workers is None or workers in fitting):
            return cls(xml, fitting[-1])
        cure = f"Give --workers {fitting[-1]}." if fitting else "Build elsewhere, and use `onomast kb pull`."
        raise InputError(
            f"The build needs about {amount(cls(xml, wanted if fitting else 1).memory)} of memory, "
            f"and this machine has {amount(installed)}. {cure}"
        )

    def __str__(self) -> str:
        minutes = round(self.seconds / 60)
        time = (
            f"{minutes / 60:.1f} hours"
            if minutes > 90
            else f"{minutes} minutes"
            if minutes > 1
            else "a minute"
        )
        return (
            f"The build takes about {amount(self.disk)} of disk, {amount(self.memory)} of memory and {time}, "
            "besides any download."
        )

    @property
    def readers(self) -> int:
        """The workers that make the tables."""
        return min(self.workers, 1 + self.xml // _XML_A_WORKER)

    @property
    def disk(self) -> float:
        """At its peak. The largest phase checks again, by its rows."""
        return _DISK_PER_XML_BYTE * self.xml + _EARLY_DISK_PER_XML_BYTE * min(self.xml, _EARLY_XML)

    @property
    def memory(self) -> float:
        sorts_and_training = self._fullness * (_MEMORY + _MEMORY_A_WORKER * self.workers)
        return _LEAST_MEMORY + sorts_and_training + _MEMORY_PER_XML_BYTE * self.xml

    @property
    def seconds(self) -> float:
        """Without waiting for a download. Some of the work is not shared out, hence the power."""
        cpu = self.xml / _XML_A_CPU_SECOND + self._fullness * _TRAINING_SECONDS
        return cpu / math.pow(min(self.workers, _BUSY_WORKERS), 0.7)

    @property
    def _fullness(self) -> float:
        return min(self.xml / _FULL_SIZE, 1)


def installed_memory() -> int:
    """Or a container's limit."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    with suppress(OSError, ValueError):
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(limits)


def require_room(needed: Sequence[tuple[Path, float]], cure: str = "") -> None:
    """Of folders, each with its bytes. Those on one disk count together."""
    disks: Counter[int] = Counter()
    for folder, size in needed:
        disks[folder.stat().st_dev] += round(size)
    for folder, _ in needed:
        if (size := disks[folder.stat().st_dev]) > (free := shutil.disk_usage(folder).free):
            raise InputError(
                f"The build needs about {amount(size)} more on the disk of {folder}, and {amount(free)} are "
                f"free. Make room and run the same command again, or choose another disk.{cure}"
            )


def amount(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.0f} MB"
