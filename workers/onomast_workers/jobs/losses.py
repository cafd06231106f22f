"""Telling a lost message from one that waits in a long queue. Time alone is no evidence."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from onomast_workers.queues import LINK_STAGES
from onomast_workers.store.queue.dispatch import SentBatch


class LossDetector:
    """A queued batch is suspect once its queue is seen empty, or a batch queued well after it has been taken.

    A new one is never suspect, since the store learns of a message before the broker does. A suspect is lost
    if it has still not moved a grace period later. Times are the store's.
    """

    def __init__(self, grace: float) -> None:
        self._grace = grace
        self._suspect_since: dict[SentBatch, float] = {}

    def lost(
        self,
        sent: Sequence[SentBatch],
        routes: Mapping[int, str],
        depth: Callable[[str, str], int],
        clock: float,
    ) -> list[SentBatch]:
        queued = [batch for batch in sent if batch.state == "queued"]
        queues = {(batch.stage, routes[batch.job]) for batch in queued}
        depths = {queue: depth(*queue) for queue in queues}
        taken = _latest_taken(sent, routes)
        suspects = {}
        for batch in queued:
            queue = (batch.stage, routes[batch.job])
            if (
                batch in self._suspect_since
                or (not depths[queue] and clock > batch.queued_at + self._grace / 4)
                or taken[queue] > batch.queued_at + self._grace
            ):
                suspects[batch] = self._suspect_since.get(batch, clock)
        self._suspect_since = suspects
        return [batch for batch, since in suspects.items() if clock - since >= self._grace]


def _latest_taken(sent: Sequence[SentBatch], routes: Mapping[int, str]) -> dict[tuple[str, str], float]:
    """For each queue, a time after which some message was queued that has since been taken."""
    taken: dict[tuple[str, str], float] = defaultdict(float)
    for batch in sent:
        passed = LINK_STAGES[: LINK_STAGES.index(batch.stage)] if batch.kind == "link" else ()
        marks = dict.fromkeys(passed, batch.sent_at)
        if batch.state == "running":
            marks[batch.stage] = batch.queued_at
        for stage, mark in marks.items():
            queue = (stage, routes[batch.job])
            taken[queue] = max(taken[queue], mark)
    return taken
