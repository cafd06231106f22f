"""The user's own entities as a KB keeps them, from revision to revision and through a rebuild."""

import hashlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from onomast.errors import InputError
from onomast.kb import layout
from onomast.kb.articles import broken_matches, follow
from onomast.kb.base import WIKIDATA_ID, KnowledgeBase
from onomast.kb.layout import Folder
from onomast.kb.manifest import Manifest, read_manifest, revise, revision_of
from onomast.kb.own_tables import write_own_tables
from onomast.records import OwnEntity


def own_entities(kb: Path, fingerprint: str | None = None) -> list[OwnEntity]:
    """Those of the current revision, or of the one with that fingerprint."""
    return read_own_entities(kb, read_manifest(kb), fingerprint)


def read_own_entities(kb: Path, manifest: Manifest, fingerprint: str | None = None) -> list[OwnEntity]:
    if (folder := revision_of(kb, manifest, fingerprint).own) is None:
        return []
    name = f"own/{folder}/{layout.OWN_SOURCE}"
    with suppress(OSError, msgspec.DecodeError):
        content = (kb / name).read_bytes()
        # Format 1 has no digests of single files.
        if manifest.files.get(name) in ("", hashlib.sha256(content).hexdigest()):
            return msgspec.msgpack.decode(content, type=list[OwnEntity])
    raise InputError(
        f"The KB {kb} is damaged: {name}, which holds your own entities, is missing or wrong. "
        "Copy it again, or build it in a new folder and add your entities to that."
    )


def carry_over(entities: Sequence[OwnEntity], kb: Path) -> list[str]:
    """Give a rebuilt KB the own entities. Returns what to tell the user of those whose article is gone."""
    if not (entities or read_manifest(kb).revisions[0].own):
        return []
    return broken_matches(store_entities(kb, entities))


def match_again(kb: Path) -> None:
    """After the KB's Wikidata ids have changed, `same_as` may mean other articles. Hold `locked(kb)`."""
    entities = own_entities(kb)
    if any(WIKIDATA_ID.fullmatch(entity.same_as or "") for entity in entities):
        store_entities(kb, entities)


def store_entities(kb: Path, entities: Iterable[OwnEntity]) -> list[OwnEntity]:
    """Make a revision with just these. Returns those whose article the KB lacks. Hold `locked(kb)`."""
    wikipedia = KnowledgeBase(kb, own=False)
    followed = follow(wikipedia, sorted(entities, key=lambda entity: entity.id))

    def write(path: Path) -> None:
        if followed.entities:
            (path / layout.OWN_SOURCE).write_bytes(msgspec.msgpack.encode(followed.entities))
            write_own_tables(wikipedia, followed.entities, followed.articles, Folder(path))

    revise(kb, "own", write)
    return followed.broken
