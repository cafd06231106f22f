"""Durable counters, and each stage's wait and service times."""

from collections.abc import Mapping

from sqlalchemy import Connection

from onomast_workers.store.schema import SLOT_SECONDS, counters, stage_slots
from onomast_workers.store.sql import bulk_insert

BUCKETS = (0.01, 0.05, 0.25, 1.0, 5.0, 30.0, 120.0, 600.0, float("inf"))

_SUMS = ("tasks", "queries", "wait_seconds", "service_seconds")
_ADD_TO_SLOT = "(slot, stage) DO UPDATE SET " + ", ".join(
    f"{s} = stage_slots.{s} + excluded.{s}" for s in _SUMS
)

Counts = Mapping[tuple[str, str], float]
"""Amounts by a counter's name and label."""


def count(connection: Connection, amounts: Counts) -> None:
    """Call it once, last in the transaction: one order of locks keeps writers from deadlock."""
    rows = [(name, label, float(amount)) for (name, label), amount in sorted(amounts.items()) if amount]
    add = "(name, label) DO UPDATE SET value = counters.value + excluded.value"
    bulk_insert(connection, counters, rows, on_conflict=add)


def count_task(
    connection: Connection, stage: str, *, at: float, queries: int, wait: float, service: float, also: Counts
) -> None:
    slot = int(at // SLOT_SECONDS) * SLOT_SECONDS
    bulk_insert(connection, stage_slots, [(slot, stage, 1, queries, wait, service)], on_conflict=_ADD_TO_SLOT)
    amounts = {(name, stage): amount for name, amount in zip(_SUMS, (1, queries, wait, service), strict=True)}
    for name, seconds in (("wait_bucket", wait), ("service_bucket", service)):
        amounts[name, f"{stage} {next(bound for bound in BUCKETS if seconds <= bound)}"] = 1
    count(connection, {**amounts, **also})
