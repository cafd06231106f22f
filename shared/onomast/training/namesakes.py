"""Names that Wikipedia has, for other bearers than its best known."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np

from onomast.arrays import EntityIds
from onomast.kb.base import KnowledgeBase
from onomast.kb.titles import bare_title
from onomast.kb.types import PLACE, FineType
from onomast.linking.candidates.generation import DEEPEST_SENSE
from onomast.linking.candidates.variants import known
from onomast.linking.mentions.types import Typer, are_teams, entity_types
from onomast.training.articles import Mention, are_towns

_FAMOUS = 0.5
_SENSES, _MOST_TITLES, _MOST_PAGES, _OVERSHADOWED = 24, 600_000, 300, 60
_ALWAYS_MEANT = 2e-4
"""The share of all links from which a name, such as a large country's, is hardly ever a stranger's."""
_WELL_KNOWN = 10
"""Links."""


class Team(NamedTuple):
    name: str
    entity: int
    place: int
    """The entity that the name usually means."""


def _teams(kb: KnowledgeBase, entities: EntityIds) -> list[list[Team]]:
    """Those with a word or two of their title for a name that mostly means a place."""
    forms = [
        (" ".join(title.split()[start:end]), entity)
        for title, entity in zip(kb.titles(entities), entities.tolist(), strict=True)
        for start, end in ((0, 1), (0, 2), (1, 2))
    ]
    senses = kb.senses(kb.name_keys([name for name, _ in forms]), DEEPEST_SENSE).rows
    named: dict[int, Team] = {}
    for at, (name, entity) in enumerate(forms):
        if entity in senses[at]["entity"]:
            usual = senses[at]["entity"][[senses[at]["links"].argmax()]]
            if kb.types(usual)[0] == PLACE:
                named[entity] = Team(name, entity, int(usual[0]))
    teams = np.array(list(named), np.int64)
    pages, groups = kb.ids("in_links", teams, _MOST_PAGES), defaultdict(list)
    for page, team in zip(pages.data.tolist(), teams[pages.owners].tolist(), strict=True):
        groups[page].append(named[team])
    return [group for group in groups.values() if len(group) > 1]


def _overshadowed(kb: KnowledgeBase, entities: EntityIds) -> list[tuple[str, int]]:
    """The best known of the towns whose name mostly means something else, each with that name."""
    nouns = kb.language.settlements
    towns = entities[are_towns(kb, entities, kb.fine_types(entities))]
    towns, named = towns[np.argsort(kb.links(towns), kind="stable")], {}
    for title, town in zip(kb.titles(towns), towns.tolist(), strict=True):
        words = bare_title(title).split()
        named[" ".join(words[:-1] if words[-1].lower() in nouns else words)] = town
    senses = kb.senses(kb.name_keys(list(named)), _SENSES)
    meant = senses.rows.data["entity"] == np.array(list(named.values()))[senses.rows.owners]
    links = np.bincount(senses.rows.owners, senses.rows.data["links"] * meant, len(named))
    return list(compress(named.items(), (links > 1) & (links < senses.links / 2)))[-_OVERSHADOWED:]


@dataclass(frozen=True)
class Namesakes:
    obscure: Sequence[str]
    """Chance pairs of a given name and a surname, which someone has."""
    famous: Sequence[str]
    known: Mapping[int, Sequence[Mention]]
    """By `FineType`: links to famous entities under their own titles."""
    of_things: Sequence[str]
    """Given names and surnames that mostly mean a place or a thing, as "Florence" does, by bearer."""
    places: Sequence[tuple[str, int]]
    """Titles such as "Paris, Texas", each with its entity."""
    overshadowed: Sequence[tuple[str, int]]
    """Names such as "Phoenix" and "Quebec", each with its town."""
    described: Sequence[tuple[str, str, int]]
    """For such titles as "Boston (band)" and "Jordan River": the noun, the town's name, and the entity."""
    possessives: Sequence[tuple[str, int]]
    """Titles such as "Macy's", each with its entity."""
    teams: Sequence[Sequence[Team]]
    """Teams that go by the name of their place, in groups that some one page links to."""

    @classmethod
    def among(cls, kb: KnowledgeBase, typer: Typer | None, mentions: Sequence[Mention]) -> "Namesakes":
        people = {m.name: m.fame for m in mentions if m.person and m.name.count(" ") == 1}
        parts = [name.split(" ") for name in sorted(people)]
        pairs = np.random.default_rng(0).integers(max(len(parts), 1), size=(20 * len(parts), 2)).tolist()
        names = [
            f"{parts[a][0]} {parts[b][1]}"
            for a, b in pairs
            if parts[a][0] != parts[b][0] and parts[a][1] != parts[b][1]
        ]
        words = [word for name in parts for word in name]
        top = kb.senses(kb.name_keys(words), 1).rows
        kinds = entity_types(kb, typer, top.data["entity"])[0]
        is_thing = (top.data["links"] > 2) & (top.data["links"] < _ALWAYS_MEANT * kb.total_links)
        is_thing &= ~np.isin(kinds, (FineType.PER, FineType.ORG, FineType.UNKNOWN))
        towns = sorted({m.name for m in mentions if m.is_town and m.fame > _FAMOUS})
        senses = kb.senses(kb.name_keys(towns), _SENSES).rows
        entities = senses.data["entity"]
        places = list(zip(senses.owners.tolist(), kb.titles(entities), entities.tolist(), strict=True))
        nouns = [
            (title.rstrip(")").replace("(", " ").split()[-1].lower(), towns[at], x) for at, title, x in places
        ]
        linked = np.flatnonzero(kb.links(np.arange(kb.pages)))[:_MOST_TITLES]
        titles = zip(kb.titles(linked), linked.tolist(), strict=True)
        well_known = linked[kb.links(linked) >= _WELL_KNOWN]
        titled = {m.entity: m for m in mentions if m.fame > _FAMOUS and m.name == m.title and not m.qualifier}
        return cls(
            obscure=list(compress(names, known(kb, kb.name_keys(names)))),
            famous=[name for name, fame in people.items() if fame > _FAMOUS],
            known={kind: [m for m in titled.values() if m.type == kind] for kind in FineType},
            of_things=list(compress(words, top.where(is_thing).lengths)),
            places=[(title, entity) for at, title, entity in places if title.startswith(f"{towns[at]}, ")],
            overshadowed=_overshadowed(kb, well_known),
            described=[each for each in nouns if each[0] in kb.language.kinds],
            teams=_teams(kb, well_known[are_teams(kb, typer, well_known)]),
            possessives=[
                (x, entity) for x, entity in titles if " " not in x and x != kb.language.without_possessive(x)
            ],
        )
