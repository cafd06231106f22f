"""Mapping entities to a TAC reference KB (Barrena et al., section 6)."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
from lxml import etree

from onomast.arrays import Rows
from onomast.errors import InputError, quoted
from onomast.formats.files import open_input, without_compression
from onomast.formats.gold import is_nil
from onomast.kb.building.pages import resolve_titles
from onomast.kb.building.work import Work
from onomast.kb.titles import normal_title
from onomast.kb.types import OTHER, TYPES, UNTYPED, TypeCodes
from onomast.languages.folding import exact_keys

Entry = tuple[str, str, str]
"""Id, title and type."""


def reference_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return sorted(f for f in path.rglob("[!.]*") if without_compression(f.name).lower().endswith(".xml"))


def _entries(path: Path) -> Iterator[Entry]:
    try:
        with open_input(path) as file:
            for _, entity in etree.iterparse(file, tag="{*}entity", resolve_entities=False, huge_tree=True):
                title = normal_title(entity.get("wiki_title") or entity.get("name") or "")
                kb_id = entity.get("id", "").strip()
                if not title or len(kb_id.split()) != 1:
                    raise InputError(
                        f"{path}, line {entity.sourceline}: an entity needs a wiki_title, and an id "
                        "without spaces. Mend or remove it."
                    )
                if is_nil(kb_id):
                    raise InputError(
                        f"{path}, line {entity.sourceline}: the id {kb_id} would be read as a NIL cluster in "
                        "answers. Choose another."
                    )
                yield kb_id, title, entity.get("type", "UKN").strip().upper()
                entity.clear()
    except etree.XMLSyntaxError as error:
        raise InputError(f"{path}: this reference KB is damaged, cut off or not XML: {error.msg}.") from None


def read_reference(path: Path) -> list[Entry]:
    entries = sorted(entry for file in reference_files(path) for entry in _entries(file))
    if not entries:
        raise InputError(f"{path} holds no <entity> elements. Check --reference-kb.")
    for (kb_id, title, _), (next_id, other, _) in pairwise(entries):
        if kb_id == next_id and title != other:
            raise InputError(
                f"{path} gives the id {quoted(kb_id)} to both {quoted(title)} and {quoted(other)}. Keep one."
            )
    return entries


def map_reference(work: Work, entries: list[Entry]) -> tuple[int, TypeCodes]:
    """Store each entity's reference id. Returns how many have one, and their types there."""
    titles = work.tables.rows("titles")
    entities = resolve_titles(work, exact_keys([title for _, title, _ in entries]))
    own_titles = titles.take(np.maximum(entities, -1)).strings()
    ids, types = [""] * len(titles), np.full(len(titles), UNTYPED, np.uint8)
    matches = zip(entries, entities.tolist(), own_titles, strict=True)
    # A direct match outranks one through a redirect, and among equals the lowest id stands.
    for (kb_id, _, kind), entity, _ in sorted(matches, key=lambda match: match[0][1] != match[2]):
        if entity >= 0 and not ids[entity]:
            ids[entity] = kb_id
            types[entity] = TYPES.index(kind) if kind in TYPES[:OTHER] else UNTYPED
    work.tables.save(reference_ids=Rows.of_strings(ids))
    return sum(map(bool, ids)), types
