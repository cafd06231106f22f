"""Storing the user's own entities in a KB."""

import hashlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec
import numpy as np

from onomast.arrays import EntityIds, KeyIndex, Rows, distinct, offsets, pack, run_starts, unpack
from onomast.errors import InputError, quoted
from onomast.kb import layout
from onomast.kb.base import UNKNOWN_TERM, WIKIDATA_ID, KnowledgeBase
from onomast.kb.layout import Folder
from onomast.kb.manifest import Manifest, read_manifest, revise, revision_of
from onomast.kb.types import OTHER, UNTYPED, type_code
from onomast.languages.language import STOPWORD
from onomast.languages.stemming import stem_words
from onomast.records import OwnEntity
from onomast.text.tokens import tokenize

DESCRIPTION_CHARACTERS = 2000
"""How much of a description is compared with documents: as much as of an article's lead."""
MOST_NAMESAKES = 500
"""Own entities that may share one name."""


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


def carry_over(entities: Sequence[OwnEntity], kb: Path) -> None:
    """Give a rebuilt KB the own entities. One stands alone if its twin is gone or now another's too."""
    if entities or read_manifest(kb).revisions[0].own:
        store_entities(kb, entities)


def match_again(kb: Path) -> None:
    """After the KB's Wikidata ids have changed, `same_as` may mean other articles. Hold `locked(kb)`."""
    entities = own_entities(kb)
    if any(WIKIDATA_ID.fullmatch(entity.same_as or "") for entity in entities):
        store_entities(kb, entities)


def twins_of(kb: KnowledgeBase, entities: Sequence[OwnEntity]) -> EntityIds:
    """The article that each entity is the same as, or -1. `wikipedia:Q1` is the article of that title."""
    twins = np.full(len(entities), -1)
    rows = [row for row, entity in enumerate(entities) if entity.same_as]
    links = [entities[row].same_as or "" for row in rows]
    is_item = np.array([kb.has_wikidata and bool(WIKIDATA_ID.fullmatch(link)) for link in links], bool)
    titles = [link.removeprefix("wikipedia:") for link in links]
    twins[rows] = np.where(is_item, kb.find_wikidata(links), kb.find_titles(titles))
    return twins


def store_entities(kb: Path, entities: Iterable[OwnEntity]) -> None:
    ordered = sorted(entities, key=lambda entity: entity.id)
    revise(kb, "own", partial(_write, KnowledgeBase(kb, own=False), ordered))


def _write(kb: KnowledgeBase, entities: Sequence[OwnEntity], path: Path) -> None:
    if not entities:
        return
    (path / layout.OWN_SOURCE).write_bytes(msgspec.msgpack.encode(entities))
    twins = twins_of(kb, entities)
    claimed, first_rows = np.unique(twins, return_index=True)
    twin_rows = first_rows[claimed >= 0]
    numbers = kb.pages + np.arange(len(entities))
    numbers[twin_rows] = twins[twin_rows]
    types = np.array([type_code(entity.type) for entity in entities], np.uint8)
    folder = Folder(path)
    folder.save(
        ids=Rows.of_strings(entity.id for entity in entities),
        names=Rows.of_strings(entity.name for entity in entities),
        types=np.where(types == OTHER, UNTYPED, types).astype(np.uint8),
        twins=twins[twin_rows],
        twin_rows=twin_rows,
    )
    _save_senses(folder, kb, _names(kb, entities), numbers)
    _save_terms(folder, kb, entities)


def _without_legal_form(kb: KnowledgeBase, name: str) -> str:
    rest, _, last = name.rpartition(" ")
    return rest if last.replace(".", "").lower() in kb.language.company_suffixes else ""


def _names(kb: KnowledgeBase, entities: Sequence[OwnEntity]) -> list[tuple[str, ...]]:
    """The company "Acme Widgets Ltd" is also "Acme Widgets", but "Paris Ltd" takes no name that has links."""
    bare = [_without_legal_form(kb, entity.name) for entity in entities]
    taken = (kb.senses(kb.name_keys(bare), 1).links > 0).tolist()
    return [
        (x.name, *x.aliases, "" if no else name) for x, name, no in zip(entities, bare, taken, strict=True)
    ]


def _save_senses(
    folder: Folder, kb: KnowledgeBase, named: Sequence[tuple[str, ...]], numbers: EntityIds
) -> None:
    names, counts = [name for some in named for name in some], [len(some) for some in named]
    senses, keys = np.zeros(len(names), layout.SENSE), kb.name_keys(names)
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
    tokens = tokenize(text, kb.folding)
    terms = kb.dump_terms(tokens.key)
    unknown = np.flatnonzero((terms == UNKNOWN_TERM) & (kb.language.word_classes(tokens.key) & STOPWORD == 0))
    keys, first, word = np.unique(tokens.key[unknown], return_index=True, return_inverse=True)
    spans = zip(tokens.start[unknown[first]].tolist(), tokens.end[unknown[first]].tolist(), strict=True)
    stems = stem_words(
        kb.manifest.analysis.stemmer, ["".join(kb.folding.words_of(text[a:b])) for a, b in spans]
    )
    # A new form of a word that the dump has, such as a plural, takes the dump's term.
    stem_keys = kb.name_keys(stems)
    word_term = kb.dump_terms(stem_keys)
    new = kb.manifest.counts["terms"] + np.unique(stem_keys, return_inverse=True)[1]
    word_term = np.where(word_term >= 0, word_term, np.where(new < layout.MAX_TERMS, new, UNKNOWN_TERM))
    terms[unknown] = word_term[word]
    rows = np.searchsorted(offsets([len(part) for part in texts]), tokens.start, "right") - 1
    entries = np.sort(pack(rows, terms)[terms >= 0])
    starts = run_starts(entries)
    entry_rows, entry_terms = unpack(entries[starts])
    packed = layout.pack_terms(entry_terms, np.diff(starts, append=len(entries)))
    folder.save(
        words=KeyIndex.of(keys),
        word_term=word_term.astype(np.int32),
        terms=Rows(offsets(np.bincount(entry_rows, minlength=len(entities))), packed),
        totals=np.bincount(rows[terms >= 0], minlength=len(entities)).astype(np.int32),
    )
