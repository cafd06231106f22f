"""The rows of the list that a name fits, and the evidence that a ticker needs."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from onomast.arrays import Array, Indexes, Mask, Rows, distinct, pack, unpack
from onomast.kb.base import KnowledgeBase
from onomast.kb.overlay import Overlay
from onomast.kb.own_tables import RARE_WORD
from onomast.languages.folding import exact_keys
from onomast.languages.language import STOPWORD
from onomast.names.entries import Entry, Fit, sought_under
from onomast.names.organisations import DISTINCT_BY_SOUND

_EXCHANGES = "amex|asx|bats|bse|euronext|hkex|jse|lse|nasdaq|nse|nyse|otc|sgx|tsx|xetra"
_LABEL = re.compile(
    rf"""(?:\b(?i:{_EXCHANGES})[\w ]{{0,9}}:|\([A-Z]{{2,8}} ?:|\b(?i:ticker|symbol):?|\$)[ "“]*\Z"""
)
_BRACKET = re.compile(r"([\w&]+)\.?['’]?s? ?\(\Z")
_LOOKED_BACK = 40
"""Characters."""
_WELL_KNOWN = 2
"""Links."""


class Fits(NamedTuple):
    """An entry for each name and row that it fits."""

    name: Indexes
    row: Indexes
    fit: Array


def spelt_by(kb: KnowledgeBase, own: Overlay, names: Sequence[str]) -> Fits:
    """The rows that have a form with the name's very letters."""
    forms = own.forms(kb.name_keys(names))
    is_upper = np.fromiter(map(str.isupper, names), bool, len(names))
    forms = forms.where(is_upper[forms.owners] | ~forms.data["in_capitals"])
    return Fits(forms.owners, forms.data["row"].astype(np.int64), forms.data["fit"].astype(np.int64))


def fitted_by(kb: KnowledgeBase, own: Overlay, names: Sequence[str]) -> Fits:
    """Those that it spells or, if it is no row's whole name, those of which it is a variant."""
    spelt = spelt_by(kb, own, names)
    # A name that Wikipedia links as it stands is no variant of another, nor is a short word.
    may_vary = kb.senses(kb.name_keys(names), 0).links < _WELL_KNOWN
    may_vary &= np.array(
        [" " in name or len(name) >= DISTINCT_BY_SOUND or not name.isascii() for name in names], bool
    )
    may_vary[spelt.name[spelt.fit >= Fit.BARE]] = False
    others = np.flatnonzero(may_vary)
    sought = [sought_under(names[name]) for name in others.tolist()]
    forms = own.forms(exact_keys([key for keys in sought for key in keys]))
    name, row = unpack(distinct(pack(others.repeat(list(map(len, sought)))[forms.owners], forms.data["row"])))
    fit = np.array(
        [own.entry(at).fit(names[of]) for of, at in zip(name.tolist(), row.tolist(), strict=True)], np.int64
    )
    return Fits(*(np.append(ours, more[fit > 0]) for ours, more in zip(spelt, (name, row, fit), strict=True)))


def spread(fits: Fits, name_of: Indexes, names: int) -> Fits:
    """The same for each use of a name. `name_of` is by use."""
    entries = Rows.grouped(fits.name, np.arange(len(fits.name)), names).take(name_of)
    return Fits(entries.owners, fits.row[entries.data], fits.fit[entries.data])


def has_other_uses(kb: KnowledgeBase, own: Overlay, codes: Sequence[str], rows: Indexes) -> Mask:
    """Whether each code is also a word or a known abbreviation, such as ALL, COO or MS.

    A list alone knows no abbreviations, so there any three letters may be one, but for the row's initials.
    """
    keys = kb.name_keys(codes)
    senses = kb.senses(keys, 2).rows
    is_other = (senses.data["entity"] != own.entities[rows][senses.owners]) & (senses.data["links"] > 0)
    is_word = kb.words(keys).count > RARE_WORD * kb.total_words
    lengths = np.array(list(map(len, codes)), np.int64)
    is_short = lengths < 3
    for at in np.flatnonzero((lengths == 3) & (kb.pages == 0)).tolist():
        is_short[at] = not own.entry(int(rows[at])).is_abbreviated_as(codes[at])
    ambiguous: Mask = is_word | is_short | (np.bincount(senses.owners, is_other, len(codes)) > 0)
    return ambiguous


def needs_a_label(kb: KnowledgeBase, codes: Sequence[str]) -> Mask:
    """For A, IT or ALL, the company's name elsewhere in the text is not enough."""
    is_letter = np.array([len(code) == 1 for code in codes], bool)
    needs: Mask = is_letter | (kb.language.word_classes(kb.name_keys(codes)) & STOPWORD > 0)
    return needs


def is_introduced(text: str, start: int, entry: Entry) -> bool:
    """Whether the code at `start` follows a label, as in "NYSE: MS", or its company's name and a bracket."""
    before = text[max(start - _LOOKED_BACK, 0) : start]
    named = _BRACKET.search(before) if before.endswith("(") else None
    return bool(_LABEL.search(before) or (named and entry.ends_with(named[1])))
