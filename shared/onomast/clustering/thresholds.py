"""How alike two contexts must be before their mentions are one entity. `ops.bench.nil_tuning` fits this."""

from msgspec import Struct

from onomast.clustering.names import is_lone
from onomast.clustering.profiles import Profile

_COMMON_PERSON = 16.0
"""The surprise of a name such as John Smith. Too few of the dump's people share a full name to fit it."""


class Thresholds(Struct, frozen=True):
    namesake: float = 0.046
    """Between mentions of the same, common name."""
    person: float = 0.05
    """The same for people. A first name or surname alone always counts as common."""
    common: float = 10.0
    fading: float = 4.0
    """Those thresholds fade to nothing as the name's surprise rises by so much above `common`."""
    scant: float = 0.42
    """With less evidence than this, the same name is taken for the same entity."""
    short_form: float = 0.132
    """Between a single word or an acronym and a longer name that is no person's."""
    variant: float = 0.03
    """Between other variants, such as a surname and a full name, or two spellings."""

    def of_same_name(self, profile: Profile) -> float:
        as_thing = self.namesake * self._shared(profile.surprise - self.common)
        as_person = self.person * self._shared(
            0 if is_lone(profile.name) else profile.surprise - _COMMON_PERSON
        )
        threshold = as_thing + profile.personal * (as_person - as_thing)
        return threshold * max(profile.evidence - self.scant, 0) / (1 - self.scant)

    def of_variant(self, profile: Profile, fuller: Profile) -> float:
        is_short = is_lone(profile.name) and not is_lone(fuller.name) and fuller.personal < 0.5
        return max(self.short_form if is_short else self.variant, self.of_same_name(profile))

    def _shared(self, excess_surprise: float) -> float:
        return min(max(1 - excess_surprise / self.fading, 0), 1)


TUNED = Thresholds()
