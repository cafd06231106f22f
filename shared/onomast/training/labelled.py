"""Fitting a model to the user's own labels, and measuring it on documents that it did not see."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from onomast import wire
from onomast.corrections.corrector import Corrector
from onomast.errors import InputError
from onomast.formats.corpus import Corpus
from onomast.formats.gold import Labels, labels_of
from onomast.kb.base import KnowledgeBase
from onomast.linker import link_all
from onomast.linking.candidates.generation import NIL
from onomast.linking.choosing import choose_detector, choose_ranker, choose_topics, choose_typer
from onomast.linking.mentions.learned.detector import LearnedDetector
from onomast.linking.model import Model
from onomast.linking.pipeline import Pipeline
from onomast.linking.rankers import DEFAULT, RANKERS, ranker_named
from onomast.linking.rankers.base import Ranker
from onomast.linking.rankers.fitting import Batch
from onomast.progress import usable_cores
from onomast.records import Item, Rejection, Settings
from onomast.scoring.runs import score_run
from onomast.training import retrain
from onomast.training.adjustments import fit_spans, fit_types
from onomast.training.dump import Dump
from onomast.training.examples import Example, Source, batches_of
from onomast.training.gold import CorpusReader, Labelled, read_labelled
from onomast.training.gold import LabelledSet as LabelledSet
from onomast.versions import MODEL_FORMAT

LEAST_DOCUMENTS, LEAST_QUERIES = 5, 30
"""To train without the dump."""
HELD_OUT = 5
"""One document in so many is kept from the model that is measured."""
_ANCHOR_ARTICLES = 300
_DUMP_WEIGHT, _LEAST_WEIGHT = 2, 1 / 8
"""The dump's examples together weigh twice as much as the user's, but each at least an eighth of one."""

Figures = dict[str, float]
"""Those of `score` that the gold allows: accuracy on its queries, and span, link and type F1."""


@dataclass(frozen=True)
class SetReport:
    queries: int
    """Those that were learnt from."""
    unlabelled: int
    unknown: int
    """Their gold names an entity that the KB lacks, so they are learnt as NIL."""
    rejections: Sequence[Rejection]
    held_out: int
    """The queries that `before` and `after` were measured on."""
    before: Figures
    after: Figures


@dataclass(frozen=True)
class Trained:
    model: bytes
    trained_on: str
    sets: list[SetReport]


class _Trainer:
    """Boosted trees go on from the KB's own. Other forests are fitted anew."""

    def __init__(
        self, kb: KnowledgeBase, ranker: Ranker, dump: bool, groups: Mapping[str, int], workers: int
    ) -> None:
        self._kb, self._ranker, self._groups, self._workers = kb, ranker, groups, workers
        self._detector, self._typer = choose_detector(kb, ranker), choose_typer(kb)
        self.kbs_own = choose_ranker(kb, ranker.name, None)[1] if ranker.name in kb.models else None
        self._earlier = self.kbs_own if dump and self.kbs_own and self.kbs_own.boosted else None
        self._dump, self._dump_batches = dump, list[Batch]()

    def read_dump(self, users_queries: int) -> None:
        """Beside earlier trees, a few examples will do: they only hold other kinds of text in place."""
        if not (self._dump and users_queries):
            return
        path, earlier = self._kb.path, self._earlier
        dump = Dump(path, most=_ANCHOR_ARTICLES, typer=self._typer) if earlier else Dump(path)
        sources = retrain.sources_for(self._ranker, dump.sources(self._detector))
        queries = max(sum(source.queries for source in sources), 1)
        weight = min(max(_DUMP_WEIGHT * users_queries / queries, _LEAST_WEIGHT), 1)
        for source in sources:
            examples = [replace(each, group=each.group + len(self._groups)) for each in source.examples]
            topics = choose_topics(self._kb) if earlier else None
            source = replace(source, examples=examples, topics=topics, weight=weight, is_labelled=not earlier)
            self._dump_batches += batches_of(source, self._ranker, earlier)

    def _batches(self, items: Sequence[Item], gold: Labels | None) -> Iterator[Batch]:
        examples = list[Example]()
        for item in (item for item in items if item.queries):
            entities = (gold.by_id[query.id].entity if gold else None for query in item.queries or ())
            meant = [NIL if entity is None else entity for entity in entities]
            examples.append(Example(item, meant, self._groups.get(item.document.text, len(examples))))
        source = Source(
            self._kb,
            examples,
            self._detector,
            self._typer,
            choose_topics(self._kb),
            has_reference=gold is not None and gold.ids == "reference",
            is_users=True,
            is_labelled=gold is not None,
        )
        return batches_of(source, self._ranker, self._earlier)

    def _ranking(self, sets: Sequence[Labelled]) -> Model:
        linked = [each for each in sets if each.gold.has_links and each.labels]
        if not linked and self.kbs_own:
            return self.kbs_own
        batches = [batch for each in linked for batch in self._batches(each.items, each.gold)]
        if self._earlier:
            batches += self._batches([item for each in linked for item in each.uncorrected], None)
        fit = self._ranker.fitted([*batches, *self._dump_batches], self._workers, earlier=self._earlier)
        return fit.model(self._ranker.name, "")

    def model(self, sets: Sequence[Labelled], trained_on: str) -> bytes:
        kb, detector, typer = self._kb, self._detector, self._typer
        model = msgspec.structs.replace(
            self._ranking(sets),
            format=MODEL_FORMAT,
            trained_on=trained_on,
            spans=fit_spans(kb, detector, sets) if isinstance(detector, LearnedDetector) else None,
            types=fit_types(kb, typer, sets) if typer else None,
        )
        return wire.encode(model)

    def check(self, sets: Sequence[Labelled], described: str) -> None:
        """Raise if nothing could be learnt."""
        if any(each.gold.has_links for each in sets):
            is_few = len(self._groups) < LEAST_DOCUMENTS or _queries(sets) < LEAST_QUERIES
            if is_few and not self._dump:
                raise InputError(
                    f"{described} are too few to train on without the dump's examples. "
                    f"It takes {LEAST_QUERIES} queries in {LEAST_DOCUMENTS} documents."
                )
        elif not self.kbs_own or not (self._typer or isinstance(self._detector, LearnedDetector)):
            raise InputError(
                f"The gold has spans and types but no links, and {self._kb.path} has no trained detector or "
                "types to adjust. It takes a KB that was trained on a larger dump."
            )


