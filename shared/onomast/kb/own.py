"""Adding, updating and removing the user's own entities."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import msgspec
import numpy as np
import Stemmer
from msgspec import Struct

from onomast.arrays import Array, KeyIndex, Rows, distinct, offsets, run_starts
from onomast.errors import InputError, quoted
from onomast.formats.entities import OwnEntity
from onomast.kb import layout
from onomast.kb.base import UNKNOWN_TERM, KnowledgeBase
from onomast.kb.layout import Folder
from onomast.kb.manifest import locked, read_manifest, revise
from onomast.kb.types import OTHER, TYPES, UNTYPED
from onomast.languages.folding import name_keys, words_of
from onomast.languages.lexicon import COMPANY_SUFFIXES, STOPWORD, word_classes
from onomast.text.tokens import tokenize

_SOURCE = "entities.msgpack"
DESCRIPTION_CHARACTERS = 2000
"""How much of a description is compared with documents: as much as of an article's lead."""
MOST_NAMESAKES = 500
"""Own entities that may share one name."""


class Change(Struct, frozen=True):
    added: int
    updated: int
    removed: int
    total: int


def own_entities(kb: Path) -> list[OwnEntity]:
    revision = read_manifest(kb).revisions[0]
    if revision.own is None:
        return []
    return msgspec.msgpack.decode((kb / "own" / revision.own / _SOURCE).read_bytes(), type=list[OwnEntity])


def add_entities(kb: Path, entities: Iterable[OwnEntity]) -> Change:
    """An entity with an id that the KB already has replaces the earlier one."""
    given = {entity.id: entity for entity in entities}
    _check_twins(KnowledgeBase(kb), list(given.values()))
    with locked(kb):
        before = {entity.id: entity for entity in own_entities(kb)}
        after = before | given
        _store(kb, after.values())
    updated = sum(before.get(id, entity) != entity for id, entity in given.items())
    return Change(len(after) - len(before), updated, 0, len(after))


def remove_entities(kb: Path, ids: Iterable[str]) -> Change:
    read_manifest(kb)
    with locked(kb):
        kept, unwanted = {entity.id: entity for entity in own_entities(kb)}, sorted(set(ids))
        for id in unwanted:
            if kept.pop(id, None) is None:
                raise InputError(f"{kb} has no own entity with the id {quoted(id)}. Nothing was removed.")
        _store(kb, kept.values())
    return Change(0, 0, len(unwanted), len(kept))


def carry_over(old: Path, new: Path) -> None:
    """A rebuilt KB keeps the own entities. One stands alone if its twin is gone or now another's too."""
    if entities := own_entities(old):
        _store(new, entities)


def _twins(kb: KnowledgeBase, entities: Sequence[OwnEntity]) -> Array:
    twins = np.full(len(entities), -1)
    rows = [row for row, entity in enumerate(entities) if entity.same_as]
    prefix = kb.manifest.url_prefix
    twins[rows] = kb.find_titles([(entities[row].same_as or "").removeprefix(prefix) for row in rows])
    return twins


def _check_twins(kb: KnowledgeBase, given: Sequence[OwnEntity]) -> None:
    ids = {entity.id for entity in given}
    entities = [*(entity for entity in own_entities(kb.path) if entity.id not in ids), *given]
    claimed: dict[int, str] = {}
    for entity, twin in zip(entities, _twins(kb, entities).tolist(), strict=True):
        earlier = claimed.setdefault(twin, entity.id)
        if not entity.same_as or entity.id not in ids:
            continue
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


def _store(kb: Path, entities: Iterable[OwnEntity]) -> None:
    revise(kb, "own", partial(_write, KnowledgeBase(kb), sorted(entities, key=lambda entity: entity.id)))


def _write(kb: KnowledgeBase, entities: Sequence[OwnEntity], path: Path) -> None:
    if not entities:
        return
    (path / _SOURCE).write_bytes(msgspec.msgpack.encode(entities))
    twins = _twins(kb, entities)
    claimed, first_rows = np.unique(twins, return_index=True)
    twin_rows = first_rows[claimed >= 0]
    numbers = kb.pages + np.arange(len(entities))
    numbers[twin_rows] = twins[twin_rows]
    types = np.array([TYPES.index(entity.type) for entity in entities], np.uint8)
    folder = Folder(path)
    folder.save(
        ids=Rows.of_strings(entity.id for entity in entities),
        names=Rows.of_strings(entity.name for entity in entities),
        types=np.where(types == OTHER, UNTYPED, types).astype(np.uint8),
        twins=twins[twin_rows],
        twin_rows=twin_rows,
    )
    _save_senses(folder, _names(kb, entities), numbers)
    _save_terms(folder, kb, entities)


