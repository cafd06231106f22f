"""Fitting a ranker to the user's own labelled queries."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from onomast import wire
from onomast.corrections.applying import Corrector
from onomast.corrections.entities import checked
from onomast.corrections.names import name_key
from onomast.corrections.rows import holds_corrections, read_corrections
from onomast.errors import InputError, quoted
from onomast.formats.corpus import Corpus
from onomast.formats.gold import is_nil, read_gold
from onomast.kb.base import WIKIDATA_ID, KnowledgeBase
from onomast.kb.own import own_entities
from onomast.linker import in_batches
from onomast.linking.candidates.generation import NIL
from onomast.linking.choosing import choose_detector, choose_topics, choose_typer
from onomast.linking.pipeline import Pipeline
from onomast.linking.rankers import DEFAULT, RANKERS, ranker_named
from onomast.progress import usable_cores
from onomast.records import Item, Query, Rejection, Settings
from onomast.scoring.queries import uses_reference_ids
from onomast.training import retrain
from onomast.training.dump import Dump
from onomast.training.examples import Example, Source, batches_of

LEAST_DOCUMENTS, LEAST_QUERIES = 5, 30
"""To train without the dump."""
_MOST_WEIGHT = 8
"""The user's queries weigh as much as half of the dump's, but one never counts for more than this many."""
_MOST_OF_A_NAME = 100
"""Mentions that are taken from one correction. It is one judgement, however often its name occurs."""

CorpusReader = Callable[[Path | None, Path], Corpus]


@dataclass(frozen=True)
class LabelledSet:
    queries: Path | None
    """None only with corrections, which then label the names that are found."""
    docs: Path
    gold: Path
    """Gold by query id, or a corrections file."""


@dataclass(frozen=True)
class SetReport:
    queries: int
    """Those that were learnt from."""
    accuracy: float
    """Of trees that did not see the query's document."""
    unlabelled: int
    unknown: int
    """Their gold names an entity that the KB lacks, so they count as NIL."""
    rejections: list[Rejection]


@dataclass(frozen=True)
class Trained:
    model: bytes
    trained_on: str
    sets: list[SetReport]

    @property
    def accuracy(self) -> float:
        return sum(each.accuracy * each.queries for each in self.sets) / sum(
            each.queries for each in self.sets
        )


def _entities(kb: KnowledgeBase, gold: Mapping[str, str], path: Path) -> tuple[dict[str, int], bool]:
    """The entity of each link that the KB has, and whether the links are ids of the reference KB."""
    links = {link for link in gold.values() if not is_nil(link)}
    by_reference = bool(uses_reference_ids(links - {entity.id for entity in own_entities(kb.path)}))
    if by_reference and not kb.manifest.has_reference:
        raise InputError(
            f"{path} answers with ids of a reference KB, and {kb.path} has none. "
            "Build it with --reference-kb."
        )
    if not kb.has_wikidata and 2 * sum(map(bool, map(WIKIDATA_ID.fullmatch, links))) > len(links):
        raise InputError(
            f"{path} answers with Wikidata ids, and {kb.path} has none. Add them with `onomast kb wikidata`."
        )
    entities = kb.entities_of_links(links, "reference" if by_reference else None)
    if not entities:
        example = f", such as {quoted(min(links))}," if links else ""
        raise InputError(f"{path}: no link{example} is an entity of {kb.path}. Check the gold and --kb.")
    return entities, by_reference


def _example(item: Item, gold: Sequence[int], groups: dict[str, int]) -> Example:
    # Sets may give one id to different documents, and different ids to one.
    return Example(item, gold, groups.setdefault(item.document.text, len(groups)))


def _source(kb: KnowledgeBase, examples: Sequence[Example], has_reference: bool) -> Source:
    detector = choose_detector(kb, RANKERS[DEFAULT])
    return Source(kb, examples, detector, choose_typer(kb), choose_topics(kb), has_reference, is_users=True)


