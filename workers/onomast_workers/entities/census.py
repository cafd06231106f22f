"""Counts over the mentions of a job or a collection.

A *subject* is an entity or a NIL cluster. They are numbered: the linked entities first, then the clusters.
A *row* is the index of a mention.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from onomast.arrays import Counts, Indexes, Mask, distinct, offsets, pack, ranges, run_starts, unpack
from onomast.clustering import nil_id
from onomast.corrections.names import is_acronym, name_key, spelling
from onomast.corrections.rows import DOUBTFUL
from onomast.errors import InputError, quoted
from onomast.records import EntityType
from onomast_workers.entities.groups import Groups
from onomast_workers.store.answers.pages import folded
from onomast_workers.store.entities.mentions import TYPES, Label, Mentions, numbered

_NIL_ID = re.compile(r"NIL0*(\d{1,9})", re.IGNORECASE | re.ASCII)
_MOST = 2**31 - 1
_TITLES_SUGGESTED_FROM = 20_000


class UnknownEntity(InputError):
    pass


class EntityRow(Struct, frozen=True, gc=False):
    """A row of the entity table."""

    link: str
    title: str | None
    wikidata_id: str | None
    type: EntityType
    mentions: int
    documents: int
    names: dict[str, int]
    """Mentions by name, the most frequent first."""
    description: str | None
    own_id: str | None


class Cells(NamedTuple):
    """Subjects within groups. Every array but `rows` has an entry for each."""

    group: Indexes
    subject: Indexes
    mentions: Counts
    documents: Counts
    start: Indexes
    """Where its mentions begin in `rows`."""
    rows: Indexes

    def take(self, chosen: Indexes | Mask | slice) -> "Cells":
        return Cells._make((*(column[chosen] for column in self[:-1]), self.rows))


class Doubt(NamedTuple):
    name: str
    rows: Indexes
    """The doubtful mentions."""


class Census:
    def __init__(self, found: Mentions) -> None:
        self.found = found
        nils = np.flatnonzero(found.entity < 0)
        numbers, cluster = np.unique(-found.entity[nils], return_inverse=True)
        self._nil_numbers = numbers
        self.subject = found.entity.astype(np.int32)
        self.subject[nils] = len(found.labels) + cluster
        self.sizes = np.bincount(self.subject, minlength=len(found.labels) + len(numbers))
        """Each subject's mentions. Corrections can leave one with none."""

    @cached_property
    def types(self) -> Indexes:
        """Each subject's most frequent type, where any mention has one."""
        cells = self.subject * len(TYPES) + self.found.type
        votes = np.bincount(cells, minlength=len(self.sizes) * len(TYPES)).reshape(-1, len(TYPES))
        votes[:, TYPES.index("UKN")] = 0
        best = votes.argmax(axis=1)
        return np.where(votes[np.arange(len(votes)), best] > 0, best, TYPES.index("UKN"))

    def label(self, subject: int) -> Label:
        labels = self.found.labels
        if subject < len(labels):
            return labels[subject]
        return Label(nil_id(int(self._nil_numbers[subject - len(labels)])))

    def find(self, text: str) -> int:
        """The subject with this link, title, Wikidata id or NIL id, or else the usual one of this name."""
        labels, wanted = self.found.labels, folded(text)
        subjects = self._linked([each.link == text for each in labels]) or self._cluster(text)
        if not subjects:
            # "Apple" and "APPLE" can be two titles, so letter case is given up last.
            title = " ".join(text.replace("_", " ").split())
            subjects = self._linked([each.title == title for each in labels])
        if not subjects and wanted:
            one_id = f"\n{wanted}\n"
            subjects = self._linked([one_id in each for each in self._folded_ids])
        if subjects:
            return max(subjects, key=self.sizes.__getitem__)
        named = np.array([name == wanted for name in self._folded_names], bool)
        if len(bearers := self.subject[named[self.found.name]]):
            return int(np.bincount(bearers).argmax())
        raise UnknownEntity(f"No entity here is called {quoted(text)}.{self._nearest(text)}")

    def matching(self, search: str) -> Mask:
        """The subjects that have the text in a title, an id or a name."""
        wanted, found = folded(search), self.found
        matches = np.zeros(len(self.sizes), bool)
        matches[: len(found.labels)] = [wanted in ids for ids in self._folded_ids]
        named = np.array([wanted in name for name in self._folded_names], bool)
        matches[self.subject[named[found.name]]] = True
        matches[self._cluster(search.strip())] = True
        return matches

    def rows(self, subjects: Mask | None = None, beside: int | None = None) -> Indexes:
        """The mentions of these subjects. With `beside`, those of others in that subject's documents."""
        chosen = np.ones(len(self.subject), bool) if subjects is None else subjects[self.subject]
        if beside is not None:
            its, shared = self.subject == beside, np.zeros(len(self.found.documents), bool)
            shared[self.found.document[its]] = True
            chosen &= shared[self.found.document] & ~its
        return np.flatnonzero(chosen)

    def cells(self, rows: Indexes, groups: Groups | None = None, among: slice = slice(None)) -> Cells:
        """Each subject of these mentions in each group of `among`, in the order of groups."""
        if groups and among != slice(None):
            wanted = np.zeros(len(groups.labels), bool)
            wanted[among] = True
            index, group = groups.of(self.found.document[rows])
            rows = distinct(rows[index[wanted[group]]])
        subject, rows = unpack(np.sort(pack(self.subject[rows], rows)))
        group = np.zeros(len(rows), np.int64)
        if groups:
            index, group = groups.of(self.found.document[rows])
            group, index = unpack(np.sort(pack(group, index)))
            first, last = np.searchsorted(group, among.indices(len(groups.labels))[:2])
            group, index = group[first:last], index[first:last]
            subject, rows = subject[index], rows[index]
        start = run_starts(pack(group, subject))
        new_document = np.zeros(len(rows), np.int32)
        new_document[run_starts(self.found.document[rows])] = 1
        new_document[start] = 1
        documents = np.add.reduceat(new_document, start) if len(start) else start
        return Cells(group[start], subject[start], np.diff(start, append=len(rows)), documents, start, rows)

    def table(self, cells: Cells) -> Iterator[EntityRow]:
        names = self._names(cells)
        types = self.types[cells.subject].tolist()
        columns = cells.subject.tolist(), types, cells.mentions.tolist(), cells.documents.tolist(), names
        for subject, kind, mentions, documents, its_names in zip(*columns, strict=True):
            label = self.label(subject)
            yield EntityRow(
                link=label.link,
                title=label.title,
                wikidata_id=label.wikidata_id,
                type=TYPES[kind],
                mentions=mentions,
                documents=documents,
                names=its_names,
                description=label.description,
                own_id=label.own_id,
            )

    def doubts(self, skip: int, most: int) -> tuple[int, list[Doubt]]:
        """How many names have doubtful mentions, and a run of those names, by how many they have."""
        rows, bounds, order, _ = self._doubtful
        runs = [rows[bounds[each] : bounds[each + 1]] for each in order[skip : skip + most]]
        spellings = (
            Counter(map(self.found.names.__getitem__, self.found.name[run].tolist())) for run in runs
        )
        return len(order), [
            Doubt(its.most_common(1)[0][0], run) for its, run in zip(spellings, runs, strict=True)
        ]

    def rank_of_doubt(self, name: str) -> int | None:
        *_, order, keys = self._doubtful
        return order.tolist().index(keys.index(key)) if (key := _as_corrected(name)) in keys else None

    def mentions_named(self, names: Sequence[str]) -> list[int]:
        """How many mentions each has, at any confidence."""
        wanted, counts = {name.casefold().removesuffix(".") for name in names}, Counter[tuple[str, bool]]()
        uses = np.bincount(self.found.name, minlength=len(self.found.names))
        for index in np.flatnonzero(
            [name.casefold().removesuffix(".") in wanted for name in self.found.names]
        ):
            counts[_as_corrected(self.found.names[index])] += int(uses[index])
        return [counts[_as_corrected(name)] for name in names]

    @cached_property
    def _doubtful(self) -> tuple[Indexes, Indexes, Indexes, list[tuple[str, bool]]]:
        """The doubtful mentions by name, each name's bounds, the names' order, and their keys."""
        rows = np.flatnonzero(self.found.confidence < DOUBTFUL * 100)
        names, name = np.unique(self.found.name[rows], return_inverse=True)
        keys, key = numbered([_as_corrected(self.found.names[each]) for each in names.tolist()])
        key, rows = unpack(np.sort(pack(key[name], rows)))
        bounds = np.append(run_starts(key), len(rows))
        return rows, bounds, np.argsort(pack(_MOST - np.diff(bounds), rows[bounds[:-1]])), keys

    @cached_property
    def _folded_ids(self) -> list[str]:
        """Each entity's title, link and Wikidata id, with a line break on both sides of each."""
        return _all_folded(
            [f"\n{each.title or ''}\n{each.link}\n{each.wikidata_id or ''}\n" for each in self.found.labels]
        )

    @cached_property
    def _folded_names(self) -> list[str]:
        return _all_folded(self.found.names)

    def _names(self, cells: Cells) -> Iterator[dict[str, int]]:
        count = len(cells.subject)
        rows = cells.rows[ranges(cells.start, cells.mentions)]
        pairs = np.sort(pack(np.repeat(np.arange(count), cells.mentions), self.found.name[rows]))
        start = run_starts(pairs)
        cell, name = unpack(pairs[start])
        texts = map(self.found.names.__getitem__, name.tolist())
        tallies = list(zip(texts, np.diff(start, append=len(pairs)).tolist(), strict=True))
        ptr = offsets(np.bincount(cell, minlength=count)).tolist()
        for first, last in pairwise(ptr):
            its = tallies[first:last]
            yield dict(its if len(its) == 1 else sorted(its, key=lambda tally: (-tally[1], tally[0])))

    def _linked(self, matches: list[bool]) -> list[int]:
        subjects = np.flatnonzero(matches)
        return list(subjects[self.sizes[subjects] > 0].tolist())

    def _cluster(self, text: str) -> list[int]:
        if not (match := _NIL_ID.fullmatch(text)):
            return []
        number = int(match[1])
        return list((len(self.found.labels) + np.flatnonzero(self._nil_numbers == number)).tolist())

    def _nearest(self, text: str) -> str:
        from rapidfuzz import fuzz, process

        labels = self.found.labels
        usual = np.argsort(-self.sizes[: len(labels)], kind="stable")[:_TITLES_SUGGESTED_FROM]
        titles = [labels[each].title or labels[each].link for each in usual[self.sizes[usual] > 0].tolist()]
        near = process.extract(
            text[:200], titles, scorer=fuzz.WRatio, processor=str.casefold, limit=3, score_cutoff=75
        )
        return f" The nearest are {', '.join(quoted(title) for title, *_ in near)}." if near else ""


