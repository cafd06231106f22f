"""The queues, who serves them, and the ticket that a message carries."""

from msgspec import Struct

LINK_STAGES = ("expansion", "candidates", "features", "ranking")
QUEUES = (*LINK_STAGES, "lookups", "nil")

EMBEDDED = "embedded"
"""How the name of a broker starts when it is a folder, private to one process and its workers."""


def route(kb_fingerprint: str, code_version: str) -> str:
    """What a worker must share with a job to give the same answers as any other."""
    return f"{kb_fingerprint}.{code_version.replace('+', '-')}"


def is_embedded(broker: str) -> bool:
    return broker.startswith(EMBEDDED)


class Ticket(Struct, frozen=True, array_like=True):
    """One sending of a batch. Only the latest can be claimed."""

    job: int
    batch: int
    epoch: int
    sent_at: float
    """Tells it from a ticket with the same numbers that outlived an earlier store."""
