"""The rows of the list that a name fits, and the evidence that a ticker needs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from onomast.arrays import Array, Indexes, Keys, Mask, Rows, distinct, pack, unpack
from onomast.kb.base import KnowledgeBase
from onomast.kb.overlay import Overlay
from onomast.languages.folding import exact_keys, words_of
from onomast.languages.language import STOPWORD
from onomast.names.entries import sought_under

_BEFORE_A_TICKER = words_of(
    "amex asx bats bse euronext hkex jse lse nasdaq nse nyse nysearca nysemkt otc otcmkts sgx symbol ticker "
    "tsx tsxv xetra"
)
_RARE_WORD = 3e-7
"""A share of all words."""


class Fits(NamedTuple):
    """An entry for each name and row that it fits."""

    name: Indexes
    row: Indexes
    fit: Array


def fits_of(kb: KnowledgeBase, own: Overlay, names: Sequence[str], *, variants: bool) -> Fits:
    """Without `variants`, only rows that have a form with the name's very letters."""
    rows = own.rows_under(kb.name_keys(names))
    pairs = pack(rows.owners, rows.data)
    if variants:
        sought = [sought_under(name) for name in names]
        rows = own.rows_under(exact_keys([key for keys in sought for key in keys]))
        owners = np.arange(len(names)).repeat([len(keys) for keys in sought])
        pairs = distinct(np.append(pairs, pack(owners[rows.owners], rows.data)))
    name, row = unpack(pairs)
    fit = np.array(
        [own.entry(at).fit(names[of]) for of, at in zip(name.tolist(), row.tolist(), strict=True)], np.int64
    )
    return Fits(name[fit > 0], row[fit > 0], fit[fit > 0])


def spread(fits: Fits, name_of: Indexes, names: int) -> Fits:
    """The same for each use of a name. `name_of` is by use."""
    entries = Rows.grouped(fits.name, np.arange(len(fits.name)), names).take(name_of)
    return Fits(entries.owners, fits.row[entries.data], fits.fit[entries.data])


def has_other_uses(kb: KnowledgeBase, codes: Sequence[str], entities: Array) -> Mask:
    """Whether each code is also a word or a known abbreviation, such as ALL, COO or MS."""
    keys = kb.name_keys(codes)
    senses = kb.senses(keys, 2).rows
    is_other = (senses.data["entity"] != entities[senses.owners]) & (senses.data["links"] > 0)
    is_word = kb.words(keys).count > _RARE_WORD * kb.total_words
    is_short = np.array([len(code) < 3 for code in codes], bool)
    ambiguous: Mask = is_word | is_short | (np.bincount(senses.owners, is_other, len(codes)) > 0)
    return ambiguous


def needs_a_label(kb: KnowledgeBase, codes: Sequence[str]) -> Mask:
    """For A, IT or ALL, the company's name elsewhere in the text is not enough."""
    is_letter = np.array([len(code) == 1 for code in codes], bool)
    needs: Mask = is_letter | (kb.language.word_classes(kb.name_keys(codes)) & STOPWORD > 0)
    return needs


def is_label(kb: KnowledgeBase, words: Keys) -> Mask:
    """Whether each word says that a ticker follows, as in "NYSE: MS"."""
    return np.isin(words, kb.name_keys(_BEFORE_A_TICKER))
