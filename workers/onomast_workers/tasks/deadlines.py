"""A task's deadline. The kernel ends the process when it passes, even inside compiled code."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

from numba.core import event

from onomast_workers.timing import work_clock


class _StopClock(event.Listener):  # type: ignore[misc]
    """Compiling can take a minute on a new host, which is no document's fault and no sign of the pace."""

    def __init__(self) -> None:
        self._stops: list[tuple[float, float]] = []

    def on_start(self, _: object) -> None:
        self._stops.append((signal.setitimer(signal.ITIMER_REAL, 0)[0], work_clock()))

    def on_end(self, _: object) -> None:
        left, at = self._stops.pop()
        signal.setitimer(signal.ITIMER_REAL, left)
        work_clock.set_back(at)


@contextmanager
def deadline(seconds: float) -> Iterator[None]:
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        with event.install_listener("numba:compiler_lock", _StopClock()):
            yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
