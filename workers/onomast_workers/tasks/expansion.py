"""The `expansion` queue: analyse each document, and find or expand its names."""

from onomast.wire import encode
from onomast_workers.store.claims import Claim
from onomast_workers.store.documents import load_batch
from onomast_workers.tasks.shift import Shift


def run(shift: Shift, claim: Claim) -> None:
    numbered = shift.patiently(load_batch, shift.store, claim.ticket.batch)
    if len(numbered) != claim.documents:
        # It was split after this claim expired, and then the blame falls on nobody.
        raise LookupError(f"The batch has {len(numbered)} of its {claim.documents} documents.")
    with shift.linking(claim) as pipeline:
        expanded = encode(pipeline.expand([item for _, item in numbered]))
    shift.pass_on(claim, expanded, {item.document.id: number for number, item in numbered})
