"""The loop of a command that runs until it is told to stop."""

import signal
import threading
import time
from collections.abc import Callable
from typing import TypeVar

import structlog

from onomast.errors import InputError
from onomast_workers.outages import Outage, Permanent, Refused
from onomast_workers.timing import Every, stopping

log = structlog.get_logger()

_T = TypeVar("_T")


def once_reachable(attempt: Callable[[], _T]) -> _T:
    """A host may come up before its store or its broker does."""
    complaint = Every(10)
    while True:
        try:
            return attempt()
        except (Refused, Permanent):
            raise
        except Outage as error:
            if complaint.due():
                log.warning("service.waiting", error=str(error))
        time.sleep(0.5)


def in_background(chore: Callable[[], None], *, every: float) -> None:
    """For a chore that may wait on a server, while the main thread must go on renewing leases."""

    def repeat() -> None:
        while not stopping.wait(every):
            try:
                chore()
            except (Outage, InputError, OSError) as error:
                log.warning("service.waiting", error=str(error))

    threading.Thread(target=repeat, daemon=True).start()


def run_until_stopped(tick: Callable[[], float]) -> None:
    """Call `tick`, which returns the seconds to the next call, through any outage until SIGTERM or Ctrl-C.

    A second signal interrupts whatever the caller does to wind up.
    """

    def stop(*_: object) -> None:
        if stopping.is_set():
            raise KeyboardInterrupt
        stopping.set()

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, stop)
    complaint = Every(10)
    while not stopping.is_set():
        try:
            pause = tick()
        except Permanent:
            raise
        except Outage as error:
            if complaint.due():
                log.warning("service.waiting", error=str(error))
            pause = 0.5
        time.sleep(pause)
