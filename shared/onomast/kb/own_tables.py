"""Writing the tables of the user's own entities. `tables.OWN` lists them."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from onomast.arrays import (
    Array,
    EntityIds,
    Indexes,
    KeyIndex,
    Keys,
    Mask,
    Rows,
    offsets,
    pack,
    run_starts,
    unpack,
)
from onomast.errors import InputError, quoted
from onomast.kb import layout
from onomast.kb.base import UNKNOWN_TERM, KnowledgeBase
from onomast.kb.layout import Folder
from onomast.kb.overlay import entry_of
from onomast.kb.types import OTHER, PERSON, UNTYPED, TypeCodes, type_code
from onomast.languages.folding import exact_keys
from onomast.languages.language import HEAD, STOPWORD
from onomast.languages.stemming import stem_words
from onomast.names.entries import Entry, Fit
from onomast.names.organisations import organisation_name
from onomast.names.people import is_given_name, person_name
from onomast.records import OwnEntity
from onomast.text.tokens import Tokens, tokenize

DESCRIPTION_CHARACTERS = 2000
"""How much of a description is compared with documents: as much as of an article's lead."""
MOST_NAMESAKES = 500
"""Own entities that may share one name."""
ROWS_AT_ONCE = 10_000
_MOST_ROWS = {Fit.CODE: MOST_NAMESAKES, Fit.BARE: 16, Fit.VARIANT: 16, Fit.SHORT: 1}
RARE_WORD, COMMON_WORD = 2e-7, 3e-5
"""Shares of all words."""


def types_of(entities: Sequence[OwnEntity]) -> TypeCodes:
    types = np.array([type_code(entity.type) for entity in entities], np.uint8)
    return np.where(types == OTHER, UNTYPED, types).astype(np.uint8)


def entries_of(kb: KnowledgeBase, entities: Sequence[OwnEntity]) -> list[Entry]:
    types = types_of(entities)
    is_person, untyped = types == PERSON, np.flatnonzero(types == UNTYPED)
    is_person[untyped] = _look_like_people(kb, [entities[row].name for row in untyped.tolist()])
    rows = zip(entities, types.tolist(), is_person.tolist(), strict=True)
    return [entry_of(each.name, each.aliases, type, person) for each, type, person in rows]


def _look_like_people(kb: KnowledgeBase, names: Sequence[str]) -> Mask:
    """They start with a given name, an initial or a rare word, and have no legal form or word like "Bank"."""
    parsed = [None if organisation_name(name).legal_form else person_name(name) for name in names]
    firsts = [person.given[0] if person else "" for person in parsed]
    words = kb.words(kb.name_keys(firsts))
    is_given = np.array([len(first) == 1 or is_given_name(first) for first in firsts], bool)
    is_given |= (words.given_name > 0.4) | (words.count < RARE_WORD * kb.total_words)
    # "Orbán Viktor" ends with the given name.
    lasts = kb.words(kb.name_keys([person.surname if person else "" for person in parsed]))
    is_turned = np.array([bool(person and person.is_in_order) for person in parsed], bool)
    is_name = (words.capitalised > 0.8) & (words.count < COMMON_WORD * kb.total_words)
    is_given |= is_name & (is_turned | (lasts.given_name > 0.4))
    tokens, rows = tokens_by_row(kb, names)
    heads = np.bincount(rows, kb.language.word_classes(tokens.key) & HEAD, len(names))
    looks: Mask = np.array(list(map(bool, parsed)), bool) & is_given & (is_turned | (heads == 0))
    return looks


def tokens_by_row(kb: KnowledgeBase, texts: Sequence[str]) -> tuple[Tokens, Indexes]:
    """The tokens of the texts, which are joined by "|", and the text of each."""
    tokens = tokenize("|".join(texts), kb.folding)
    return tokens, np.searchsorted(offsets([len(text) + 1 for text in texts]), tokens.start, "right") - 1


def write_own_tables(
    kb: KnowledgeBase, entities: Sequence[OwnEntity], articles: EntityIds, folder: Folder
) -> None:
    """`articles` has each row's, or -1. Of rows with one article, the surest is its twin."""
    claims = np.array([_claim(entity) for entity in entities]) * (articles >= 0)
    ordered = np.argsort(-claims, kind="stable")[: np.count_nonzero(claims)]
    twins, firsts = np.unique(articles[ordered], return_index=True)
    numbers = kb.pages + np.arange(len(entities))
    numbers[ordered[firsts]] = twins
    id_keys = exact_keys([entity.id for entity in entities])
    folder.save(
        ids=Rows.of_strings(entity.id for entity in entities),
        names=Rows.of_strings(entity.name for entity in entities),
        aliases=Rows.of_strings("\0".join(entity.aliases) for entity in entities),
        types=types_of(entities),
        twins=twins.astype(np.int64),
        twin_rows=ordered[firsts],
        row_entity=numbers.astype(np.int32),
        row_article=articles.astype(np.int32),
        is_described=np.array([bool(entity.description) for entity in entities]),
        id_index=KeyIndex.of(np.sort(id_keys)),
        id_row=np.argsort(id_keys).astype(np.int32),
    )
    _save_names(folder, kb, entities, numbers)
    _save_terms(folder, kb, entities)


