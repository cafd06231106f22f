"""Names that Wikipedia has, for other bearers than its best known."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from onomast.kb.base import KnowledgeBase
from onomast.kb.types import PERSON, UNTYPED
from onomast.linking.candidates.variants import known
from onomast.training.articles import Mention

_FAMOUS = 0.5
_SENSES, _MOST_TITLES = 12, 600_000


@dataclass(frozen=True)
class Namesakes:
    obscure: Sequence[str]
    """Chance pairs of a given name and a surname, which someone has."""
    famous: Sequence[str]
    of_things: Sequence[str]
    """Given names and surnames that mostly mean no person, as "Florence" does."""
    places: Sequence[tuple[str, int]]
    """Titles such as "Paris, Texas", each with its entity."""
    possessives: Sequence[tuple[str, int]]
    """The same for titles such as "Macy's"."""

    @classmethod
    def among(cls, kb: KnowledgeBase, mentions: Sequence[Mention]) -> "Namesakes":
        people = {m.name: m.fame for m in mentions if m.person and m.name.count(" ") == 1}
        parts = [name.split(" ") for name in sorted(people)]
        pairs = np.random.default_rng(0).integers(max(len(parts), 1), size=(20 * len(parts), 2)).tolist()
        names = [
            f"{parts[a][0]} {parts[b][1]}"
            for a, b in pairs
            if parts[a][0] != parts[b][0] and parts[a][1] != parts[b][1]
        ]
        words = sorted({word for name in parts for word in name})
        top = kb.senses(kb.name_keys(words), 1).rows
        is_thing = (top.data["links"] > 2) & ~np.isin(kb.types(top.data["entity"]), (PERSON, UNTYPED))
        towns = sorted({m.name for m in mentions if m.is_town and m.fame > _FAMOUS})
        senses = kb.senses(kb.name_keys(towns), _SENSES).rows
        entities = senses.data["entity"]
        places = zip(senses.owners.tolist(), kb.titles(entities), entities.tolist(), strict=True)
        linked = np.flatnonzero(kb.links(np.arange(kb.pages)))[:_MOST_TITLES]
        titles = zip(kb.titles(linked), linked.tolist(), strict=True)
        return cls(
            obscure=list(compress(names, known(kb, kb.name_keys(names)))),
            famous=[name for name, fame in people.items() if fame > _FAMOUS],
            of_things=list(compress(words, top.where(is_thing).lengths)),
            places=[(title, entity) for at, title, entity in places if title.startswith(f"{towns[at]}, ")],
            possessives=[
                (x, entity) for x, entity in titles if " " not in x and x != kb.language.without_possessive(x)
            ],
        )
