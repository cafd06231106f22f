"""Why a query got its answer. Explanations are recomputed from the stored document."""

from pathlib import Path

from msgspec.structs import replace

from onomast.corrections.explaining import explain_corrected
from onomast.linking.pipeline import Pipeline
from onomast.records import Answer, ExplainedCandidate, Explanation
from onomast_workers.jobs.reopening import open_kb
from onomast_workers.store import lookups
from onomast_workers.store.answers.rows import find_answer
from onomast_workers.store.database import Store
from onomast_workers.store.documents import load_item
from onomast_workers.store.records import Job, load_model


def explain(
    store: Store, job: Job, query_id: str, kb_path: Path | None = None, position: int | None = None
) -> Explanation:
    """The answer's position, where the caller has it, saves a search."""
    document, answer = find_answer(store, job, query_id, position)
    if answer.error is not None or document is None:
        return Explanation(answer, job.settings.ranker or "", (), (), f"It was not linked. {answer.error}")
    if not job.is_current:
        return _as_stored(job, answer)
    item = load_item(store, job, document)
    with store.read() as connection:
        suggestions = lookups.suggestions_of(connection, job.key, item.document.id)
    pipeline = Pipeline(open_kb(job, kb_path), job.settings, load_model(store, job))
    if answer.corrected:
        return explain_corrected(pipeline, item, answer, suggestions)
    return replace(pipeline.explain(item, query_id, suggestions), answer=answer)


def _as_stored(job: Job, answer: Answer) -> Explanation:
    """This release's features would be the reasons for another answer."""
    candidates = tuple(ExplainedCandidate(each.title, each.score, (), {}) for each in answer.candidates)
    verdict = (
        f"Onomast {job.code_version} gave this answer, and stored these candidates with their scores. "
        "This release links differently, and cannot work out their features. "
        "Link the corpus again to see them."
    )
    return Explanation(answer, job.settings.ranker or "", (), candidates, verdict)
