"""The four stages under one job's settings. Each is a pure function over a batch of documents."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import get_args

import numpy as np

from onomast.errors import InputError, quoted
from onomast.kb.base import KnowledgeBase
from onomast.languages.folding import name_keys
from onomast.linking import features
from onomast.linking.answers.assembly import answers_of
from onomast.linking.answers.explaining import explanation
from onomast.linking.candidates.generation import Candidates
from onomast.linking.candidates.variants import known
from onomast.linking.features import Features
from onomast.linking.mentions.expansion import Expanded
from onomast.linking.model import Model, load_model
from onomast.linking.rankers import DEFAULT, UNTRAINED_DEFAULT, ranker_named
from onomast.linking.rankers.base import Ranker
from onomast.linking.stages import Stages
from onomast.records import Answer, Clusterer, Explanation, Ids, Item, Miss, Settings

__all__ = ["Candidates", "Expanded", "Features", "Pipeline"]


def _checked(content: bytes | memoryview, remedy: str) -> Model:
    model = load_model(content, remedy)
    ranker = ranker_named(model.ranker)
    forests = {name: forest.features for name, forest in model.forests.items()}
    if not forests or forests != ranker.forests or set(model.constants) != set(ranker.constants):
        raise InputError(f"The model does not have the features of the ranker {ranker.name}. {remedy}")
    return model


def _choose(kb: KnowledgeBase, name: str | None, content: bytes | None) -> tuple[Ranker, Model | None, str]:
    if content is not None:
        model = _checked(content, "Make it again with `onomast train`.")
        if name not in (None, model.ranker):
            raise InputError(f"The model is for the ranker {model.ranker}, not {name}. Leave out --ranker.")
        return (
            ranker_named(model.ranker),
            model,
            f"{model.ranker}, your own model, trained on {model.trained_on}",
        )
    if name is None and DEFAULT not in kb.models:
        return (
            ranker_named(UNTRAINED_DEFAULT),
            None,
            f"{UNTRAINED_DEFAULT}, as the KB has no trained {DEFAULT}",
        )
    ranker = ranker_named(name or DEFAULT)
    if not ranker.forests:
        return ranker, None, f"{ranker.name}, which needs no training"
    if ranker.name not in kb.models:
        raise InputError(
            f"{kb.path} has no model for {ranker.name}: it was built with --no-train, or from too small "
            f"a dump. Run `onomast kb retrain`, or choose --ranker {UNTRAINED_DEFAULT}."
        )
    model = _checked(kb.models[ranker.name].data, f"Run `onomast kb retrain {kb.path}`.")
    return ranker, model, f"{ranker.name}, trained on {model.trained_on}"


def resolve_ids(kb: KnowledgeBase, ids: Ids | None) -> Ids:
    if ids not in (None, *get_args(Ids)):
        raise InputError(f"{quoted(str(ids))} is no kind of ids. Choose wikipedia or reference.")
    if ids == "reference" and not kb.manifest.has_reference:
        raise InputError(
            f"{kb.path} was built without --reference-kb. Use --ids wikipedia, or build it with one."
        )
    return ids or ("reference" if kb.manifest.has_reference else "wikipedia")


class Pipeline:
    def __init__(self, kb: KnowledgeBase, settings: Settings, model: bytes | None = None) -> None:
        if settings.clusterer not in get_args(Clusterer):
            raise InputError(f"There is no clusterer {quoted(settings.clusterer)}. Choose context or name.")
        self.kb = kb
        self.ranker, self.model, self.description = _choose(kb, settings.ranker, model)
        self.settings = Settings(self.ranker.name, settings.clusterer, resolve_ids(kb, settings.ids))

    @property
    def _stages(self) -> Stages:
        return Stages(self.kb, self.ranker, self.settings.ids == "reference")

    def expand(self, items: Sequence[Item]) -> Expanded:
        return self._stages.expand(items)

    def misses(self, expanded: Expanded) -> list[Miss]:
        """The queries' names that the dictionary lacks, for the web's "Did you mean"."""
        mentions = expanded.mentions
        missing = np.flatnonzero(
            (mentions.query >= 0) & (mentions.keys != 0) & ~known(self.kb, mentions.keys)
        )
        counts = Counter(
            (expanded.queries[mentions.query[i]].doc_id, mentions.names[i]) for i in missing.tolist()
        )
        return [Miss(doc_id, name, count) for (doc_id, name), count in counts.items()]

    def knows(self, name: str) -> bool:
        return bool(self.kb.senses(name_keys([name]), 1).count[0])

    def generate(self, expanded: Expanded, suggestions: Mapping[str, str]) -> Candidates:
        return self._stages.generate(expanded, suggestions)

    def extract(self, candidates: Candidates) -> Features:
        return self._stages.extract(candidates)

    def rank(self, extracted: Features) -> list[Answer]:
        table = features.table_of(self.kb, extracted.candidates)
        return answers_of(table, self.ranker.decide(table, extracted, self.model), self.settings)

    def link(self, items: Sequence[Item], suggestions: Mapping[str, str] | None = None) -> list[Answer]:
        return self.rank(self.extract(self.generate(self.expand(items), suggestions or {})))

    def explain(self, item: Item, query_id: str, suggestions: Mapping[str, str] | None = None) -> Explanation:
        extracted = self.extract(self.generate(self.expand([item]), suggestions or {}))
        table = features.table_of(self.kb, extracted.candidates)
        decision = self.ranker.decide(table, extracted, self.model)
        answer = next((a for a in answers_of(table, decision, self.settings) if a.query_id == query_id), None)
        if answer is None:
            raise InputError(f"Document {quoted(item.document.id)} has no query {quoted(query_id)}.")
        if answer.error:
            return Explanation(answer, self.ranker.name, (), (), f"It was not linked: {answer.error}")
        return explanation(table, extracted, decision, answer, self.ranker.name)