def _read_corrections(
    kb: KnowledgeBase, files: LabelledSet, read: CorpusReader, groups: dict[str, int]
) -> tuple[Source, SetReport]:
    """The labels are the answers that the corrections decide."""
    pipeline = Pipeline(kb, Settings(clusterer="name", ids="wikipedia"))
    corrector = Corrector(pipeline, checked(pipeline, read_corrections(files.gold)))
    examples, taken = [], Counter[tuple[str, str | None]]()
    with read(files.queries, files.docs) as corpus:
        for batch in in_batches(filter(corrector.may_change, corpus.items())):
            decided = defaultdict(list)
            for answer in corrector.link(batch):
                label = (name_key(answer.name), answer.link)
                if answer.corrected and taken[label] < _MOST_OF_A_NAME:
                    taken[label] += 1
                    decided[answer.doc_id].append(answer)
            links = {answer.link for some in decided.values() for answer in some if answer.link}
            entities = kb.entities_of_links(links, "wikipedia")
            for item in batch:
                if answers := decided[item.document.id]:
                    queries = tuple(Query(a.query_id, a.name, a.doc_id, a.start, a.end) for a in answers)
                    gold = [entities[answer.link] if answer.link else NIL for answer in answers]
                    examples.append(_example(Item(item.document, queries), gold, groups))
        rejections = list(corpus.rejections())
    if not examples:
        raise InputError(
            f"{files.gold} corrects no name in {files.queries or files.docs}. "
            "Check that they belong together."
        )
    source = _source(kb, examples, False)
    return source, SetReport(source.queries, 0.0, 0, 0, rejections)


def _read(
    kb: KnowledgeBase, files: LabelledSet, encoding: str, read: CorpusReader, groups: dict[str, int]
) -> tuple[Source, SetReport]:
    if files.queries is None or holds_corrections(files.gold):
        return _read_corrections(kb, files, read, groups)
    gold = read_gold(files.gold, encoding=encoding)
    entities, by_reference = _entities(kb, gold, files.gold)
    examples, unlabelled, unknown = [], 0, 0
    with read(files.queries, files.docs) as corpus:
        for item in corpus.items():
            queries = tuple(query for query in item.queries or () if query.id in gold)
            links = [gold[query.id] for query in queries]
            unlabelled += len(item.queries or ()) - len(queries)
            unknown += sum(not is_nil(link) and link not in entities for link in links)
            if queries:
                its_gold = [entities.get(link, NIL) for link in links]
                examples.append(_example(Item(item.document, queries), its_gold, groups))
        rejections = list(corpus.rejections())
    if not examples:
        raise InputError(
            f"{files.gold} answers no query of {files.queries}. Check that they belong together."
        )
    source = _source(kb, examples, by_reference)
    return source, SetReport(source.queries, 0.0, unlabelled, unknown, rejections)


def _after(sources: Sequence[Source], groups: int) -> list[Source]:
    return [
        replace(source, examples=[replace(each, group=each.group + groups) for each in source.examples])
        for source in sources
    ]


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
    base, groups = KnowledgeBase(kb), dict[str, int]()
    read_corpus = read_corpus or partial(Corpus.read, encoding=encoding)
    read = [_read(base, files, encoding, read_corpus, groups) for files in sets]
    own = [source for source, _ in read]
    queries = sum(source.queries for source in own)
    trained_on = f"{queries:,} labelled queries in {len(groups):,} documents"
    workers, from_dump = workers or usable_cores(), []
    if dump:
        from_dump = _after(retrain.sources_for(chosen, Dump(kb).sources(own[0].detector)), len(groups))
    if mentions := sum(source.queries for source in from_dump):
        weight = min(max(mentions / queries / 2, 1), _MOST_WEIGHT)
        own = [replace(source, weight=weight) for source in own]
        trained_on += f" and {retrain.described(from_dump)}"
    elif len(groups) < LEAST_DOCUMENTS or queries < LEAST_QUERIES:
        raise InputError(
            f"{trained_on} are too few to train on without the dump's examples. "
            f"It takes {LEAST_QUERIES} queries in {LEAST_DOCUMENTS} documents."
        )
    on_start()
    sourced = [(source, batch) for source in (*own, *from_dump) for batch in batches_of(source, chosen)]
    batches = [batch for _, batch in sourced]
    fitted = chosen.fitted(batches, workers)
    reports = []
    for source, (_, report) in zip(own, read, strict=True):
        answers = zip(sourced, fitted.winners, strict=True)
        right = np.concatenate([batch.judge(winner) for (its, batch), winner in answers if its is source])
        reports.append(replace(report, accuracy=float(right.mean())))
    return Trained(wire.encode(fitted.model(chosen.name, trained_on)), trained_on, reports)
