"""How long the system waits before it acts, in seconds."""

import os
import threading
import time
from dataclasses import dataclass
from math import isfinite

from onomast.errors import InputError

LOOKUP_WAIT = 600.0

stopping = threading.Event()
"""Set once this process has been told to stop. It then waits only briefly for a silent server."""


@dataclass(frozen=True, kw_only=True)
class Timing:
    lease: float = 20.0
    """Running work that has no heartbeat in this time is sent again."""
    deadline: float = 60.0
    """What the smallest task may take."""

    @classmethod
    def from_environment(cls) -> "Timing":
        return cls(
            lease=_seconds("ONOMAST_LEASE", cls.lease), deadline=_seconds("ONOMAST_DEADLINE", cls.deadline)
        )

    @property
    def heartbeat(self) -> float:
        return self.lease / 6

    @property
    def grace(self) -> float:
        """How long a message must have looked lost. One on its way to or from the broker looks lost too."""
        return self.lease / 2

    @property
    def silence(self) -> float:
        """How long a server may leave a request unanswered before the connection is given up."""
        return min(max(self.lease * 0.75, 4), 15)

    def deadline_for(self, *, queries: int, characters: int) -> float:
        return self.deadline * (1 + queries / 2_000 + characters / 500_000)


class WorkClock:
    """Seconds, like `time.monotonic`, but it stands still while this process compiles a kernel."""

    def __init__(self) -> None:
        self._stopped_for = 0.0

    def __call__(self) -> float:
        return time.monotonic() - self._stopped_for

    def set_back(self, to: float) -> None:
        self._stopped_for += self() - to


work_clock = WorkClock()


class Every:
    """A chore in a polling loop. It is due at once, and then every so many seconds."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._next = float("-inf")

    def due(self) -> bool:
        if time.monotonic() < self._next:
            return False
        self._next = time.monotonic() + self._seconds
        return True

    def hasten(self) -> None:
        self._next = float("-inf")


def _seconds(variable: str, default: float) -> float:
    given = os.environ.get(variable) or default
    try:
        seconds = float(given)
    except ValueError:
        seconds = 0
    if not (isfinite(seconds) and 1 <= seconds <= 86_400):
        raise InputError(f"{variable} is {given!r}. Give a number of seconds from 1 to 86400.")
    return seconds
