"""The one door to a KB folder. Every question is asked for many names, words or entities at once."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import starmap
from pathlib import Path
from typing import Literal, get_args

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from onomast.arrays import Array, Counts, EntityIds, Keys, Mask, Rows, Scores, TermIds, frozen, pick
from onomast.errors import InputError
from onomast.kb import layout, tables
from onomast.kb.integrity import check_again, check_folders
from onomast.kb.layout import MODEL_SUFFIX as MODEL_SUFFIX
from onomast.kb.layout import Folder
from onomast.kb.manifest import Manifest, Revision, read_manifest, revision_of
from onomast.kb.overlay import Overlay
from onomast.kb.term_rows import take_terms
from onomast.kb.titles import normal_title, page_url
from onomast.kb.types import FINE_LABELS, PLACE, UNTYPED, FineType, TypeCodes, coarse
from onomast.languages.folding import FOLDINGS, exact_keys
from onomast.languages.known import language_of
from onomast.names.entries import Fit
from onomast.records import EntityType, Ids

TermTable = Literal["contexts", "leads", "labels"]
IdTable = Literal["in_links", "out_links", "categories", "hints"]
STOP_TERM, UNKNOWN_TERM = -1, -2
_LONG_LIST = 100_000
WIKIDATA_ID = re.compile(r"(?:https?://(?:www\.)?wikidata\.org/(?:wiki|entity)/)?Q([1-9][0-9]{0,8})")


class Senses(Struct, frozen=True):
    """What the dictionary holds for some names."""

    rows: Rows
    """Each name's entries, of `layout.SENSE`."""
    count: Counts
    """How many entries there are, before any limit."""
    links: Counts
    """How often the name is a link."""
    occurrences: Counts
    """How often it stands in running text, linked or not. 0 where that was not counted."""


class Words(Struct, frozen=True):
    term: TermIds
    count: Counts
    capitalised: Scores
    """The share of a word's uses inside a sentence that have a capital. 1 for an unknown word."""
    given_name: Scores
    """The share of people among the titles that begin with the word."""
    surname: Scores


class Entity(Struct, frozen=True):
    title: str
    page_id: int | None
    url: str | None
    reference_id: str | None
    own_id: str | None
    type: EntityType
    wikidata_id: str | None
    description: str | None
    link: str | None
    """What answers call it under the ids that were asked for, and no other entity. None makes it NIL."""


