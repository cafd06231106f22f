"""The one door to a KB folder. Every question is asked for many names, words or entities at once."""

from pathlib import Path
from typing import Literal

import numpy as np
from msgspec import Struct

from onomast.arrays import Array, Rows, frozen, pick
from onomast.errors import InputError
from onomast.kb import layout
from onomast.kb.layout import Folder
from onomast.kb.manifest import Manifest, Revision, read_manifest
from onomast.kb.overlay import Overlay
from onomast.kb.titles import normal_title, page_url
from onomast.kb.types import OTHER, TYPES, UNTYPED
from onomast.languages.english import ENGLISH
from onomast.languages.folding import exact_keys
from onomast.languages.language import Language
from onomast.records import EntityType

TermTable = Literal["contexts", "leads", "labels"]
IdTable = Literal["in_links", "out_links", "categories", "hints"]
MODEL_SUFFIX = ".model"
STOP_TERM, UNKNOWN_TERM = -1, -2


class Senses(Struct, frozen=True):
    """What the dictionary holds for some names."""

    rows: Rows
    """Each name's entries, of `layout.SENSE`."""
    count: Array
    """How many entries there are, before any limit."""
    links: Array
    """How often the name is a link."""
    occurrences: Array
    """How often it stands in running text, linked or not. 0 where that was not counted."""


class Words(Struct, frozen=True):
    term: Array
    count: Array
    capitalised: Array
    """The share of a word's uses inside a sentence that have a capital. 1 for an unknown word."""
    given_name: Array
    """The share of people among the titles that begin with the word."""
    surname: Array


class Entity(Struct, frozen=True):
    title: str
    page_id: int | None
    url: str | None
    reference_id: str | None
    own_id: str | None
    type: EntityType


def _revision(path: Path, manifest: Manifest, fingerprint: str | None) -> Revision:
    for revision in manifest.revisions:
        if fingerprint in (None, manifest.fingerprint(revision)):
            return revision
    raise InputError(f"{path} no longer holds the KB {fingerprint}. Name a copy of that KB with --kb.")


