"""Telling a lost message from one that waits in a long queue. Time alone is no evidence."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from onomast_workers.queues import LINK_STAGES
from onomast_workers.store.dispatch import Flight


class LossDetector:
    """A queued batch is suspect once its queue is seen empty, or a batch queued well after it has been taken.

    A new one is never suspect, since the store learns of a message before the broker does. A suspect is lost
    if it has still not moved a grace period later. Times are the store's.
    """

    def __init__(self, grace: float) -> None:
        self._grace = grace
        self._suspect_since: dict[Flight, float] = {}

    def lost(
        self,
        flights: Sequence[Flight],
        routes: Mapping[int, str],
        depth: Callable[[str, str], int],
        clock: float,
    ) -> list[Flight]:
        queued = [flight for flight in flights if flight.state == "queued"]
        queues = {(flight.stage, routes[flight.job]) for flight in queued}
        depths = {queue: depth(*queue) for queue in queues}
        taken = _latest_taken(flights, routes)
        suspects = {}
        for flight in queued:
            queue = (flight.stage, routes[flight.job])
            if (
                flight in self._suspect_since
                or (not depths[queue] and clock > flight.queued_at + self._grace / 4)
                or taken[queue] > flight.queued_at + self._grace
            ):
                suspects[flight] = self._suspect_since.get(flight, clock)
        self._suspect_since = suspects
        return [flight for flight, since in suspects.items() if clock - since >= self._grace]


def _latest_taken(flights: Sequence[Flight], routes: Mapping[int, str]) -> dict[tuple[str, str], float]:
    """For each queue, a time after which some message was queued that has since been taken."""
    taken: dict[tuple[str, str], float] = defaultdict(float)
    for flight in flights:
        passed = LINK_STAGES[: LINK_STAGES.index(flight.stage)] if flight.kind == "link" else ()
        marks = dict.fromkeys(passed, flight.sent_at)
        if flight.state == "running":
            marks[flight.stage] = flight.queued_at
        for stage, mark in marks.items():
            queue = (stage, routes[flight.job])
            taken[queue] = max(taken[queue], mark)
    return taken