def _without_legal_form(name: str) -> str:
    rest, _, last = name.rpartition(" ")
    return rest if last.replace(".", "").lower() in COMPANY_SUFFIXES else ""


def _names(kb: KnowledgeBase, entities: Sequence[OwnEntity]) -> list[tuple[str, ...]]:
    """The company "Acme Widgets Ltd" is also "Acme Widgets", but "Paris Ltd" takes no name that has links."""
    bare = [_without_legal_form(entity.name) for entity in entities]
    taken = (kb.senses(name_keys(bare), 1).links > 0).tolist()
    return [
        (x.name, *x.aliases, "" if no else name) for x, name, no in zip(entities, bare, taken, strict=True)
    ]


def _save_senses(folder: Folder, named: Sequence[tuple[str, ...]], numbers: Array) -> None:
    names, counts = [name for some in named for name in some], [len(some) for some in named]
    senses, keys = np.zeros(len(names), layout.SENSE), name_keys(names)
    senses["entity"], senses["sources"] = np.repeat(numbers, counts), layout.REDIRECT | layout.EXACT
    senses["sources"][offsets(counts)[:-1]] = layout.TITLE | layout.EXACT
    order = np.lexsort((senses["entity"], keys))
    order = order[keys[order] != 0]
    order = order[distinct(np.append(run_starts(keys[order]), run_starts(senses["entity"][order])))]
    starts = run_starts(keys[order])
    rows = Rows(np.append(starts, len(order)), senses[order])
    if rows.lengths.max(initial=0) > MOST_NAMESAKES:
        name = names[order[starts[rows.lengths.argmax()]]]
        raise InputError(
            f"{rows.lengths.max():,} entities have the name {quoted(name)}, "
            f"and the limit is {MOST_NAMESAKES}. Give them names that tell them apart. Nothing was added."
        )
    folder.save(name_index=KeyIndex.of(keys[order][starts]), senses=rows)


def _save_terms(folder: Folder, kb: KnowledgeBase, entities: Sequence[OwnEntity]) -> None:
    texts = [f"{entity.name}|{entity.description[:DESCRIPTION_CHARACTERS]}|" for entity in entities]
    text = "".join(texts)
    tokens = tokenize(text)
    terms = kb.dump_terms(tokens.key)
    unknown = np.flatnonzero((terms == UNKNOWN_TERM) & (word_classes(tokens.key) & STOPWORD == 0))
    keys, first, word = np.unique(tokens.key[unknown], return_index=True, return_inverse=True)
    spans = zip(tokens.start[unknown[first]].tolist(), tokens.end[unknown[first]].tolist(), strict=True)
    stems = Stemmer.Stemmer("english", 0).stemWords(["".join(words_of(text[a:b])) for a, b in spans])
    # A new form of a word that the dump has, such as a plural, takes the dump's term.
    stem_keys = name_keys(stems)
    word_term = kb.dump_terms(stem_keys)
    new = kb.manifest.counts["terms"] + np.unique(stem_keys, return_inverse=True)[1]
    word_term = np.where(word_term >= 0, word_term, np.where(new < layout.MAX_TERMS, new, UNKNOWN_TERM))
    terms[unknown] = word_term[word]
    rows = np.searchsorted(offsets([len(part) for part in texts]), tokens.start, "right") - 1
    entries = np.sort(((rows << 32) | terms)[terms >= 0])
    starts = run_starts(entries)
    packed = layout.pack_terms(entries[starts] & 0xFFFFFFFF, np.diff(starts, append=len(entries)))
    folder.save(
        words=KeyIndex.of(keys),
        word_term=word_term.astype(np.int32),
        terms=Rows(offsets(np.bincount(entries[starts] >> 32, minlength=len(entities))), packed),
        totals=np.bincount(entries >> 32, minlength=len(entities)).astype(np.int32),
    )
