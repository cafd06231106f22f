"""What a row's description says for and against the articles that its name leads to."""

from collections.abc import Sequence
from typing import get_args

import numpy as np

from onomast.arrays import (
    EntityIds,
    Mask,
    Pairs,
    Rows,
    Scores,
    distinct,
    numbered,
    pack,
    pick,
    unpack,
)
from onomast.kb.base import KnowledgeBase, TermTable
from onomast.kb.layout import COUNT_BITS
from onomast.kb.own_tables import DESCRIPTION_CHARACTERS, tokens_by_row, types_of
from onomast.kb.types import PLACE, UNTYPED, FineType
from onomast.lists.candidates import RowArticles
from onomast.records import OwnEntity
from onomast.text.tokens import CAPITAL

_FULL_LEAD = 30
"""A lead with so many terms would have some of a true description's."""
_TELLING = 24.0
"""A description of this total idf, some three words, is long enough to tell against an article."""
_WELL_COVERED = 0.55
_DAMPING = 0.55
"""A description's words go together, so each counts for less than it would alone."""
_NOTES = 0.015
"""The share of descriptions that say nothing of their subject, such as "Call back in May"."""

# In log-odds.
_MOST_GAIN = 6.0
_MISSED = 2.5
"""For a full lead that has nothing of the description."""
_ELSEWHERE = 3.5
"""For a person's or place's full lead with none of the description's places. Other words then count half."""
_THERE = 6.0
"""For a title such as "Perth, Scotland" whose region the description names."""
_ECHOED, _UNEXPLAINED = 1.0, 2.0
"""For a qualifier such as "(journalist)" that the description has, and for one that it lacks."""


def _terms(kb: KnowledgeBase, texts: Sequence[str], *, of_places: bool = False) -> Pairs:
    """The distinct pairs of a text and a term."""
    tokens, rows = tokens_by_row(kb, texts)
    terms = kb.dump_terms(tokens.key)
    if of_places:
        senses = kb.senses(tokens.key, 1).rows
        is_place = (kb.types(senses.data["entity"]) == PLACE) & (senses.data["lower"] == 0)
        terms[(senses.where(is_place).lengths == 0) | (tokens.shape & CAPITAL == 0)] = -1
    return distinct(pack(rows, terms)[terms >= 0])


def _held(kb: KnowledgeBase, table: TermTable, articles: EntityIds, terms: Rows) -> tuple[Mask, Scores]:
    """For each of an article's `terms`: whether its table has it, and the chance that a random text would."""
    articles, slot = numbered(articles)
    packed, totals = kb.terms(table, articles)
    held, wanted = (
        np.sort(pack(packed.owners, packed.data >> COUNT_BITS)),
        pack(slot[terms.owners], terms.data),
    )
    found = pick(held, np.minimum(np.searchsorted(held, wanted), len(held) - 1), -1) == wanted
    return found, -np.expm1(
        -(totals[slot][terms.owners] + _FULL_LEAD) * np.exp(-kb.idf[terms.data].astype(float))
    )


def _echoed(kb: KnowledgeBase, texts: Sequence[str], terms: Rows) -> Scores:
    """The share of each text's terms that are in its row of `terms`."""
    pairs = _terms(kb, texts)
    text = unpack(pairs)[0]
    found = np.bincount(text, np.isin(pairs, pack(terms.owners, terms.data)), len(texts))
    shares: Scores = found / np.maximum(np.bincount(text, minlength=len(texts)), 1)
    return shares


def description_odds(
    kb: KnowledgeBase,
    entities: Sequence[OwnEntity],
    pairs: RowArticles,
    is_person: Mask,
) -> tuple[Scores, Mask]:
    """For each pair: how much likelier the description is for the article's subject than for anyone.

    And whether the match is at best doubtful, as for a place that its description puts elsewhere.
    `is_person` is by pair too.
    """
    rows, articles, qualifiers = pairs.row, pairs.article, pairs.qualifiers.tolist()
    texts = [entity.description[:DESCRIPTION_CHARACTERS] for entity in entities]
    in_names = _terms(kb, [entity.name for entity in entities])
    terms, places = (
        Rows.of_pairs(np.setdiff1d(found, in_names), len(entities)).take(rows)
        for found in (_terms(kb, texts), _terms(kb, texts, of_places=True))
    )
    held = [_held(kb, table, articles, terms) for table in get_args(TermTable)]
    surprise = np.max([-np.log(chance) * found for found, chance in held], axis=0)
    idf = kb.idf[terms.data]
    total = np.bincount(terms.owners, idf, len(rows))
    # An article on a related subject has many words of a long description, but a small share of them.
    covered = np.bincount(terms.owners, idf * (surprise > 0), len(rows)) / np.maximum(total, 1)
    gain = np.minimum(
        _DAMPING * np.bincount(terms.owners, surprise, len(rows)),
        _MOST_GAIN * np.minimum(covered / _WELL_COVERED, 1) ** 2,
    )

    lead = np.minimum(kb.term_counts("leads", articles) / _FULL_LEAD, 1)
    only_links = (kb.term_counts("contexts", articles) > 0) * (gain == 0) / 3
    types = types_of(entities)[rows]
    is_place = np.isin(types, (FineType.GPE, FineType.LOC))
    in_lead, in_links = (
        np.bincount(places.owners, _held(kb, table, articles, places)[0], len(rows)) > 0
        for table in ("leads", "contexts")
    )
    is_elsewhere = (places.lengths > 0) & ~in_lead
    elsewhere = lead * (is_elsewhere & (is_person | is_place & ~in_links))

    echoed = _echoed(kb, qualifiers, terms)
    is_there = (_echoed(kb, pairs.regions.tolist(), terms) == 1) & (is_place | (types == UNTYPED))
    # A person's qualifier often has a word more than a description would: "(American politician)".
    echoed = np.where(is_person, echoed > 0, echoed)
    unexplained = np.array(list(map(bool, qualifiers)), bool) * (1 - echoed)

    loss = _MISSED * np.maximum(lead, only_links) + _ELSEWHERE * elsewhere + _UNEXPLAINED * unexplained
    told = np.minimum(total / _TELLING, 1)
    odds: Scores = _NOTES + np.exp(gain * (1 - elsewhere / 2) + _ECHOED * echoed - told * loss)
    is_doubtful = pairs.may_be_part | is_place & is_elsewhere & (echoed == 0)
    return odds * np.exp(_THERE * is_there), is_doubtful & ~is_there
