"""The entities that are common nouns, such as a television set, and not things with a name."""

from typing import cast

import numpy as np

from onomast.arrays import EntityIds, Keys, Mask, Scores
from onomast.kb.held_out import HeldOutKb
from onomast.kb.titles import bare_title
from onomast.kb.types import UNTYPED, FineType
from onomast.languages.language import HEAD

_TITLES_AT_ONCE, _SENSES = 100_000, 6
_TITLE_WORTH = 2
"""In links."""


def _end_in_common_words(kb: HeldOutKb, entities: EntityIds) -> Mask:
    """As the titles "Option contract" and "Lease" do."""
    titles = list(map(bare_title, kb.titles(entities)))
    is_plain = [x.count(" ") < 3 and x[:1].isalpha() and x[1:].rpartition(" ")[2].islower() for x in titles]
    last = kb.name_keys([title.rpartition(" ")[2] for title in titles])
    is_common = (kb.words(last).capitalised < 0.4) & (kb.language.word_classes(last) & HEAD == 0)
    return cast(Mask, is_common & np.array(is_plain, bool))


def concept_words(kb: HeldOutKb, concepts: Mask) -> tuple[Keys, Scores]:
    """The words that are links to a concept, and the share of their links that are."""
    keys = kb.vocabulary[kb.senses(kb.vocabulary, 0).links > 0]
    senses = kb.senses(keys, _SENSES)
    entries = senses.rows.data
    links = np.bincount(senses.rows.owners, entries["links"] * concepts[entries["entity"]], len(keys))
    return keys[links > 0], (links / (senses.links + 0.5))[links > 0]


def concepts_of(kb: HeldOutKb) -> Mask:
    """By entity, from the case of its title and its links. That tells only where names have title case."""
    if not kb.language.has_title_case:
        return np.zeros(kb.pages, bool)
    entities = np.arange(kb.pages)
    parts = np.array_split(entities, 1 + kb.pages // _TITLES_AT_ONCE)
    by_title = np.concatenate([_end_in_common_words(kb, some) for some in parts])
    lower, links = kb.links_by_case()
    is_common: Mask = 2 * (lower + _TITLE_WORTH * by_title) > links + _TITLE_WORTH
    return is_common & np.isin(kb.fine_types(entities), (UNTYPED, FineType.OTHER))