class KnowledgeBase:
    """Entity -1 is NIL, and has nothing. The user's own entities are numbered after Wikipedia's."""

    _VIEW = layout.STATISTICS

    def __init__(
        self,
        path: Path | str,
        fingerprint: str | None = None,
        *,
        own: bool = True,
        manifest: Manifest | None = None,
    ) -> None:
        """An upgrade gives the `manifest` that it has yet to write."""
        self.path = Path(path).resolve()
        self.manifest = manifest or read_manifest(Path(path))
        revision = revision_of(self.path, self.manifest, fingerprint)
        self.fingerprint = self.manifest.fingerprint(revision)
        self.pages = self.manifest.counts["entities"]
        self.total_links = self.manifest.counts["links"]
        self.total_words = self.manifest.counts["words"]
        self.folding = FOLDINGS[self.manifest.analysis.folding]
        self.language = language_of(self.manifest.language, self.manifest.analysis)
        try:
            self._open(revision if own else replace(revision, own=None))
        except (OSError, ValueError, EOFError) as error:
            raise InputError(f"The KB {path} is damaged: {error}. Copy or build it again.") from None

    def _open(self, revision: Revision) -> None:
        """Map every file now, so that a rebuild in the same place cannot change one under us."""
        parts = replace(revision, models=None).folders
        self._stamps = check_folders(self.path, self.manifest, layout.TABLES, self._VIEW, *parts)
        mapped = tables.Tables().map(Folder(self.path / layout.TABLES), tables.FIXED)
        mapped.map(Folder(self.path / self._VIEW), tables.STATISTICS)
        if revision.wikidata:
            mapped.map(Folder(self.path / "wikidata" / revision.wikidata), tables.WIKIDATA)
        self._arrays, self._rows = mapped.arrays, mapped.rows
        self.wikidata_count = len(mapped.arrays.get("items", ()))
        self.has_wikidata = self.wikidata_count > 0
        self._names, self._words, self._titles = (
            mapped.indexes[x] for x in ("names", "words", "title_index")
        )
        self.own = Overlay(Folder(self.path / "own" / revision.own)) if revision.own else None
        """The user's list, if there is one."""
        self.size = self.pages + (len(self.own) if self.own else 0)
        idf = self._arrays["idf"]
        self.rarest_idf = float(np.log(self.total_words + len(idf) + 1))
        self.idf = frozen(self.own.extended(idf, self.rarest_idf) if self.own else idf)
        """By term. The background model is exp(-idf)."""
        self._models = self._map_models(f"models/{revision.models}")

    def _map_models(self, folder: str) -> dict[str, Array] | str:
        """Or what is wrong with them, which must not stop `kb retrain` or `kb info`."""
        try:
            self._stamps |= check_folders(self.path, self.manifest, folder)
        except InputError as error:
            return str(error)
        files = (self.path / name for name in self.manifest.files_in(folder))
        return {file.name.removesuffix(MODEL_SUFFIX): np.memmap(file, mode="r") for file in files}

    @property
    def models(self) -> Mapping[str, Array]:
        """Each trained model as bytes, by the name of its file."""
        if isinstance(self._models, str):
            raise InputError(self._models)
        return self._models

    def check_unchanged(self) -> None:
        """Raise if a mapped file now has other content. It reads only those that were written to."""
        check_again(self.path, self.manifest, self._stamps)

    def name_keys(self, names: Sequence[str]) -> Keys:
        """The keys under which this KB holds those names."""
        return self.folding.name_keys(names)

    def senses(self, keys: Keys, limit: int) -> Senses:
        """The first entries of each name: the entity that it titles, and then the most linked."""
        names, table = self._names.find(keys), self._rows["senses"]
        rows, count = table.take(names, limit), table.sizes(names)
        if self.own:
            merged = self.own.with_senses(keys, rows)
            rows, count = merged, count + merged.lengths - rows.lengths
        return Senses(
            rows, count, pick(self._arrays["name_links"], names), pick(self._arrays["name_count"], names)
        )

    def is_code(self, keys: Keys) -> Mask:
        """Whether the user's list has each name as an alias that needs its capitals."""
        if not self.own:
            return np.zeros(len(keys), bool)
        forms = self.own.forms(keys)
        return forms.where(forms.data["fit"] == Fit.CODE).lengths > 0

    def may_know(self, keys: Keys) -> Mask:
        """A quick test that passes every name with a sense."""
        known: Mask = self._names.find(keys) >= 0
        return known | self.own.knows(keys) if self.own else known

    def may_be_misspelt(self, keys: Keys) -> Mask:
        """The same for the speller. In a long list, a name one letter away is too often someone else's."""
        return self.may_know(keys) if self.size - self.pages <= _LONG_LIST else self._names.find(keys) >= 0

    def words(self, keys: Keys) -> Words:
        ids, arrays = self._words.find(keys), self._arrays
        term = pick(arrays["word_term"], ids, UNKNOWN_TERM)
        if self.own:
            term[ids < 0] = self.own.terms_of(keys[ids < 0], UNKNOWN_TERM)
        return Words(
            term,
            pick(arrays["word_count"], ids),
            pick(arrays["capitalised"], ids, 1),
            pick(arrays["given_name"], ids),
            pick(arrays["surname"], ids),
        )

    def dump_terms(self, keys: Keys) -> TermIds:
        """The terms of words, without those that only own entities' descriptions have."""
        return pick(self._arrays["word_term"], self._words.find(keys), UNKNOWN_TERM)

    def find_titles(self, titles: Sequence[str]) -> EntityIds:
        """The entity of each title, redirect or address, or -1."""
        prefix, capital = self.manifest.url_prefix, self.manifest.analysis.capital_titles
        pages = self._titles.find(exact_keys([normal_title(x.removeprefix(prefix), capital) for x in titles]))
        found: EntityIds = np.maximum(pick(self._arrays["title_entity"], pages, -1), -1)
        return found

    def find_pages(self, page_ids: Array) -> EntityIds:
        """The entity of each page id, or -1."""
        ids, entities = self._by_page_id
        at = np.minimum(np.searchsorted(ids, page_ids), len(ids) - 1)
        return np.where(pick(ids, at, -1) == page_ids, pick(entities, at, -1), -1)

    @cached_property
    def _by_page_id(self) -> tuple[Array, EntityIds]:
        order = np.argsort(self._arrays["page_id"], kind="stable")
        return self._arrays["page_id"][order], order

    def find_wikidata(self, ids: Sequence[str]) -> EntityIds:
        """The entity of each Wikidata id, given as Q42 or as its address, or -1."""
        if not self.has_wikidata:
            return np.full(len(ids), -1)
        items = self._arrays["items"]
        wanted = np.array([int(id[1]) if id else 0 for id in map(WIKIDATA_ID.fullmatch, ids)], np.uint32)
        at = np.minimum(np.searchsorted(items, wanted), len(items) - 1)
        return np.where(items[at] == wanted, self._arrays["item_entity"][at], -1)

    def is_own_id(self, id: str) -> bool:
        return self.own is not None and bool(self.own.rows_of_ids([id])[0] >= 0)

    def is_own(self, entities: EntityIds) -> Mask:
        return entities >= self.pages

    def links(self, entities: EntityIds) -> Counts:
        return pick(self._arrays["entity_links"], self._linked(entities))

    def name_counts(self, entities: EntityIds) -> Counts:
        return pick(self._arrays["entity_names"], self._linked(entities), 1)

    def types(self, entities: EntityIds) -> TypeCodes:
        """PERSON, ORGANISATION, PLACE, OTHER or UNTYPED."""
        types = pick(self._arrays["types"], self._on_wikipedia(entities), UNTYPED)
        if not self.own:
            return types
        given = self._given_types(entities)
        return np.where(given == UNTYPED, types, np.where(given == FineType.LOC, PLACE, coarse(given)))

    def fine_types(self, entities: EntityIds) -> TypeCodes:
        """The `FineType` that each entity's page gives evidence of, or that the user gave it."""
        types = pick(self._arrays["fine_types"], self._on_wikipedia(entities), UNTYPED)
        if not self.own:
            return types
        given = self._given_types(entities)
        return np.where(given == UNTYPED, types, given)

    def _given_types(self, entities: EntityIds) -> TypeCodes:
        if not self.own:
            return np.full(len(entities), UNTYPED, np.uint8)
        return pick(self.own.types, self.own.rows_of(entities, self.pages), UNTYPED)

    def ids(self, table: IdTable, entities: EntityIds, limit: int | None = None) -> Rows:
        """Sorted ids. Entities are numbered in no meaningful order, so a cut list is a fair sample."""
        return self._rows[table].take(self._linked(entities), limit)

    def id_counts(self, table: IdTable, entities: EntityIds) -> Counts:
        return self._rows[table].sizes(self._linked(entities))

    def terms(self, table: TermTable, entities: EntityIds) -> tuple[Rows, Counts]:
        """Each entity's packed terms, and their total count before pruning."""
        pages = self._on_wikipedia(entities)
        rows, totals = take_terms(self._rows[table], pages), pick(self._arrays[f"{table}.total"], pages)
        if self.own:
            described = np.where(totals == 0, self.own.rows_of(entities, self.pages), -1)
            return rows.beside(self.own.terms.take(described)), totals + pick(self.own.totals, described)
        return rows, totals

    def term_counts(self, table: TermTable, entities: EntityIds) -> Counts:
        """How many distinct terms Wikipedia gives each."""
        parts = np.array_split(self._on_wikipedia(entities), 1 + len(entities) // 20_000)
        return np.concatenate([take_terms(self._rows[table], pages).lengths for pages in parts])

    def in_reference(self, entities: EntityIds) -> Mask:
        """Own entities count as part of the reference KB."""
        listed: Mask = self._rows["reference_ids"].sizes(self._on_wikipedia(entities)) > 0
        return listed | (self.own.rows_of(entities, self.pages) >= 0) if self.own else listed

    def titles(self, entities: EntityIds) -> list[str]:
        rows = self._rows["titles"].take(self._on_wikipedia(entities))
        if self.own:
            rows = rows.beside(self.own.names.take(np.maximum(entities - self.pages, -1)))
        return rows.strings()

    def titles_starting(self, start: str) -> EntityIds:
        """The entities whose title or own name starts with that text, which is not empty."""
        wanted, found = start.encode(errors="replace"), []
        for first, table, initials in self._title_initials:
            rows = np.flatnonzero(initials == wanted[0])
            rows = rows[table.sizes(rows) >= len(wanted)]
            for offset, byte in enumerate(wanted[1:], 1):
                rows = rows[table.data[table.ptr[rows] + offset] == byte]
            found.append(first + rows)
        return np.concatenate(found)

    @cached_property
    def _title_initials(self) -> list[tuple[int, Rows, Array]]:
        """For each table of titles: its first entity, the table, and each title's first byte."""
        tables = [(0, self._rows["titles"]), *([(self.pages, self.own.names)] if self.own else [])]
        return [
            (first, table, pick(table.data, np.minimum(table.ptr[:-1], len(table.data) - 1)))
            for first, table in tables
        ]

    def kb_ids(self, entities: EntityIds) -> list[str | None]:
        """The user's own id for each entity, or else its id in the reference KB."""
        reference = self._reference_ids(entities)
        return [own or other for own, other in zip(self._own_ids(entities), reference, strict=True)]

    def wikidata_ids(self, entities: EntityIds) -> list[str | None]:
        if not self.has_wikidata:
            return [None] * len(entities)
        items = pick(self._arrays["entity_item"], self._on_wikipedia(entities)).tolist()
        return [f"Q{item}" if item else None for item in items]

    def descriptions(self, entities: EntityIds) -> list[str | None]:
        """The short description in page_props, or else the one in the page's text."""
        pages = self._on_wikipedia(entities)
        written = self._rows["descriptions"].take(pages).strings()
        table = self._rows.get("item_descriptions")
        listed = written if table is None else table.take(pages).strings()
        return [first or second or None for first, second in zip(listed, written, strict=True)]

    def page_ids(self, entities: EntityIds) -> list[int | None]:
        found = pick(self._arrays["page_id"], self._on_wikipedia(entities), -1).tolist()
        return [id if id >= 0 else None for id in found]

    def links_of(self, entities: EntityIds, ids: Ids | None, titles: Sequence[str]) -> list[str | None]:
        """Each one's `Entity.link`. `titles` are theirs."""
        public: list[str | None]
        if ids == "wikidata":
            public = self.wikidata_ids(entities)
        elif ids == "reference":
            public = self._reference_ids(entities)
        else:
            public = [title.replace(" ", "_") or None for title in titles]
        if not self.own:
            return public
        taken = (self.own.rows_of_ids([link or "" for link in public]) >= 0).tolist()
        return [
            own_id or (self._apart_from_own_ids(link, ids or "wikipedia") if link and is_taken else link)
            for own_id, link, is_taken in zip(self._own_ids(entities), public, taken, strict=True)
        ]

    def describe(self, entities: EntityIds, ids: Ids | None = "wikipedia") -> list[Entity]:
        titles, page_ids, given = self.titles(entities), self.page_ids(entities), self._given_types(entities)
        prefix, types = self.manifest.url_prefix, np.where(given == UNTYPED, self.types(entities), given)
        urls = [
            page_url(prefix, title) if page_id is not None and prefix else None
            for title, page_id in zip(titles, page_ids, strict=True)
        ]
        columns = (
            titles,
            page_ids,
            urls,
            self._reference_ids(entities),
            [id or None for id in self._own_ids(entities)],
            [FINE_LABELS[kind] for kind in types.tolist()],
            self.wikidata_ids(entities),
            self.descriptions(entities),
            self.links_of(entities, ids, titles),
        )
        return list(starmap(Entity, zip(*columns, strict=True)))

    def _reference_ids(self, entities: EntityIds) -> list[str | None]:
        if not self.manifest.has_reference:
            return [None] * len(entities)
        return [id or None for id in self._rows["reference_ids"].take(self._on_wikipedia(entities)).strings()]

    def _apart_from_own_ids(self, link: str, ids: Ids) -> str:
        """The user's id 1984 stays as it is, and the article of that title becomes `wikipedia:1984`."""
        while self.is_own_id(link):
            link = f"{ids}:{link}"
        return link

    def entities_of_links(self, links: Iterable[str], ids: Ids | None = None) -> dict[str, int]:
        """The entity behind each link that answers, gold files or corrections may hold, if there is one.

        An own id comes first, and then the kind of `ids`. Without that, Q42 is a Wikidata id rather than a
        title if most of the links are such ids. Ask once, since this may read every reference id.
        """
        wanted = sorted(set(links))
        found = dict(zip(wanted, self._find_own(wanted).tolist(), strict=True))
        rest = [link for link in wanted if found[link] < 0]
        if ids is None and 2 * sum(bool(WIKIDATA_ID.fullmatch(link)) for link in rest) > len(rest):
            ids = "wikidata" if self.has_wikidata else None
        finders = {
            "wikipedia": self.find_titles,
            "reference": self._find_reference,
            "wikidata": self.find_wikidata,
        }
        # An id that the KB lacks means no entity, even where some article has it for a title.
        strict = {link for link in rest if ids == "wikidata" and WIKIDATA_ID.fullmatch(link)}
        for kind in sorted(get_args(Ids), key=lambda kind: kind != ids):
            bare = [re.sub(f"^(?:{kind}:)+", "", link) for link in rest]
            found |= zip(rest, finders[kind](bare).tolist(), strict=True)
            rest = [link for link in rest if found[link] < 0 and link not in strict]
        return {link: entity for link, entity in found.items() if entity >= 0}

    def _find_own(self, ids: Sequence[str]) -> EntityIds:
        if not self.own:
            return np.full(len(ids), -1)
        return pick(self.own.entities, self.own.rows_of_ids(ids), -1)

    def _find_reference(self, ids: Sequence[str]) -> EntityIds:
        table = self._rows["reference_ids"]
        listed = (
            np.flatnonzero(table.lengths) if ids and self.manifest.has_reference else np.empty(0, np.int64)
        )
        known = dict(zip(table.take(listed).strings(), listed.tolist(), strict=True))
        return np.array([known.get(id, -1) for id in ids], np.int64)

    def _own_ids(self, entities: EntityIds) -> list[str]:
        if not self.own:
            return [""] * len(entities)
        return self.own.ids.take(self.own.rows_of(entities, self.pages)).strings()

    def _on_wikipedia(self, entities: EntityIds) -> EntityIds:
        return np.where(entities < self.pages, entities, -1) if self.own else entities

    def _linked(self, entities: EntityIds) -> EntityIds:
        """The entities that have a place in the link graph."""
        return self._on_wikipedia(entities)
