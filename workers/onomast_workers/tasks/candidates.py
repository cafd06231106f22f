"""The `candidates` queue: the dictionary's entities for each name, with the web's suggestions so far."""

from onomast.linking.pipeline import Expanded
from onomast.wire import decode, encode
from onomast_workers.lookups import asking
from onomast_workers.store.claims import Claim
from onomast_workers.tasks.lookups import endpoint_of
from onomast_workers.tasks.shift import Shift


def run(shift: Shift, claim: Claim, payload: bytes, documents: dict[str, int]) -> None:
    job = claim.job
    with shift.linking(claim) as pipeline:
        expanded = decode(payload, Expanded)
        misses = pipeline.misses(expanded)
    ask = job.phase != "relink"
    suggestions = shift.patiently(asking.suggestions, shift.store, job.key, endpoint_of(job), misses, ask=ask)
    with shift.linking(claim) as pipeline:
        candidates = encode(pipeline.generate(expanded, suggestions))
    shift.pass_on(claim, candidates, documents)