def _claim(entity: OwnEntity) -> float:
    if entity.article is None or entity.article.is_doubtful:
        return 0
    return 2 if entity.same_as else entity.article.confidence


class _Forms(NamedTuple):
    """An entry for each name and row that has it."""

    keys: Keys
    entries: Array
    """Of `layout.FORM`."""

    @classmethod
    def of(cls, keys: Keys, rows: Indexes, fit: Fit, *, in_capitals: bool = False) -> "_Forms":
        entries = np.empty(len(keys), layout.FORM)
        entries["row"], entries["fit"], entries["in_capitals"] = rows, fit, in_capitals
        return cls(keys, entries)

    def where(self, kept: Mask | Indexes) -> "_Forms":
        return _Forms(self.keys[kept], self.entries[kept])


def _flat(start: int, by_row: Sequence[Collection[str]]) -> tuple[list[str], Indexes]:
    """The names of the rows from `start` on, and the row of each."""
    rows = np.arange(start, start + len(by_row)).repeat([len(some) for some in by_row])
    return [name for some in by_row for name in some], rows


def _grouped(parts: Sequence[_Forms], most: int = MOST_NAMESAKES, *, cut: bool = False) -> _Forms:
    """In the order of their keys, without repeats. A key with over `most` is dropped, or `cut` to that."""
    forms = _Forms(*(np.concatenate(column) for column in zip(*parts, strict=True)))
    forms = forms.where(np.lexsort((forms.entries["fit"], forms.entries["row"], forms.keys)))
    is_new = np.ones(len(forms.keys), bool)
    is_new[1:] = (forms.keys[1:] != forms.keys[:-1]) | (forms.entries[1:] != forms.entries[:-1])
    forms = forms.where(is_new & (forms.keys != 0))
    starts = run_starts(forms.keys)
    counts = np.diff(starts, append=len(forms.keys))
    places = np.arange(len(forms.keys)) - starts.repeat(counts)
    return forms.where(places < most if cut else counts.repeat(counts) <= most)


def _indexed(forms: _Forms, data: Array) -> tuple[KeyIndex, Rows]:
    starts = run_starts(forms.keys)
    return KeyIndex.of(forms.keys[starts]), Rows(np.append(starts, len(data)), data)


def _in_parts(entities: Sequence[OwnEntity]) -> Iterator[tuple[int, Sequence[OwnEntity]]]:
    return (
        (start, entities[start : start + ROWS_AT_ONCE]) for start in range(0, len(entities), ROWS_AT_ONCE)
    )


def _save_names(folder: Folder, kb: KnowledgeBase, entities: Sequence[OwnEntity], numbers: EntityIds) -> None:
    """The dictionary, which rankers read, gets the full names. `linking.listed` reads all the forms."""
    parts: dict[Fit, list[_Forms]] = defaultdict(list)
    is_person, own_keys = [], []
    for start, some in _in_parts(entities):
        entries = entries_of(kb, some)
        is_person += [bool(entry.people) for entry in entries]
        own_keys.append(kb.name_keys([entity.name for entity in some]))
        for kind, forms in _forms_of(kb, start, entries):
            parts[kind].append(forms)
    titles = np.concatenate(own_keys)
    _refuse_namesakes(entities, titles)

    full = _grouped(parts[Fit.FULL], cut=True)
    senses, rows = np.zeros(len(full.keys), layout.SENSE), full.entries["row"]
    senses["entity"] = numbers[rows]
    senses["sources"] = layout.EXACT | np.where(titles[rows] == full.keys, layout.TITLE, layout.REDIRECT)
    index, table = _indexed(full, senses)
    folder.save(name_index=index, senses=table, is_person=np.array(is_person))

    # A loose form that many rows have tells nothing: "American", or "J. Smith".
    loose = [_grouped(parts[kind], most) for kind, most in _MOST_ROWS.items()]
    forms = _grouped([full, *loose], cut=True)
    index, table = _indexed(forms, forms.entries)
    folder.save(form_index=index, forms=table)


