"""The stages of linking. Each is a pure function over a batch of documents."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast, get_args

from msgspec.structs import replace

from onomast.errors import InputError, quoted
from onomast.garbage import keep_freed_memory, without_cycle_collection
from onomast.kb.base import KnowledgeBase
from onomast.linking import features
from onomast.linking.answers.assembly import answers_of
from onomast.linking.answers.explaining import explanation
from onomast.linking.candidates import generation
from onomast.linking.candidates.generation import Candidates
from onomast.linking.candidates.variants import known
from onomast.linking.choosing import (
    choose_detector,
    choose_ranker,
    choose_topics,
    choose_typer,
    require_own_entities,
    resolve_ids,
)
from onomast.linking.features import Features
from onomast.linking.features.table import Table
from onomast.linking.listed.candidates import with_listed_rows
from onomast.linking.listed.deciding import settled
from onomast.linking.listed.finding import with_listed_names
from onomast.linking.mentions import expansion
from onomast.linking.mentions.detection import Detector
from onomast.linking.mentions.expansion import Expanded
from onomast.linking.mentions.types import Typer
from onomast.linking.rankers.base import Decision, Ranker
from onomast.linking.topics import Topics
from onomast.records import Answer, Clusterer, Explanation, Item, Miss, Settings

__all__ = ["STAGES", "Candidates", "Expanded", "Features", "Pipeline", "Stage", "Stages"]

Suggestions = Mapping[str, str]
"""The web's "Did you mean", by name."""


@dataclass(frozen=True)
class Stage:
    name: str
    """Also that of its queue."""
    run: Callable[[Any, Any, Suggestions], Any]
    """Takes the `Pipeline` and the previous stage's output. The first takes a sequence of `Item`."""
    output: Any
    """The type, as `wire.decode` takes it."""
    uses_suggestions: bool = False
    """Its input is an `Expanded`, whose misses are looked up first."""


STAGES = (
    Stage("expansion", lambda pipeline, items, _: pipeline.expand(items), Expanded),
    Stage("candidates", lambda pipeline, names, web: pipeline.generate(names, web), Candidates, True),
    Stage("features", lambda pipeline, candidates, _: pipeline.extract(candidates), Features),
    Stage("ranking", lambda pipeline, extracted, _: pipeline.rank(extracted), list[Answer]),
)


@dataclass
class Stages:
    """The stages that need no ranking model. Training and linking both run these."""

    kb: KnowledgeBase
    ranker: Ranker
    detector: Detector
    typer: Typer | None
    topics: Topics | None
    has_reference: bool
    """Whether answers must be in the reference KB."""
    features: tuple[str, ...]

    @without_cycle_collection()
    def expand(self, items: Sequence[Item]) -> Expanded:
        detector = with_listed_names(self.detector)
        return expansion.expand(self.kb, items, detector, self.typer, self.ranker.expansion)

    @without_cycle_collection()
    def generate(self, expanded: Expanded, suggestions: Suggestions) -> Candidates:
        variants = self.ranker.lookup(self.kb, expanded.mentions, suggestions)
        variants = with_listed_rows(self.kb, expanded, variants)
        restricted = self.ranker.reference_only and self.has_reference
        return generation.generate(
            self.kb, expanded, variants, self.ranker.limits, self.typer, reference_only=restricted
        )

    @without_cycle_collection()
    def extract(self, candidates: Candidates) -> Features:
        return features.extract(self.kb, candidates, self.topics, self.features)


class Pipeline(Stages):
    """Every stage, under one job's settings."""

    def __init__(
        self,
        kb: KnowledgeBase,
        settings: Settings,
        model: bytes | None = None,
        detector: Detector | None = None,
    ) -> None:
        if settings.clusterer not in get_args(Clusterer):
            raise InputError(f"There is no clusterer {quoted(settings.clusterer)}. Choose context or name.")
        if settings.only_own:
            require_own_entities(kb)
        ranker, self.model, self.description = choose_ranker(kb, settings.ranker, model)
        self.settings = replace(settings, ranker=ranker.name, ids=resolve_ids(kb, settings.ids))
        detector, has_reference = detector or choose_detector(kb, ranker), self.settings.ids == "reference"
        keep_freed_memory()
        typer, topics = choose_typer(kb), choose_topics(kb)
        if self.model:
            detector, typer = self.model.adjusted(detector, typer)
        super().__init__(kb, ranker, detector, typer, topics, has_reference, ranker.extracted(self.model))

    def misses(self, expanded: Expanded) -> list[Miss]:
        """The queries' names that the dictionary lacks, for the web's "Did you mean"."""
        if not self.kb.manifest.dumps:  # A list alone has no wiki to ask.
            return []
        mentions = expanded.mentions
        missing = ((mentions.keys != 0) & ~known(self.kb, mentions.keys)).tolist()
        pairs = zip(expanded.queries, expanded.mention_of.tolist(), strict=True)
        counts = Counter(
            (query.doc_id, mentions.names[mention]) for query, mention in pairs if missing[mention]
        )
        return [Miss(doc_id, name, count) for (doc_id, name), count in counts.items()]

    def knows(self, name: str) -> bool:
        return bool(self.kb.senses(self.kb.name_keys([name]), 1).count[0])

    @without_cycle_collection()
    def rank(self, extracted: Features) -> list[Answer]:
        """Every answer. `min_confidence` and `only_own` are for whoever shows them to apply."""
        return answers_of(*self._decided(extracted), self.settings)

    def _decided(self, extracted: Features) -> tuple[Table, Decision]:
        table = features.table_of(self.kb, extracted.candidates, self.topics)
        return table, settled(table, extracted, self.ranker.decide(table, extracted, self.model))

    def link(self, items: Sequence[Item], suggestions: Suggestions | None = None) -> list[Answer]:
        return self.rank(self._extracted(items, suggestions))

    def _extracted(self, items: Sequence[Item], suggestions: Suggestions | None) -> Features:
        batch: Any = items
        for stage in STAGES[:-1]:
            batch = stage.run(self, batch, suggestions or {})
        return cast(Features, batch)

    def explain(self, item: Item, query_id: str, suggestions: Suggestions | None = None) -> Explanation:
        extracted = self._extracted([item], suggestions)
        table, decision = self._decided(extracted)
        answer = next((a for a in answers_of(table, decision, self.settings) if a.query_id == query_id), None)
        if answer is None:
            raise InputError(f"Document {quoted(item.document.id)} has no query {quoted(query_id)}.")
        if answer.error:
            return Explanation(answer, self.ranker.name, (), (), f"It was not linked: {answer.error}")
        return explanation(table, extracted, decision, answer, self.ranker.name)
