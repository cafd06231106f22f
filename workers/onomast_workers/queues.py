"""The queues, who serves them, and the ticket that a message carries."""

from typing import TYPE_CHECKING

from msgspec import Struct

LINK_STAGES: tuple[str, ...]
"""The queues that every batch passes, in order: one for each of the pipeline's stages."""
QUEUES: tuple[str, ...]
"""Those, then lookups and nil."""

if not TYPE_CHECKING:

    def __getattr__(name):
        """The two lists are made on first use, as the pipeline takes a second to import.

        So a module that every command loads must read them inside its functions, as in `queues.QUEUES`.
        """
        if name not in ("LINK_STAGES", "QUEUES"):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from onomast.linking.pipeline import STAGES

        stages = tuple(stage.name for stage in STAGES)
        globals().update(LINK_STAGES=stages, QUEUES=(*stages, "lookups", "nil"))
        return globals()[name]


EMBEDDED = "embedded"
"""How the name of a broker starts when it is a folder, private to one process and its workers."""
EMBEDDED_SERVE = f"{EMBEDDED}-serve"
"""The broker in the heartbeat of a `serve` that has none, and so starts workers when a job needs them."""


def route(kb_fingerprint: str, code_version: str) -> str:
    """What a worker must share with a job to give the same answers as any other."""
    behaviour = code_version.rpartition("+")[2]
    return f"{kb_fingerprint}.{behaviour}"


def is_embedded(broker: str) -> bool:
    return broker.startswith(EMBEDDED)


class Ticket(Struct, frozen=True, array_like=True):
    """One sending of a batch. Only the latest can be claimed."""

    job: int
    batch: int
    epoch: int
    sent_at: float
    """Tells it from a ticket with the same numbers that outlived an earlier store."""
