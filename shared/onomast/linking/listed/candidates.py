"""The rows of the list that each mention's name fits, as further candidates."""

import re
from functools import cache
from typing import cast

import numpy as np

from onomast.arrays import Keys, Mask, numbered, pack
from onomast.kb.base import KnowledgeBase
from onomast.kb.overlay import Overlay
from onomast.linking.candidates.variants import Origin, Variants
from onomast.linking.listed.fitting import (
    Fits,
    fitted_by,
    has_other_uses,
    is_introduced,
    needs_a_label,
    spread,
)
from onomast.linking.mentions.expansion import Expanded
from onomast.names.entries import Fit

FIRST_ORIGIN = Origin.LISTED_SHORT - Fit.SHORT
"""Add a `Fit` for its `Origin`."""


def with_listed_rows(kb: KnowledgeBase, expanded: Expanded, variants: Variants) -> Variants:
    if kb.own is None:
        return variants
    mentions = expanded.mentions
    proper = np.flatnonzero(mentions.proper)
    written = [mentions.names[mention] for mention in proper.tolist()]
    core = {name: kb.language.core(name) for name in dict.fromkeys(written)}
    number = {name: index for index, name in enumerate(dict.fromkeys([*core, *core.values()]))}
    name_of = [number[name] for name in written] + [
        -1 if core[name] == name else number[core[name]] for name in written
    ]
    fits = spread(fitted_by(kb, kb.own, list(number)), np.array(name_of, np.int64), len(number))
    fits = fits._replace(name=np.tile(proper, 2)[fits.name])
    kept = ~_lack_evidence(kb, kb.own, expanded, fits)
    by_article = _by_article(kb, kb.own, mentions.keys * mentions.proper)
    mention, row, fit = (np.append(ours[kept], more) for ours, more in zip(fits, by_article, strict=True))
    return variants.with_entities(mention, FIRST_ORIGIN + fit, kb.own.entities[row])


def _by_article(kb: KnowledgeBase, own: Overlay, keys: Keys) -> Fits:
    """ "Labour" may be a row called Labour Party, if matching could not tell which article that is."""
    senses = kb.senses(keys, 2).rows
    senses = senses.where(senses.data["links"] > 0)
    articles, slot = numbered(senses.data["entity"].astype(np.int64))
    forms = own.forms(kb.name_keys(kb.titles(articles)))
    rows = forms.data["row"]
    is_doubtful = (forms.data["fit"] == Fit.FULL) & (own.articles[rows] >= 0) & kb.is_own(own.entities[rows])
    forms = forms.where(is_doubtful).take(slot)
    return Fits(senses.owners[forms.owners], forms.data["row"], np.full(len(forms.data), Fit.SHORT))


def _lack_evidence(kb: KnowledgeBase, own: Overlay, expanded: Expanded, fits: Fits) -> Mask:
    """Whether each is a code with other uses, with no label before it and no name of its row in the text."""
    mentions, lacks = expanded.mentions, cast(Mask, fits.fit == Fit.CODE)
    mention, row = fits.name[lacks], fits.row[lacks]
    codes = [mentions.names[each] for each in mention.tolist()]
    is_name = (fits.fit >= Fit.VARIANT) & ~lacks & mentions.is_context[fits.name]
    is_named = np.isin(
        pack(mentions.document[mention], row), pack(mentions.document[fits.name], fits.row)[is_name]
    )
    is_named &= ~needs_a_label(kb, codes)
    is_doubtful = has_other_uses(kb, own, codes, row) & ~is_named

    @cache
    def has_label(document: int, code: str, row: int) -> bool:
        text = expanded.texts[document]
        uses = re.finditer(rf"\b{re.escape(code)}\b", text)
        return any(is_introduced(text, use.start(), own.entry(row)) for use in uses)

    for at in np.flatnonzero(is_doubtful).tolist():
        is_doubtful[at] = not has_label(int(mentions.document[mention[at]]), codes[at], int(row[at]))
    lacks[lacks.copy()] = is_doubtful
    return lacks