def ranked(cells: Cells, top: int | None = None, *, by_documents: bool = False) -> Cells:
    """Within each group by mentions, then by documents, then by first mention, and only the first `top`."""
    if by_documents:
        swapped = ranked(cells._replace(mentions=cells.documents, documents=cells.mentions), top)
        return swapped._replace(mentions=swapped.documents, documents=swapped.mentions)
    if top is not None and len(cells.group):
        # Sorting by one key is much quicker, and leaves few cells for the sort by four.
        keys = pack(cells.group, _MOST - cells.mentions)
        first = run_starts(cells.group)
        sizes = np.diff(first, append=len(keys))
        last_in = np.sort(keys)[first + np.minimum(sizes, top) - 1]
        cells = cells.take(keys <= np.repeat(last_in, sizes))
    ties = pack(_MOST - cells.documents, cells.rows[cells.start])
    cells = cells.take(np.lexsort((ties, pack(cells.group, _MOST - cells.mentions))))
    if top is None:
        return cells
    first = run_starts(cells.group)
    place = np.arange(len(cells.group)) - np.repeat(first, np.diff(first, append=len(cells.group)))
    return cells.take(place < top)


def _as_corrected(name: str) -> tuple[str, bool]:
    """A correction for "Gulf" does not concern "GULF", so they are reviewed apart."""
    return name_key(name), is_acronym(spelling(name))


def _all_folded(texts: list[str]) -> list[str]:
    """As `folded`, for texts that have single spaces."""
    return [text.replace("_", " ").casefold() for text in texts]
