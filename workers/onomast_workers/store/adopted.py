"""Which of a collection's clusters the user has made into entities of the KB."""

import os
import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection, delete, select, update

from onomast.errors import InputError
from onomast.kb.manifest import MANIFEST, read_manifest
from onomast.kb.own import own_entities
from onomast.records import OwnEntity
from onomast_workers.store.collections import get_collection, largest, survivors, usual_name
from onomast_workers.store.database import Store
from onomast_workers.store.schema import collection_entities, collections
from onomast_workers.store.sql import bulk_insert

_SEARCHED_BY_NAME = 20_000
"""So many of the largest clusters are compared with the names of entities that have ids of the user's."""


class _Additions(NamedTuple):
    ids: set[str]
    """Of all the KB's own entities."""
    numbers: dict[str, int]
    """The cluster of each entity that has the id under which it was downloaded."""
    renamed: dict[str, str]
    """The id, by each folded name, of the other entities that were added since the collection's last job.
    A cluster with such a name is that entity, whereas a name that stays NIL after it is a namesake's."""


def adopted_numbers(connection: Connection, name: str, kb: Path | None) -> set[int]:
    """By default from the last job's KB. If that is not on this host, from what was noted of it."""
    query = select(collections.c.kb_path, collections.c.kb_fingerprint).filter_by(name=name)
    path, fed_with = connection.execute(query).one()
    if kb is None and path and os.access(Path(path) / MANIFEST, os.R_OK):
        kb = Path(path)
    adopted = _adopted(connection, name, kb, fed_with) if kb else _noted(connection, name)
    return set(survivors(connection, name, adopted.values()).values())


def note_kb(store: Store, name: str, kb: Path, fingerprint: str) -> None:
    """Before a job. Which entities are new can be told only until the collection has been fed with them."""
    with store.write() as connection:
        query = select(collections.c.kb_fingerprint).filter_by(name=name).with_for_update()
        if (fed_with := connection.scalar(query)) != fingerprint:
            adopted = _adopted(connection, name, kb, fed_with)
            connection.execute(delete(collection_entities).filter_by(collection=name))
            bulk_insert(connection, collection_entities, [(name, *each) for each in adopted.items()])
        connection.execute(
            update(collections).filter_by(name=name).values(kb_path=str(kb), kb_fingerprint=fingerprint)
        )


def _noted(connection: Connection, name: str) -> dict[str, int]:
    table = collection_entities
    query = select(table.c.entity, table.c.number).where(table.c.collection == name)
    return dict(connection.execute(query).all())


def _adopted(connection: Connection, name: str, kb: Path, fed_with: str | None) -> dict[str, int]:
    """The cluster that each of the KB's own entities was made from, by the entity's id.

    `fed_with` is the fingerprint of the KB that the collection's last job had.
    """
    added = _read_additions(name, kb, read_manifest(kb).revisions[0].own, fed_with)
    last_number = get_collection(connection, name).last_number
    adopted = {entity: number for entity, number in _noted(connection, name).items() if entity in added.ids}
    adopted |= {entity: number for entity, number in added.numbers.items() if number <= last_number}
    for number, _, summary in largest(connection, name, _SEARCHED_BY_NAME) if added.renamed else ():
        if entity := added.renamed.get(_folded(usual_name(list(summary.names)))):
            adopted.setdefault(entity, number)
    return adopted


def _folded(name: str) -> str:
    return " ".join(name.casefold().split())


@lru_cache(maxsize=8)
def _read_additions(collection: str, kb: Path, _revision: str | None, fed_with: str | None) -> _Additions:
    entities = own_entities(kb)
    downloaded = re.compile(rf"{re.escape(collection)}-NIL([0-9]{{1,18}})")
    numbers = {each.id: int(match[1]) for each in entities if (match := downloaded.fullmatch(each.id))}
    earlier = {each.id for each in _then(kb, fed_with, entities)}
    renamed = {
        _folded(name): each.id
        for each in entities
        if each.id not in numbers and each.id not in earlier
        for name in (each.name, *each.aliases)
    }
    return _Additions({each.id for each in entities}, numbers, renamed)


def _then(kb: Path, fingerprint: str | None, now: list[OwnEntity]) -> list[OwnEntity]:
    try:
        return own_entities(kb, fingerprint) if fingerprint else now
    except InputError:
        return now