class KnowledgeBase:
    """Entity -1 is NIL, and has nothing. The user's own entities are numbered after Wikipedia's."""

    _VIEW = layout.STATISTICS

    def __init__(self, path: Path | str, fingerprint: str | None = None, *, own: bool = True) -> None:
        self.path = Path(path).resolve()
        self.manifest = read_manifest(Path(path))
        revision = _revision(self.path, self.manifest, fingerprint)
        self.fingerprint = self.manifest.fingerprint(revision)
        self.pages = self.manifest.counts["entities"]
        self.total_links = self.manifest.counts["links"]
        self.total_words = self.manifest.counts["words"]
        self.language: Language = ENGLISH
        try:
            self._open(revision if own else Revision(revision.models))
        except (OSError, ValueError, EOFError) as error:
            raise InputError(f"The KB {path} is damaged: {error}. Copy or build it again.") from None

    def _open(self, revision: Revision) -> None:
        """Map every file now, so that a rebuild in the same place cannot change one under us."""
        tables, view = Folder(self.path / layout.TABLES), Folder(self.path / self._VIEW)
        self._names, self._words = tables.index("names"), tables.index("words")
        self._titles = tables.index("title_index")
        self._rows = {name: tables.rows(name) for name in ("titles", "reference_ids")}
        self._arrays = {
            name: tables.array(name)
            for name in ("title_entity", "page_id", "word_term", "given_name", "surname")
        }
        for name in ("senses", "in_links", "out_links", "categories", "hints", "contexts", "leads", "labels"):
            self._rows[name] = view.rows(name)
        for name in (
            "types", "entity_links", "entity_names", "name_links", "name_count", "word_count", "capitalised",
            "idf", "contexts.total", "leads.total", "labels.total",
        ):  # fmt: skip
            self._arrays[name] = view.array(name)
        self._own = Overlay(Folder(self.path / "own" / revision.own)) if revision.own else None
        self.size = self.pages + (len(self._own) if self._own else 0)
        idf = self._arrays["idf"]
        self.rarest_idf = float(np.log(self.total_words + len(idf) + 1))
        self.idf = frozen(self._own.extended(idf, self.rarest_idf) if self._own else idf)
        """By term. The background model is exp(-idf)."""
        files = (self.path / "models" / revision.models).iterdir() if revision.models else ()
        self.models = {file.name.removesuffix(MODEL_SUFFIX): np.memmap(file, mode="r") for file in files}
        """Each trained ranker's model, as bytes."""

    def senses(self, keys: Array, limit: int) -> Senses:
        """The first entries of each name: the entity that it titles, and then the most linked."""
        names, table = self._names.find(keys), self._rows["senses"]
        rows, count = table.take(names, limit), table.sizes(names)
        if self._own:
            merged = self._own.with_senses(keys, rows)
            rows, count = merged, count + merged.lengths - rows.lengths
        return Senses(
            rows, count, pick(self._arrays["name_links"], names), pick(self._arrays["name_count"], names)
        )

    def may_know(self, keys: Array) -> Array:
        """A quick test that passes every name with a sense."""
        known: Array = self._names.find(keys) >= 0
        return known | self._own.knows(keys) if self._own else known

    def words(self, keys: Array) -> Words:
        ids, arrays = self._words.find(keys), self._arrays
        term = pick(arrays["word_term"], ids, UNKNOWN_TERM)
        if self._own:
            term[ids < 0] = self._own.terms_of(keys[ids < 0], UNKNOWN_TERM)
        return Words(
            term,
            pick(arrays["word_count"], ids),
            pick(arrays["capitalised"], ids, 1),
            pick(arrays["given_name"], ids),
            pick(arrays["surname"], ids),
        )

    def dump_terms(self, keys: Array) -> Array:
        """The terms of words, without those that only own entities' descriptions have."""
        return pick(self._arrays["word_term"], self._words.find(keys), UNKNOWN_TERM)

    def find_titles(self, titles: list[str]) -> Array:
        """The entity of each title or redirect, or -1."""
        pages = self._titles.find(exact_keys([normal_title(title) for title in titles]))
        found: Array = np.maximum(pick(self._arrays["title_entity"], pages, -1), -1)
        return found

    def is_own(self, entities: Array) -> Array:
        return entities >= self.pages

    def links(self, entities: Array) -> Array:
        return pick(self._arrays["entity_links"], self._linked(entities))

    def name_counts(self, entities: Array) -> Array:
        return pick(self._arrays["entity_names"], self._linked(entities), 1)

    def types(self, entities: Array) -> Array:
        types = pick(self._arrays["types"], self._on_wikipedia(entities), UNTYPED)
        if self._own:
            given = pick(self._own.types, self._own.rows_of(entities, self.pages), UNTYPED)
            types = np.where(given == UNTYPED, types, given)
        return types

    def ids(self, table: IdTable, entities: Array, limit: int | None = None) -> Rows:
        """Sorted ids. Entities are numbered in no meaningful order, so a cut list is a fair sample."""
        return self._rows[table].take(self._linked(entities), limit)

    def id_counts(self, table: IdTable, entities: Array) -> Array:
        return self._rows[table].sizes(self._linked(entities))

    def terms(self, table: TermTable, entities: Array) -> tuple[Rows, Array]:
        """Each entity's packed terms, and their total count before pruning."""
        pages = self._on_wikipedia(entities)
        rows, totals = self._rows[table].take(pages), pick(self._arrays[f"{table}.total"], pages)
        if self._own:
            described = np.where(totals == 0, self._own.rows_of(entities, self.pages), -1)
            return rows.beside(self._own.terms.take(described)), totals + pick(self._own.totals, described)
        return rows, totals

    def in_reference(self, entities: Array) -> Array:
        """Own entities count as part of the reference KB."""
        listed: Array = self._rows["reference_ids"].sizes(self._on_wikipedia(entities)) > 0
        return listed | (self._own.rows_of(entities, self.pages) >= 0) if self._own else listed

    def titles(self, entities: Array) -> list[str]:
        rows = self._rows["titles"].take(self._on_wikipedia(entities))
        if self._own:
            rows = rows.beside(self._own.names.take(np.maximum(entities - self.pages, -1)))
        return rows.strings()

    def kb_ids(self, entities: Array) -> list[str | None]:
        """The user's own id for each entity, or else its id in the reference KB."""
        reference = self._rows["reference_ids"].take(self._on_wikipedia(entities)).strings()
        return [own or other or None for own, other in zip(self._own_ids(entities), reference, strict=True)]

    def describe(self, entities: Array) -> list[Entity]:
        pages = self._on_wikipedia(entities)
        columns = zip(
            self.titles(entities),
            pick(self._arrays["page_id"], pages, -1).tolist(),
            self._rows["reference_ids"].take(pages).strings(),
            self._own_ids(entities),
            np.minimum(self.types(entities), OTHER).tolist(),
            strict=True,
        )
        prefix = self.manifest.url_prefix
        return [
            Entity(
                title,
                page_id if page_id >= 0 else None,
                page_url(prefix, title) if page_id >= 0 and prefix else None,
                reference_id or None,
                own_id or None,
                TYPES[kind],
            )
            for title, page_id, reference_id, own_id, kind in columns
        ]

    def entities_of_ids(self, wanted: set[str]) -> dict[str, int]:
        """The entities behind some reference ids and own ids. It reads every id, so ask once."""
        # Backwards, so that an own id ends up with the article that it is the same as.
        entities = np.flatnonzero(self.in_reference(np.arange(self.size)))[::-1]
        reference = self._rows["reference_ids"].take(self._on_wikipedia(entities)).strings()
        pairs = (zip(ids, entities.tolist(), strict=True) for ids in (reference, self._own_ids(entities)))
        return {kb_id: entity for found in pairs for kb_id, entity in found if kb_id in wanted}

    def _own_ids(self, entities: Array) -> list[str]:
        if not self._own:
            return [""] * len(entities)
        return self._own.ids.take(self._own.rows_of(entities, self.pages)).strings()

    def _on_wikipedia(self, entities: Array) -> Array:
        return np.where(entities < self.pages, entities, -1)

    def _linked(self, entities: Array) -> Array:
        """The entities that have a place in the link graph."""
        return np.where(self.is_own(entities), -1, entities)
