"""Explanations of answers that corrections have decided."""

from msgspec.structs import replace

from onomast.corrections.corrector import Corrector
from onomast.linking.pipeline import Pipeline, Suggestions
from onomast.records import Answer, Explanation, Item, Query


def explain(corrector: Corrector, item: Item, query_id: str) -> Explanation:
    answers = corrector.link([item])[0].shown if corrector.rows else []
    answer = next((each for each in answers if each.query_id == query_id and each.corrected), None)
    if answer is None:
        return corrector.pipeline.explain(item, query_id)
    return explain_corrected(corrector.pipeline, item, answer)


def explain_corrected(
    pipeline: Pipeline, item: Item, answer: Answer, suggestions: Suggestions | None = None
) -> Explanation:
    """The ranker's view stays, since its candidates are what a second correction would choose from."""
    if item.queries is None:
        # The detector may not have found this name at all.
        query = Query(answer.query_id, answer.name, answer.doc_id, answer.start, answer.end)
        item = replace(item, queries=(query,))
    ranked = pipeline.explain(item, answer.query_id, suggestions)
    verdict = f"A correction says {answer.title or 'NIL'}. Without it: {ranked.verdict}"
    return replace(ranked, answer=answer, verdict=verdict)
