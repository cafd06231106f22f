"""Which of a collection's clusters the user has made into entities of the KB."""

import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from onomast.errors import InputError
from onomast.formats.entities import OwnEntity
from onomast.kb.manifest import read_manifest
from onomast.kb.own import own_entities


class Additions(NamedTuple):
    ids: set[str]
    """Of all the KB's own entities."""
    numbers: dict[str, int]
    """The cluster of each entity that has the id under which it was downloaded."""
    renamed: dict[str, str]
    """The id, by each folded name, of the other entities that were added since the collection's last job.
    A cluster with such a name is that entity, whereas a name that stays NIL after it is a namesake's."""


def additions(collection: str, kb: Path, fed_with: str | None) -> Additions:
    """`fed_with` is the fingerprint of the KB that the collection's last job had."""
    return _additions(collection, kb, read_manifest(kb).revisions[0].own, fed_with)


def folded(name: str) -> str:
    return " ".join(name.casefold().split())


@lru_cache(maxsize=8)
def _additions(collection: str, kb: Path, _revision: str | None, fed_with: str | None) -> Additions:
    entities = own_entities(kb)
    downloaded = re.compile(rf"{re.escape(collection)}-NIL([0-9]{{1,18}})")
    numbers = {each.id: int(match[1]) for each in entities if (match := downloaded.fullmatch(each.id))}
    earlier = {each.id for each in _then(kb, fed_with, entities)}
    renamed = {
        folded(name): each.id
        for each in entities
        if each.id not in numbers and each.id not in earlier
        for name in (each.name, *each.aliases)
    }
    return Additions({each.id for each in entities}, numbers, renamed)


def _then(kb: Path, fingerprint: str | None, now: list[OwnEntity]) -> list[OwnEntity]:
    try:
        return own_entities(kb, fingerprint) if fingerprint else now
    except InputError:
        return now
