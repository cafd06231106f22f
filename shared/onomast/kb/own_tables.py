"""Writing the tables of the user's own entities. `tables.OWN` lists them."""

from collections.abc import Iterator, Sequence

import numpy as np

from onomast.arrays import (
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
from onomast.names.entries import Entry
from onomast.names.organisations import organisation_name
from onomast.names.people import is_given_name, person_name
from onomast.records import OwnEntity
from onomast.text.tokens import Tokens, tokenize

DESCRIPTION_CHARACTERS = 2000
"""How much of a description is compared with documents: as much as of an article's lead."""
MOST_NAMESAKES = 500
"""Own entities that may share one name."""
ROWS_AT_ONCE = 10_000
_MOST_ALIKE = 16
_RARE_WORD, COMMON_WORD = 2e-7, 3e-5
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
    is_given |= (words.given_name > 0.4) | (words.count < _RARE_WORD * kb.total_words)
    tokens, rows = tokens_by_row(kb, names)
    heads = np.bincount(rows, kb.language.word_classes(tokens.key) & HEAD, len(names))
    is_turned = np.array([bool(person and person.is_in_order) for person in parsed], bool)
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
        id_index=KeyIndex.of(np.sort(id_keys)),
        id_row=np.argsort(id_keys).astype(np.int32),
    )
    _save_names(folder, kb, entities, numbers)
    _save_terms(folder, kb, entities)


def _claim(entity: OwnEntity) -> float:
    if entity.article is None or entity.article.is_doubtful:
        return 0
    return 2 if entity.same_as else entity.article.confidence


def _keyed(kb: KnowledgeBase, start: int, names: Sequence[Sequence[str]]) -> tuple[Keys, Indexes]:
    """The key of each name of the rows from `start` on, and its row."""
    return kb.name_keys([name for some in names for name in some]), _rows_of(start, names)


def _rows_of(start: int, names: Sequence[Sequence[str]]) -> Indexes:
    return np.arange(start, start + len(names), dtype=np.int32).repeat([len(some) for some in names])


def _grouped(pairs: Sequence[tuple[Keys, Indexes]]) -> tuple[Keys, Rows]:
    """The distinct keys, and the distinct rows of each."""
    keys, rows = (np.concatenate(column) for column in zip(*pairs, strict=True))
    order = np.lexsort((rows, keys))
    keys, rows = keys[order], rows[order]
    kept = (keys != 0) & np.append(True, (keys[1:] != keys[:-1]) | (rows[1:] != rows[:-1]))[: len(keys)]
    starts = run_starts(keys[kept])
    return keys[kept][starts], Rows(np.append(starts, kept.sum()), rows[kept])


def _in_parts(entities: Sequence[OwnEntity]) -> Iterator[tuple[int, Sequence[OwnEntity]]]:
    return (
        (start, entities[start : start + ROWS_AT_ONCE]) for start in range(0, len(entities), ROWS_AT_ONCE)
    )


def _save_names(folder: Folder, kb: KnowledgeBase, entities: Sequence[OwnEntity], numbers: EntityIds) -> None:
    """The dictionary, which rankers read, gets the firm names. The forms are for `linking.listed`."""
    firm, bare_and_codes, short, filed, is_person = [], [], [], [], []
    for start, some in _in_parts(entities):
        entries = entries_of(kb, some)
        is_person += [bool(entry.people) for entry in entries]
        keys, rows = bare = _keyed(kb, start, [entry.bare_names for entry in entries])
        # "Acme Widgets Ltd" is also "Acme Widgets", but "Paris Ltd" takes no name that has links.
        is_free = kb.senses(keys, 1).links == 0
        firm += [_keyed(kb, start, [entry.full_names for entry in entries]), (keys[is_free], rows[is_free])]
        bare_and_codes += [bare, _keyed(kb, start, [entry.codes for entry in entries])]
        short.append(_short_names(kb, start, entries))
        filings = [list(entry.filed_under) for entry in entries]
        filed.append((exact_keys([key for keys in filings for key in keys]), _rows_of(start, filings)))
    keys, named = _grouped(firm)
    own_keys = np.concatenate([kb.name_keys([each.name for each in some]) for _, some in _in_parts(entities)])
    _refuse_namesakes(entities, own_keys)
    named = named.take(np.arange(len(named)), MOST_NAMESAKES)
    senses = np.zeros(len(named.data), layout.SENSE)
    is_title = own_keys[named.data] == keys[named.owners]
    senses["entity"] = numbers[named.data]
    senses["sources"] = layout.EXACT | np.where(is_title, layout.TITLE, layout.REDIRECT)
    folder.save(name_index=KeyIndex.of(keys), senses=Rows(named.ptr, senses), is_person=np.array(is_person))
    keys, forms = _grouped([*firm, *bare_and_codes, _of_few(short, 1), _of_few(filed, _MOST_ALIKE)])
    folder.save(form_index=KeyIndex.of(keys), form_rows=forms.take(np.arange(len(forms)), MOST_NAMESAKES))


def _short_names(kb: KnowledgeBase, start: int, entries: Sequence[Entry]) -> tuple[Keys, Indexes]:
    """Ordinary words are none, as "Russian" is not the Russian First League, unless only a trade follows."""
    by_row = [entry.short_names for entry in entries]
    names, rows = [name for some in by_row for name in some], _rows_of(start, by_row)
    tokens, owners = tokens_by_row(kb, names)
    words = kb.words(tokens.key)
    kept = np.bincount(owners, words.capitalised > 0.8, len(names)) > 0
    is_common = (np.bincount(owners, minlength=len(names)) == 1)[owners] & (
        words.count > COMMON_WORD * kb.total_words
    )
    for at in np.flatnonzero(~kept & (np.bincount(owners, is_common, len(names)) == 0)).tolist():
        kept[at] = entries[rows[at] - start].is_trade_after(names[at])
    return kb.name_keys(names)[kept], rows[kept]


def _of_few(pairs: Sequence[tuple[Keys, Indexes]], most: int) -> tuple[Keys, Indexes]:
    """A loose form that many rows have tells nothing: "American", or "J. Smith"."""
    keys, rows = _grouped(pairs)
    kept = rows.lengths[rows.owners] <= most
    return keys[rows.owners[kept]], rows.data[kept]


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
