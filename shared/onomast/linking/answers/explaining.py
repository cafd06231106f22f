"""One query's expansion, candidates and main features, and why it got its answer."""

from collections.abc import Mapping

from onomast.linking.candidates.variants import Origin
from onomast.linking.features import Features
from onomast.linking.features.table import Table
from onomast.linking.rankers.base import Decision
from onomast.records import Answer, ExplainedCandidate, Explanation

_ORIGINS = {
    Origin.WRITTEN: "as written", Origin.NO_ROLE: "without its job title", Origin.TIDIED: "tidied",
    Origin.QUALIFIED: "with the name after it", Origin.EXPANSION: "expansion",
    Origin.NUMBER: "singular or plural", Origin.WEB: "web suggestion", Origin.SPELLER: "speller",
    Origin.PART: "part of the name", Origin.LISTED_SHORT: "short for a listed name",
    Origin.LISTED_VARIANT: "a form of a listed name", Origin.LISTED_BARE: "listed with a legal form",
    Origin.LISTED: "on your list", Origin.LISTED_CODE: "an alias on your list",
}  # fmt: skip
_MAIN_FEATURES = {
    "prior": ("share of the name's links", "the name leads to it more often"),
    "commonness": ("share of the name's links", "the name leads to it more often"),
    "links": ("links from this name", ""),
    "expansion_prior": ("share of the longer name's links", "a longer name in the document leads to it"),
    "qualified": ("in the region named after it", "it lies in the region that is named after it"),
    "type_fit": ("chance of its type here", "its type fits the name and its context better"),
    "hint_evidence": ("title hint in the document (2 is near)", "its title hint stands in the document"),
    "linked_elsewhere": ("other names linked to it", "another name in the document is linked to it"),
    "window_cosine": ("fit of the nearby words", "the nearby words fit it better"),
    "passage_topic": ("fit of the topic", "the document is nearer to its topic"),
    "text_cosine": ("fit of its description", "the document is more like its description"),
    "p_entity": ("log chance of the entity", "it is linked to more often"),
    "p_name": ("log chance of this name for it", "it goes by this name more often"),
    "p_context": ("log chance of the nearby words", "the nearby words are likelier around it"),
    "relatedness": ("relatedness to other entities", "it is more related to the document's other entities"),
    "mean_relatedness": (
        "relatedness to other entities",
        "it is more related to the document's other entities",
    ),
    "neighbours": ("links with other entities", "it has more links with the document's other entities"),
    "page_rank": ("rank in the random walk", "the random walk reaches it more often"),
}
"""Each feature in words, and what it means when the winner has more of it than the runner-up."""
_GROUNDS = dict(_MAIN_FEATURES.values())
_NEGATIVE_IS_NONE = ("type_fit", "hint_evidence")
_SHOWN = 10


def _why(winner: ExplainedCandidate, others: list[ExplainedCandidate]) -> str:
    rivals = [other for other in others if other.title]
    if winner.title is None:
        if not rivals:
            return "NIL: the dictionary has no candidate for this name."
        best = rivals[0]
        return f"NIL scored {winner.score:.2f} against {best.score:.2f} for the best candidate, {best.title}."
    nil = next(other.score for other in others if other.title is None)
    of_nil = f" and {nil:.2f} for NIL" if nil else ""
    if not rivals:
        against = of_nil.replace("and", "against")
        return f"{winner.title} is the only candidate, and scored {winner.score:.2f}{against}."
    ahead = [
        _GROUNDS[name]
        for name, value in winner.features.items()
        if value > rivals[0].features.get(name, value)
    ]
    grounds = "; ".join(list(filter(None, ahead))[:3])
    rival = rivals[0]
    scored = f"{winner.title} scored {winner.score:.2f} against {rival.score:.2f} for {rival.title}{of_nil}"
    return f"{scored}: {grounds}." if grounds else f"{scored}."


def _in_words(features: Mapping[str, float]) -> dict[str, float]:
    values: dict[str, float] = {}
    for name, (words, _) in _MAIN_FEATURES.items():
        if name in features and (features[name] >= 0 or name not in _NEGATIVE_IS_NONE):
            values.setdefault(words, round(features[name], 4))
    return values


def explanation(t: Table, features: Features, decision: Decision, answer: Answer, ranker: str) -> Explanation:
    query = next(index for index, query in enumerate(t.text.queries) if query.id == answer.query_id)
    mention = int(t.text.mention_of[query])
    winner = int(decision.winner[mention])
    source = int(t.mention[winner])
    rows = sorted(
        range(t.rows.ptr[source], t.rows.ptr[source + 1]), key=lambda r: (r != winner, -decision.scores[r])
    )
    candidates = [
        ExplainedCandidate(
            None if t.is_nil[row] else t.titles[t.slot[row]],
            round(float(decision.scores[row]), 4),
            tuple(words for origin, words in _ORIGINS.items() if t.rows.origins[row] >> origin & 1),
            {} if t.is_nil[row] else _in_words(features.of_row(row) | decision.evidence(row)),
        )
        for place, row in enumerate(rows)
        if place < _SHOWN or t.is_nil[row]
    ]
    reason = decision.reasons.get(mention) or decision.reasons.get(source)
    verdict = [reason or _why(candidates[0], candidates[1:])]
    if t.mentions.keys[source] != t.mentions.keys[mention]:
        verdict.insert(
            0, f'It takes the answer of "{t.mentions.names[source]}", which it stands for in the document.'
        )
    if candidates[0].title and answer.link is None:
        verdict.append("That entity has no id of the kind that was asked for, so the answer is NIL.")
    if t.text.chances[query] < 1:
        verdict.append(
            f"The confidence includes the chance that this is a name at all, {t.text.chances[query]:.2f}."
        )
    expansions = tuple(filter(None, [t.mentions.expansions[mention]]))
    return Explanation(answer, ranker, expansions, tuple(candidates), " ".join(verdict))