def _queries(sets: Sequence[Labelled]) -> int:
    return sum(len(each.labels) for each in sets)


def _figures(kb: KnowledgeBase, ranker: str | None, model: bytes | None, labelled: Labelled) -> Figures:
    """As `onomast link` and then `onomast score --kb` would give them."""
    corrector = Corrector.of(Pipeline(kb, Settings(ranker, "name", labelled.gold.ids), model), ())

    def scored(items: Sequence[Item]) -> dict[str, Any]:
        return score_run(labelled.gold, labels_of(link_all(corrector, items)), kb=kb)

    scores = scored(labelled.items)
    figures = {"accuracy": scores["accuracy"]} if labelled.gold.has_links else {}
    if labelled.has_every_name:
        scores = scored([msgspec.structs.replace(item, queries=None) for item in labelled.items])
    measures = ("span", "link", "type") if labelled.has_every_name else ("type",)
    return figures | {f"{key}_f1": scores[key]["f1"] for key in measures if key in scores}


def _report(
    kb: KnowledgeBase, ranker: str | None, model: bytes, whole: Labelled, unseen: Labelled
) -> SetReport:
    before = _figures(kb, ranker, None, unseen) if unseen.labels else {}
    after = _figures(kb, None, model, unseen) if unseen.labels else {}
    # A run without any answer has no figure for types.
    zeros = dict.fromkeys(before | after, 0.0)
    unknown = sum(label.entity is None for label in whole.labels) * whole.gold.has_links
    counts = len(whole.labels), whole.unlabelled, unknown
    return SetReport(*counts, whole.rejections, len(unseen.labels), zeros | before, zeros | after)


def train(
    kb: Path,
    sets: Sequence[LabelledSet],
    *,
    ranker: str = DEFAULT,
    dump: bool = True,
    encoding: str = "utf-8",
    workers: int | None = None,
    read_corpus: CorpusReader | None = None,
    on_start: Callable[[], object] = lambda: None,
) -> Trained:
    """`on_start` is called once the input has been accepted, before the long part."""
    chosen = ranker_named(ranker)
    if not chosen.forests:
        trainable = ", ".join(name for name, each in RANKERS.items() if each.forests)
        raise InputError(f"The ranker {ranker} needs no training. Choose one of {trainable}.")
    base, read_corpus = KnowledgeBase(kb), read_corpus or partial(Corpus.read, encoding=encoding)
    read = [read_labelled(base, files, encoding, read_corpus) for files in sets]
    # Sets may give one id to different documents, and different ids to one.
    texts = dict.fromkeys(item.document.text for each in read for item in each.items)
    groups = {text: number for number, text in enumerate(texts)}
    trainer = _Trainer(base, chosen, dump, groups, workers or usable_cores())
    trained_on = f"{_queries(read):,} labelled queries in {len(groups):,} documents"
    trainer.check(read, trained_on)
    on_start()
    trainer.read_dump(_queries([each for each in read if each.gold.has_links]))
    trained_on += " and the dump's articles" * dump

    def is_held_out(item: Item) -> bool:
        return groups.get(item.document.text, 0) % HELD_OUT == HELD_OUT - 1

    seen = [each.only(lambda item: not is_held_out(item)) for each in read]
    unseen = [each.only(is_held_out) for each in read]
    first_fit, baseline = (
        trainer.model(seen, "") if _queries(unseen) else b"",
        ranker if trainer.kbs_own else None,
    )
    reports = [_report(base, baseline, first_fit, *each) for each in zip(read, unseen, strict=True)]
    return Trained(trainer.model(read, trained_on), trained_on, reports)
