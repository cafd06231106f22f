"""Mapping entities to a TAC reference KB (Barrena et al., section 6)."""

import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from lxml import etree

from onomast.arrays import Array, Rows
from onomast.errors import InputError
from onomast.kb.building.pages import resolve_titles
from onomast.kb.building.work import Work
from onomast.kb.titles import normal_title
from onomast.kb.types import OTHER, TYPES, UNTYPED
from onomast.text.folding import exact_keys

Entry = tuple[str, str, str]
"""Id, title and type."""


def reference_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return sorted(f for f in path.rglob("[!.]*") if f.name.lower().endswith((".xml", ".xml.gz")))


def _entries(path: Path) -> Iterator[Entry]:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            for _, entity in etree.iterparse(file, tag="{*}entity", resolve_entities=False, huge_tree=True):
                title, kb_id = entity.get("wiki_title") or entity.get("name"), entity.get("id", "").strip()
                if not title or len(kb_id.split()) != 1:
                    raise InputError(
                        f"{path}, line {entity.sourceline}: an entity needs an id and a wiki_title."
                    )
                yield kb_id, normal_title(title), entity.get("type", "UKN").strip().upper()
                entity.clear()
    except (OSError, EOFError, zlib.error, etree.XMLSyntaxError) as error:
        raise InputError(f"{path}: cannot read this reference KB: {error}.") from None


def read_reference(path: Path) -> list[Entry]:
    entries = sorted(entry for file in reference_files(path) for entry in _entries(file))
    if not entries:
        raise InputError(f"{path} holds no <entity> elements. Check --reference-kb.")
    return entries


def map_reference(work: Work, entries: list[Entry]) -> tuple[int, Array]:
    """Store each entity's reference id. Returns how many have one, and the types that the reference KB gives."""
    titles = work.tables.rows("titles")
    entities = resolve_titles(work, exact_keys([title for _, title, _ in entries]))
    own_titles = titles.take(np.maximum(entities, -1)).strings()
    ids, types = [""] * len(titles), np.full(len(titles), UNTYPED, np.uint8)
    for (kb_id, title, kind), entity, own_title in zip(entries, entities.tolist(), own_titles, strict=True):
        # A direct match outranks one through a redirect, and among those the lowest id stands.
        if entity >= 0 and (not ids[entity] or title == own_title):
            ids[entity] = kb_id
            types[entity] = TYPES.index(kind) if kind in TYPES[:OTHER] else UNTYPED
    work.tables.save(reference_ids=Rows.of_strings(ids))
    return sum(map(bool, ids)), types
