"""Adding, updating and removing the user's own entities."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from onomast.errors import InputError, quoted
from onomast.kb.base import WIKIDATA_ID, KnowledgeBase
from onomast.kb.manifest import locked, read_manifest
from onomast.kb.own import own_entities, store_entities, twins_of
from onomast.lists.files import unedited_fields
from onomast.records import OwnEntity


class Change(Struct, frozen=True):
    added: int
    updated: int
    removed: int
    total: int


def add_entities(kb: Path, entities: Iterable[OwnEntity]) -> Change:
    """An entity with an id that the KB already has updates the earlier one."""
    read_manifest(kb)
    with locked(kb):
        before = {entity.id: entity for entity in own_entities(kb)}
        given = {entity.id: _updated(before.get(entity.id), entity) for entity in entities}
        _check_twins(KnowledgeBase(kb, own=False), list(given.values()))
        after = before | given
        store_entities(kb, after.values())
    updated = sum(before.get(id, entity) != entity for id, entity in given.items())
    return Change(len(after) - len(before), updated, 0, len(after))


def _updated(stored: OwnEntity | None, given: OwnEntity) -> OwnEntity:
    """What a collection's download proposed, and an empty description, never replace what the KB has."""
    kept = unedited_fields(given) + ["description"] * (not given.description.strip())
    return replace(given, exported="", **{field: getattr(stored or given, field) for field in kept})


def remove_entities(kb: Path, ids: Iterable[str]) -> Change:
    read_manifest(kb)
    with locked(kb):
        kept, unwanted = {entity.id: entity for entity in own_entities(kb)}, sorted(set(ids))
        for id in unwanted:
            if kept.pop(id, None) is None:
                raise InputError(f"{kb} has no own entity with the id {quoted(id)}. Nothing was removed.")
        store_entities(kb, kept.values())
    return Change(0, 0, len(unwanted), len(kept))


def _check_twins(kb: KnowledgeBase, given: Sequence[OwnEntity]) -> None:
    ids = {entity.id for entity in given}
    entities = [*(entity for entity in own_entities(kb.path) if entity.id not in ids), *given]
    claimed: dict[int, str] = {}
    for entity, twin in zip(entities, twins_of(kb, entities).tolist(), strict=True):
        earlier = claimed.setdefault(twin, entity.id)
        if not entity.same_as or entity.id not in ids:
            continue
        if twin < 0 and not kb.has_wikidata and WIKIDATA_ID.fullmatch(entity.same_as):
            raise InputError(
                f"Entity {quoted(entity.id)} is the same as {quoted(entity.same_as)}, and this KB has no "
                "Wikidata ids. Run `onomast kb wikidata` first, or give the title. Nothing was added."
            )
        if twin < 0:
            raise InputError(
                f"Entity {quoted(entity.id)} is the same as {quoted(entity.same_as)}, which is no article of "
                "this KB. Correct the title, or leave same_as empty. Nothing was added."
            )
        if earlier != entity.id:
            raise InputError(
                f"Entities {quoted(earlier)} and {quoted(entity.id)} are both the same as "
                f"{quoted(entity.same_as)}. Keep one, with the other's names as aliases. Nothing was added."
            )
