"""One query's expansion, candidates and main features, and why it got its answer."""

import numpy as np

from onomast.linking.candidates.variants import Origin
from onomast.linking.features import Features
from onomast.linking.features.table import Table
from onomast.linking.rankers.base import Decision
from onomast.records import Answer, ExplainedCandidate, Explanation

_ORIGINS = {
    Origin.WRITTEN: "as written", Origin.NO_ROLE: "without its job title", Origin.TIDIED: "tidied",
    Origin.QUALIFIED: "with the name after it", Origin.EXPANSION: "expansion",
    Origin.NUMBER: "singular or plural", Origin.WEB: "web suggestion", Origin.SPELLER: "speller",
    Origin.PART: "part of the name",
}  # fmt: skip
_MAIN_FEATURES = {
    "prior": "the name leads to it more often",
    "commonness": "the name is linked to it more often",
    "links": "",
    "expansion_prior": "a longer name in the document leads to it",
    "hint_evidence": "its title hint stands in the document",
    "hint_distance": "",
    "linked_elsewhere": "another name in the document is linked to it",
    "window_cosine": "the nearby words fit it better",
    "text_cosine": "the document is more like its description",
    "p_entity": "it is linked to more often",
    "p_name": "it goes by this name more often",
    "p_context": "the nearby words are likelier around it",
    "relatedness": "it is more related to the document's other entities",
    "mean_relatedness": "it is more related to the document's other entities",
    "neighbours": "it has more links with the document's other entities",
    "page_rank": "the random walk reaches it more often",
}
"""What it means when the winner has more of each than the runner-up."""
_SHOWN = 10


def _why(winner: ExplainedCandidate, others: list[ExplainedCandidate]) -> str:
    rivals = [other for other in others if other.title]
    if winner.title is None:
        if not rivals:
            return "NIL: the dictionary has no candidate for this name."
        return f"NIL: the best candidate, {rivals[0].title}, scored only {rivals[0].score:.2f}."
    if not rivals:
        return f"{winner.title} is the only candidate, and scored {winner.score:.2f}."
    ahead = [
        _MAIN_FEATURES[name] for name, value in winner.features.items() if value > rivals[0].features[name]
    ]
    grounds = "; ".join(list(dict.fromkeys(filter(None, ahead)))[:3])
    scored = f"{winner.title} scored {winner.score:.2f} against {rivals[0].score:.2f} for {rivals[0].title}"
    return f"{scored}: {grounds}." if grounds else f"{scored}."


def explanation(t: Table, features: Features, decision: Decision, answer: Answer, ranker: str) -> Explanation:
    query = next(index for index, query in enumerate(t.text.queries) if query.id == answer.query_id)
    mention = int(np.flatnonzero(t.mentions.query == query)[0])
    winner = int(decision.winner[mention])
    source = int(t.mention[winner])
    columns = {name: features[name] for name in features.names} | decision.evidence
    shown = [
        name
        for name in _MAIN_FEATURES
        if name in columns and (name != "commonness" or "prior" not in columns)
    ]
    rows = sorted(
        range(t.rows.ptr[source], t.rows.ptr[source + 1]), key=lambda r: (r != winner, -decision.scores[r])
    )
    candidates = [
        ExplainedCandidate(
            None if t.is_nil[row] else t.titles[t.slot[row]],
            round(float(decision.scores[row]), 4),
            tuple(words for origin, words in _ORIGINS.items() if t.rows.origins[row] >> origin & 1),
            {name: round(float(columns[name][row]), 4) for name in shown},
        )
        for place, row in enumerate(rows)
        if place < _SHOWN or t.is_nil[row]
    ]
    verdict = [decision.reasons.get(mention) or _why(candidates[0], candidates[1:])]
    if t.mentions.keys[source] != t.mentions.keys[mention]:
        verdict.insert(
            0, f'It takes the answer of "{t.mentions.names[source]}", which it stands for in the document.'
        )
    if candidates[0].title and answer.link is None:
        verdict.append("The reference KB lacks that entity, so the answer is NIL.")
    expansions = tuple(filter(None, [t.mentions.expansions[mention]]))
    return Explanation(answer, ranker, expansions, tuple(candidates), " ".join(verdict))
