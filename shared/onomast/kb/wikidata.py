"""Giving a KB's entities their Wikidata ids and short descriptions."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

import numpy as np
from msgspec import Struct

from onomast.arrays import Array, EntityIds, Rows, offsets, pick
from onomast.errors import InputError
from onomast.kb import layout, tables
from onomast.kb.integrity import check_folders
from onomast.kb.layout import Folder
from onomast.kb.manifest import locked, read_manifest, require_articles, revise
from onomast.kb.own import match_again
from onomast.kb.page_props import PageIds, Properties, check_page_props, description_text, read_page_props
from onomast.kb.titles import short_description


class Coverage(Struct, frozen=True):
    entities: int
    ids: int
    descriptions: int
    disambiguation_pages: int
    """Entities that page_props marks as such. Only a rebuild can take them out."""


class _Pages:
    """A KB's entities, by the ids of their pages."""

    def __init__(self, kb: Path) -> None:
        check_folders(kb, read_manifest(kb, oldest=2), layout.TABLES)
        ids = Folder(kb / layout.TABLES).array("page_id")
        self._entities = np.argsort(ids).astype(np.int32)
        self._ids = ids[self._entities]

    def __len__(self) -> int:
        return len(self._ids)

    def find(self, pages: PageIds) -> EntityIds:
        at = np.minimum(np.searchsorted(self._ids, pages), len(self) - 1)
        return np.where(self._ids[at] == pages, self._entities[at], -1)


def add_wikidata(kb: Path, page_props: Path) -> Coverage:
    """Make a revision with the ids and descriptions of a wiki's page_props, in place of any earlier ones."""
    manifest = read_manifest(kb)
    require_articles(kb, manifest, "page_props")
    check_page_props(page_props, manifest.url_prefix)
    with locked(kb):
        coverage = store_properties(kb, read_page_props(page_props))
        if not (coverage.ids or coverage.descriptions):
            raise InputError(
                f"{page_props} has no Wikidata id or description for any page of {kb}. "
                "Check that it is of the same wiki. Nothing was changed."
            )
        match_again(kb)
    return coverage


def store_properties(kb: Path, stretches: Iterable[Properties]) -> Coverage:
    """Only what belongs to an entity is held in memory. With nothing to store, no revision is made."""
    pages = _Pages(kb)
    items, ambiguous = np.zeros(len(pages), np.uint32), np.zeros(len(pages), bool)
    text, lengths, row_of = bytearray(), [np.empty(0, np.int16)], np.full(len(pages), -1, np.int32)
    for found in stretches:
        entities = pages.find(found.item_pages)
        items[entities[entities >= 0]] = found.items[entities >= 0]
        entities = pages.find(found.disambiguation_pages)
        ambiguous[entities[entities >= 0]] = True
        entities = pages.find(found.description_pages)
        kept = np.flatnonzero(entities >= 0)
        values = [short_description(description_text(found.descriptions[i])).encode() for i in kept.tolist()]
        row_of[entities[kept]] = sum(map(len, lengths)) + np.arange(len(kept))
        lengths.append(np.array([len(value) for value in values], np.int16))
        text += b"".join(values)
    descriptions = Rows(offsets(np.concatenate(lengths)), np.frombuffer(text, np.uint8)).take(row_of)
    del text
    counts = (np.count_nonzero(column) for column in (items, descriptions.lengths, ambiguous))
    coverage = Coverage(len(pages), *map(int, counts))
    if coverage.ids or coverage.descriptions:
        revise(kb, "wikidata", partial(_write, items, descriptions))
    return coverage


def carry_over_wikidata(old: Path, new: Path) -> None:
    """A KB rebuilt without page_props keeps what the earlier KB knew of the pages that are still there."""
    before, after = read_manifest(old, oldest=2), read_manifest(new)
    name = before.revisions[0].wikidata
    if not name or after.revisions[0].wikidata or before.url_prefix != after.url_prefix:
        return
    check_folders(old, before, f"wikidata/{name}")
    known = tables.Tables().map(Folder(old / "wikidata" / name), tables.WIKIDATA)
    earlier = _Pages(old).find(Folder(new / layout.TABLES).array("page_id"))
    items = pick(known.arrays["entity_item"], earlier)
    if items.any():
        revise(new, "wikidata", partial(_write, items, known.rows["item_descriptions"].take(earlier)))


def _write(items: Array, descriptions: Rows, path: Path) -> None:
    entities = np.flatnonzero(items)
    entities = entities[np.argsort(items[entities], kind="stable")].astype(np.int32)
    Folder(path).save(
        entity_item=items, items=items[entities], item_entity=entities, item_descriptions=descriptions
    )
