"""Fitting a ranker to the user's own labelled queries."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from onomast import wire
from onomast.errors import InputError, quoted
from onomast.formats.corpus import Corpus
from onomast.formats.gold import is_nil, read_gold
from onomast.kb.base import KnowledgeBase
from onomast.kb.own import own_entities
from onomast.linking.candidates.generation import NIL
from onomast.linking.rankers import DEFAULT, RANKERS, ranker_named
from onomast.progress import usable_cores
from onomast.records import Item, Rejection
from onomast.scoring.queries import uses_reference_ids
from onomast.training import retrain
from onomast.training.dump import dump_sources
from onomast.training.examples import Example, Source, batches_of

LEAST_DOCUMENTS, LEAST_QUERIES = 5, 30
"""To train without the dump."""
_MOST_WEIGHT = 8
"""The user's queries weigh as much as half of the dump's, but one never counts for more than this many."""


@dataclass(frozen=True)
class LabelledSet:
    queries: Path
    docs: Path
    gold: Path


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
    titles = [] if by_reference else sorted(links)
    found = zip(titles, kb.find_titles(titles).tolist(), strict=True)
    entities = {title: entity for title, entity in found if entity != NIL}
    if links - entities.keys():
        entities |= kb.entities_of_ids(links - entities.keys())
    if not entities:
        example = f", such as {quoted(min(links))}," if links else ""
        raise InputError(f"{path}: no link{example} is an entity of {kb.path}. Check the gold and --kb.")
    return entities, by_reference


def _read(
    kb: KnowledgeBase, files: LabelledSet, encoding: str, groups: dict[str, int]
) -> tuple[Source, SetReport]:
    gold = read_gold(files.gold, encoding=encoding)
    entities, by_reference = _entities(kb, gold, files.gold)
    examples, unlabelled, unknown = [], 0, 0
    with Corpus.read(files.queries, files.docs, encoding=encoding) as corpus:
        for item in corpus.items():
            queries = tuple(query for query in item.queries or () if query.id in gold)
            links = [gold[query.id] for query in queries]
            unlabelled += len(item.queries or ()) - len(queries)
            unknown += sum(not is_nil(link) and link not in entities for link in links)
            if queries:
                # Sets may give one id to different documents, and different ids to one.
                group = groups.setdefault(item.document.text, len(groups))
                examples.append(
                    Example(Item(item.document, queries), [entities.get(x, NIL) for x in links], group)
                )
        rejections = list(corpus.rejections())
    if not examples:
        raise InputError(
            f"{files.gold} answers no query of {files.queries}. Check that they belong together."
        )
    source = Source(kb, examples, by_reference)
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
) -> Trained:
    chosen = ranker_named(ranker)
    if not chosen.forests:
        trainable = ", ".join(name for name, each in RANKERS.items() if each.forests)
        raise InputError(f"The ranker {ranker} needs no training. Choose one of {trainable}.")
    base, groups = KnowledgeBase(kb), dict[str, int]()
    read = [_read(base, files, encoding, groups) for files in sets]
    own = [source for source, _ in read]
    queries = sum(source.queries for source in own)
    trained_on = f"{queries:,} labelled queries in {len(groups):,} documents"
    from_dump = _after(retrain.sources_for(chosen, dump_sources(kb)), len(groups)) if dump else []
    if mentions := sum(source.queries for source in from_dump):
        weight = min(max(mentions / queries / 2, 1), _MOST_WEIGHT)
        own = [replace(source, weight=weight) for source in own]
        trained_on += f" and {retrain.described(from_dump)}"
    elif len(groups) < LEAST_DOCUMENTS or queries < LEAST_QUERIES:
        raise InputError(
            f"{trained_on} are too few to train on without the dump's examples. "
            f"It takes {LEAST_QUERIES} queries in {LEAST_DOCUMENTS} documents."
        )
    sourced = [(source, batch) for source in (*own, *from_dump) for batch in batches_of(source, chosen)]
    batches = [batch for _, batch in sourced]
    fitted = chosen.fitted(batches, workers or usable_cores())
    reports = []
    for source, (_, report) in zip(own, read, strict=True):
        answers = zip(sourced, fitted.winners, strict=True)
        right = np.concatenate([batch.judge(winner) for (its, batch), winner in answers if its is source])
        reports.append(replace(report, accuracy=float(right.mean())))
    return Trained(wire.encode(fitted.model(chosen.name, trained_on)), trained_on, reports)
