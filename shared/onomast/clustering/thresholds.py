"""How similar two contexts must be before their mentions are one entity. `ops.bench.nil_tuning` fits this."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from onomast.clustering.profiles import INTRODUCED, Profile
from onomast.clustering.variants import is_lone

_COMMON_PERSON = 16.0
"""The surprise of a name such as John Smith. Too few of the dump's people share a full name to fit it."""


class Thresholds(NamedTuple):
    """A tuple of floats, so that kernels can read it. Scores are square roots of similarities."""

    namesake: float = 0.16
    """The score that two mentions of a common name need, when their contexts are of the usual kind."""
    person: float = 0.22
    """The same for people."""
    relative: float = 0.8
    """How far that threshold follows the two mentions' mean scores with the name's other mentions."""
    crowd: float = 0.8
    """How far it falls again when all the name's mentions are similar, as those of one entity are."""
    usual: float = 0.2
    """The mean score that is expected of a mention before any other is seen."""
    usual_weight: float = 1.0
    """How many mentions that expectation counts for."""
    most_shift: float = 0.1
    """How far a mean score can lie from the usual one."""
    neighbours: float = 0.12
    """The weight of the words right beside the name."""
    agreement: float = 0.05
    """The weight of two mentions' agreeing on which of the others they resemble."""
    agreement_floor: float = 0.01
    """It keeps faint resemblances from counting as agreement."""
    least: float = 0.03
    """No threshold falls below it, or two mentions would be merged only for being unlike the rest."""
    types: float = 0.05
    """The weight of the chance that two mentions' types differ."""

    common: float = 10.0
    fading: float = 4.0
    """The threshold fades to nothing as the name's surprise rises by so much above `common`."""
    per_bearer: float = 2.0
    """What each doubling of the KB's entities of that name takes off its surprise."""
    scant: float = 0.42
    """With less evidence than this, the same name is taken for the same entity."""

    short_form: float = 0.132
    """The similarity needed between a single word or an acronym and a longer name that is no person's."""
    variant: float = 0.03
    """The same between other variants, such as a surname and a full name, or two spellings."""

    disjoint: float = 0.002
    """Two contexts with a smaller dot product have nothing in common."""
    introduced: float = 0.18
    """The evidence from which that parts two mentions of any name, if each text says who is meant."""
    type_clash: float = 0.95
    """Two mentions whose types differ with a higher probability are never merged."""

    def commonness(self, namesakes: Sequence[Profile]) -> float:
        """From 0 for a name that only one entity has, to 1 for one that many share."""
        first = namesakes[0]
        surprise = first.surprise - self.per_bearer * math.log2(1 + max(x.bearers for x in namesakes))
        as_thing = self._faded(surprise - self.common)
        as_person = 1 if is_lone(first.name.plain) else self._faded(surprise - _COMMON_PERSON)
        return as_thing + _personal(namesakes) * (as_person - as_thing)

    def of_same_name(self, namesakes: Sequence[Profile]) -> float:
        return self.namesake + _personal(namesakes) * (self.person - self.namesake)

    def reliance(self, profile: Profile) -> float:
        """From 0 for a context too short to tell namesakes apart, to 1 for a full one."""
        return max(profile.evidence - self.scant, 0) / (1 - self.scant)

    def is_clear(self, profile: Profile) -> bool:
        """Whether the context says who is meant, so that one with nothing in common means another."""
        return bool(profile.traits & INTRODUCED) and profile.evidence >= self.introduced

    def of_variant(self, profile: Profile, fuller: Profile) -> float:
        """A similarity, not a score."""
        is_short = is_lone(profile.name.plain) and not is_lone(fuller.name.plain) and fuller.personal < 0.5
        as_namesake = self.of_same_name([profile]) ** 2 * self.commonness([profile]) * self.reliance(profile)
        return max(self.short_form if is_short else self.variant, as_namesake)

    def _faded(self, excess_surprise: float) -> float:
        return min(max(1 - excess_surprise / self.fading, 0), 1)


def _personal(profiles: Sequence[Profile]) -> float:
    return sum([each.personal for each in profiles]) / len(profiles)


TUNED = Thresholds()
