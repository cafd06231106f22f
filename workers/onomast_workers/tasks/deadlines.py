"""A task's deadline. The kernel ends the process when it passes, even inside compiled code."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

from numba.core import event


class _StopClock(event.Listener):  # type: ignore[misc]
    """Compiling a kernel can take a minute on a new host, and is no document's fault."""

    def __init__(self) -> None:
        self._left: list[float] = []

    def on_start(self, _: object) -> None:
        self._left.append(signal.setitimer(signal.ITIMER_REAL, 0)[0])

    def on_end(self, _: object) -> None:
        signal.setitimer(signal.ITIMER_REAL, self._left.pop())


@contextmanager
def deadline(seconds: float) -> Iterator[None]:
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        with event.install_listener("numba:compiler_lock", _StopClock()):
            yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
