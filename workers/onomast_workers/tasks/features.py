"""The `features` queue."""

from onomast.linking.pipeline import Candidates
from onomast.wire import decode, encode
from onomast_workers.store.claims import Claim
from onomast_workers.tasks.shift import Shift


def run(shift: Shift, claim: Claim, payload: bytes, documents: dict[str, int]) -> None:
    with shift.linking(claim) as pipeline:
        features = encode(pipeline.extract(decode(payload, Candidates)))
    shift.pass_on(claim, features, documents)
