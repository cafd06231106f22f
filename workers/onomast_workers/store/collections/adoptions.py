"""A collection and its KB: the clusters that have become entities, and the own entities that it must keep."""

import os
import re
import shlex
from contextlib import suppress
from pathlib import Path

from sqlalchemy import Connection, delete, select

from onomast.clustering import nil_id
from onomast.corrections.names import name_key
from onomast.errors import InputError, quoted
from onomast.kb.base import KnowledgeBase
from onomast.kb.manifest import MANIFEST
from onomast.kb.own import own_entities
from onomast.records import OwnEntity
from onomast_workers.store.answers.nil_ids import current_numbers
from onomast_workers.store.collections.profiles import profiles_of, usual_name
from onomast_workers.store.collections.records import Collection, get_collection
from onomast_workers.store.schema import nil_adoptions, nil_sizes
from onomast_workers.store.scopes import change_scope
from onomast_workers.store.sql import bulk_insert

_SEARCHED_BY_NAME = 20_000
"""So many of the largest clusters are compared with the names that a KB has gained."""
_OWN_IDS_KEPT = 1000
_IDS_SHOWN = 3


def largest(connection: Connection, scope: int, limit: int) -> dict[int, int]:
    """The sizes of the clusters with the most mentions, by number."""
    query = select(nil_sizes.c.number, nil_sizes.c.size).filter_by(scope=scope)
    return dict(
        connection.execute(query.order_by(nil_sizes.c.size.desc(), nil_sizes.c.number).limit(limit)).all()
    )


def adopted_numbers(connection: Connection, collection: Collection, kb: Path | None) -> set[int]:
    """By default from the last job's KB. If that is not on this host, from what was noted of it."""
    if kb is None and collection.kb_path and os.access(Path(collection.kb_path) / MANIFEST, os.R_OK):
        kb = Path(collection.kb_path)
    adopted = _adopted(connection, collection, kb, own_entities(kb)) if kb else _noted(connection, collection)
    return set(current_numbers(connection, collection.scope, adopted.values()).values())


def check_kb(collection: Collection, kb: KnowledgeBase) -> None:
    """Refuse a KB that lacks own entities of the last job's, unless `kb remove` made it from that one."""
    if _descends(kb, collection):
        return
    if lost := [id for id in collection.own_ids or () if not kb.is_own_id(id)]:
        old, new = (shlex.quote(str(path)) for path in (collection.kb_path, kb.path))
        old = "OLD_KB" if Path(collection.kb_path or "").resolve() == kb.path else old
        raise InputError(
            f"The KB {kb.path} lacks own entities that collection {quoted(collection.name)} was linked with, "
            f"such as {', '.join(map(quoted, lost[:_IDS_SHOWN]))}, so their mentions would become NIL. Run "
            f"`onomast kb export {old} -o exported.csv` and `onomast kb add {new} exported.csv`, or add "
            "your own list again. If they should go, give --accept-kb."
        )


def _descends(kb: KnowledgeBase, collection: Collection) -> bool:
    """Whether the KB is that of the collection's last job, or a later revision of it."""
    return collection.kb_fingerprint in set(map(kb.manifest.fingerprint, kb.manifest.revisions))


def note_kb(connection: Connection, name: str, kb: KnowledgeBase, path: Path) -> dict[str, str]:
    """Before a job, since only until then can it be told which entities are new.

    For a KB of another dump, it returns the titles that unknown entities' names have there, by NIL id.
    """
    collection, now_articles = get_collection(connection, name), {}
    if collection.kb_fingerprint != kb.fingerprint:
        entities = own_entities(path, kb.fingerprint)
        adopted = _adopted(connection, collection, path, entities)
        connection.execute(delete(nil_adoptions).filter_by(scope=collection.scope))
        bulk_insert(connection, nil_adoptions, [(collection.scope, *each) for each in adopted.items()])
        change_scope(connection, collection.scope, own_ids=_sample(entities))
        if not _descends(kb, collection):
            names = _usual_names(connection, collection)
            found = kb.find_titles(list(names.values()))
            titles = zip(names, found.tolist(), kb.titles(found), strict=True)
            now_articles = {nil_id(number): title for number, entity, title in titles if entity >= 0}
    change_scope(connection, collection.scope, kb_path=str(path), kb_fingerprint=kb.fingerprint)
    return now_articles


def locate_kb(connection: Connection, collection: Collection, kb: Path | None) -> None:
    """For a collection of an earlier release, which noted no own ids. `kb` serves if it knows of no KB."""
    if collection.own_ids is None and (path := collection.kb_path or (kb and kb.absolute())):
        with suppress(InputError):
            collection.own_ids = _sample(own_entities(Path(path)))
        change_scope(connection, collection.scope, kb_path=str(path), own_ids=collection.own_ids)


def _sample(entities: list[OwnEntity]) -> list[str]:
    return [each.id for each in entities[:: len(entities) // _OWN_IDS_KEPT + 1]]


def _noted(connection: Connection, collection: Collection) -> dict[str, int]:
    query = select(nil_adoptions.c.entity, nil_adoptions.c.number).filter_by(scope=collection.scope)
    return dict(connection.execute(query).all())


def _usual_names(connection: Connection, collection: Collection) -> dict[int, str]:
    """Of the largest clusters, in that order."""
    numbers = largest(connection, collection.scope, _SEARCHED_BY_NAME)
    profiles = profiles_of(connection, collection.scope, numbers)
    return {number: usual_name(profiles[number].names) for number in numbers if number in profiles}


def _adopted(
    connection: Connection, collection: Collection, kb: Path, entities: list[OwnEntity]
) -> dict[str, int]:
    """The cluster that each of the KB's own entities was made from, by the entity's id.

    An entity has the id under which it was downloaded, or it was added since the collection's last job and
    has the cluster's name. A name that stays NIL after that job is a namesake's.
    """
    ids = earlier = {each.id for each in entities}
    with suppress(InputError):
        earlier = {each.id for each in own_entities(kb, collection.kb_fingerprint)}
    adopted = {id: number for id, number in _noted(connection, collection).items() if id in ids}
    downloaded = re.compile(rf"{re.escape(collection.name)}-NIL([0-9]{{1,18}})")
    numbered = {id: int(match[1]) for id in ids if (match := downloaded.fullmatch(id))}
    adopted |= {id: number for id, number in numbered.items() if number <= collection.last_number}
    new = [each for each in entities if each.id not in earlier and each.id not in numbered]
    if by_name := {name_key(name): each.id for each in new for name in (each.name, *each.aliases)}:
        for number, name in _usual_names(connection, collection).items():
            if id := by_name.get(name_key(name)):
                adopted.setdefault(id, number)
    return adopted