def _forms_of(kb: KnowledgeBase, start: int, entries: Sequence[Entry]) -> Iterator[tuple[Fit, _Forms]]:
    def keyed(by_row: Sequence[Collection[str]], fit: Fit, in_capitals: bool = False) -> _Forms:
        names, rows = _flat(start, by_row)
        return _Forms.of(kb.name_keys(names), rows, fit, in_capitals=in_capitals)

    yield Fit.FULL, keyed([entry.full_names for entry in entries], Fit.FULL)
    yield Fit.CODE, keyed([entry.codes for entry in entries], Fit.CODE, True)
    # Several words need no legal form to tell.
    bare = [entry.bare_names for entry in entries]
    yield Fit.BARE, keyed([[name for name in names if " " in name] for names in bare], Fit.FULL)
    yield Fit.BARE, keyed([[name for name in names if " " not in name] for names in bare], Fit.BARE)
    yield Fit.SHORT, keyed([entry.acronyms for entry in entries], Fit.SHORT, True)
    names, rows = _flat(start, [entry.short_names for entry in entries])
    is_telling = _are_telling(kb, names, [entries[row - start] for row in rows.tolist()])
    yield Fit.SHORT, _Forms.of(kb.name_keys(names), rows, Fit.SHORT).where(is_telling)
    yield Fit.VARIANT, keyed([entry.turned_names for entry in entries], Fit.VARIANT)
    keys, rows = _flat(start, [entry.filed_under for entry in entries])
    yield Fit.VARIANT, _Forms.of(exact_keys(keys), rows, Fit.VARIANT)


def _are_telling(kb: KnowledgeBase, short_names: Sequence[str], entries: Sequence[Entry]) -> Mask:
    """Not so ordinary words, as "Russian" is not the Russian First League, unless only a trade follows."""
    tokens, owners = tokens_by_row(kb, short_names)
    words, count = kb.words(tokens.key), len(short_names)
    is_telling: Mask = np.bincount(owners, words.capitalised > 0.8, count) > 0
    is_common = np.bincount(owners, words.count > COMMON_WORD * kb.total_words, count) > 0
    is_common &= np.bincount(owners, minlength=count) == 1
    for at in np.flatnonzero(~is_telling & ~is_common).tolist():
        is_telling[at] = entries[at].is_trade_after(short_names[at])
    return is_telling


def _refuse_namesakes(entities: Sequence[OwnEntity], keys: Keys) -> None:
    distinct, firsts, counts = np.unique(keys, return_index=True, return_counts=True)
    counts[distinct == 0] = 0
    if counts.max() > MOST_NAMESAKES:
        raise InputError(
            f"{counts.max():,} entities have the name {quoted(entities[firsts[counts.argmax()]].name)}, "
            f"and the limit is {MOST_NAMESAKES}. Give them names that tell them apart. Nothing was added."
        )


def _save_terms(folder: Folder, kb: KnowledgeBase, entities: Sequence[OwnEntity]) -> None:
    """Words that the dump lacks are numbered as they turn up, after its terms."""
    word_term: dict[int, int] = {}
    stem_term: dict[int, int] = {}
    parts, totals = [], []
    for _, some in _in_parts(entities):
        texts = [f"{entity.name}|{entity.description[:DESCRIPTION_CHARACTERS]}" for entity in some]
        tokens, rows = tokens_by_row(kb, texts)
        terms = kb.dump_terms(tokens.key)
        unknown = np.flatnonzero(
            (terms == UNKNOWN_TERM) & (kb.language.word_classes(tokens.key) & STOPWORD == 0)
        )
        keys, first, word = np.unique(tokens.key[unknown], return_index=True, return_inverse=True)
        text, places = "|".join(texts), unknown[first]
        spans = zip(tokens.start[places].tolist(), tokens.end[places].tolist(), strict=True)
        words = ["".join(kb.folding.words_of(text[start:end])) for start, end in spans]
        stems = kb.name_keys(stem_words(kb.manifest.analysis.stemmer, words))
        # A new form of a word that the dump has, such as a plural, takes the dump's term.
        found = kb.dump_terms(stems)
        new = [stem_term.setdefault(stem, len(kb.idf) + len(stem_term)) for stem in stems[found < 0].tolist()]
        found[found < 0] = [term if term < layout.MAX_TERMS else UNKNOWN_TERM for term in new]
        word_term |= zip(keys.tolist(), found.tolist(), strict=True)
        terms[unknown] = found[word]
        entries, counts = np.unique(pack(rows, terms)[terms >= 0], return_counts=True)
        entry_rows, entry_terms = unpack(entries)
        parts.append(Rows.grouped(entry_rows, layout.pack_terms(entry_terms, counts), len(some)))
        totals.append(np.bincount(rows[terms >= 0], minlength=len(some)))
    keys = np.array(sorted(word_term), np.uint64)
    folder.save(
        words=KeyIndex.of(keys),
        word_term=np.array([word_term[key] for key in keys.tolist()], np.int32),
        terms=Rows.stacked(parts),
        totals=np.concatenate(totals).astype(np.int32),
    )
