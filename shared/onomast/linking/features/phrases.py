"""Where a candidate's title or its title hints stand in the document."""

import numpy as np

from onomast.arrays import Indexes, KeyIndex, Keys, Rows, distinct, first_match, pack
from onomast.kb.layout import WINDOW, hint_values
from onomast.languages.folding import MULTIPLIER
from onomast.linking.features.table import Column, Feature, Table

FAR = 100_000
"""The distance of a phrase that the document lacks."""
_PHRASE_WORDS = 3


def _spread(values: Indexes) -> Keys:
    """Hint values as keys that fill all 64 bits."""
    keys: Keys = values.astype(np.uint64) * MULTIPLIER
    return keys


def _distances(t: Table, phrases: Rows) -> Column:
    """Words between each row's mention and the nearest of its entity's phrases, outside the mention."""
    if not len(phrases.data):
        return np.full(len(t), FAR)
    wanted = KeyIndex.of(distinct(_spread(phrases.data)))
    keys, powers, bounds, mentions = t.text.word_keys, t.text.word_powers, t.text.bounds, t.mentions
    long = np.flatnonzero(mentions.is_context & (mentions.last - mentions.first > _PHRASE_WORDS))
    ids = wanted.find(_spread(hint_values(mentions.keys[long])))
    places = [pack(ids, mentions.first[long])[ids >= 0]]
    grams = keys
    for length in range(1, _PHRASE_WORDS + 1):
        ids = wanted.find(_spread(hint_values(grams)))
        at = np.flatnonzero(ids >= 0)
        at = at[at + length <= bounds[np.searchsorted(bounds, at, "right")]]
        places.append(pack(ids[at], at))
        grams = grams[:-1] * powers[length:] + keys[length:]
    # Pairs of a phrase and a token where it stands, between two that are out of every reach.
    found = np.concatenate([[-1], np.sort(np.concatenate(places)), [1 << 62]])

    sought = phrases.take(t.slot)
    mention = t.mention[sought.owners]
    phrase, document = wanted.find(_spread(sought.data)), mentions.document[mention]
    first, last = pack(phrase, mentions.first[mention]), pack(phrase, mentions.last[mention])
    before, after = found[np.searchsorted(found, first) - 1], found[np.searchsorted(found, last)]
    behind = np.where(before >= pack(phrase, bounds[document]), first - before, FAR)
    ahead = np.where(after < pack(phrase, bounds[document + 1]), after - last + 1, FAR)
    nearest = np.full(len(t), FAR)
    np.minimum.at(nearest, sought.owners, np.minimum(behind, ahead))
    return nearest


def hints(t: Table) -> Rows:
    return t.kb.ids("hints", t.entities, 32)


def _title_in_document(t: Table) -> Column:
    titles = Rows(np.arange(len(t.entities) + 1), hint_values(t.kb.name_keys(t.titles)))
    elsewhere: Column = (_distances(t, titles) < FAR) & ~t["same_spelling"] & ~t.is_nil
    return elsewhere


def _hint_evidence(t: Table) -> Column:
    """2 for a hint in the window and 1 for one elsewhere. -1 where a qualified title has none."""
    distance = t["hint_distance"]
    return first_match(0, (distance <= WINDOW, 2), (distance < FAR, 1), (t["title_is_qualified"], -1))


TITLE_IN_DOCUMENT: dict[str, Feature] = {"title_in_document": _title_in_document}
HINTS: dict[str, Feature] = {
    "hint_distance": lambda t: _distances(t, t.once(hints)),
    "title_is_qualified": lambda t: np.array([", " in title or "(" in title for title in t.titles], bool)[
        t.slot
    ],
    "hint_evidence": _hint_evidence,
    "hint_rival": lambda t: t.rival(t["hint_evidence"]),
}
