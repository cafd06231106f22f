"""The `ranking` queue: choose each query's entity or NIL, and store the answers."""

from onomast.linking.pipeline import Features
from onomast.wire import decode
from onomast_workers.store.answers import as_row
from onomast_workers.store.claims import Claim, commit_answers
from onomast_workers.tasks.shift import Shift


def run(shift: Shift, claim: Claim, payload: bytes, documents: dict[str, int]) -> None:
    with shift.linking(claim) as pipeline:
        answers = pipeline.rank(decode(payload, Features))
    rows = [as_row(claim.job, documents[answer.doc_id], answer) for answer in answers]
    shift.patiently(commit_answers, shift.store, claim, rows, list(documents.values()))
