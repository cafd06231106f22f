"""How alike two contexts must be before their mentions are one entity. `ops.bench.nil_tuning` fits this."""

from msgspec import Struct

from onomast.linking.nil.names import is_lone
from onomast.linking.nil.profiles import Profile


class Demands(Struct, frozen=True):
    namesake: float = 0.045
    """Between mentions of the same, common name."""
    common: float = 14.0
    unique: float = 22.0
    """That demand falls to nothing as the name's surprise rises from `common` to `unique`."""
    lone_person: float = 0.1
    """Between mentions of the same first name or surname, however rare."""
    scant: float = 0.3
    """With less evidence than this, the same name is taken for the same entity."""
    short_form: float = 0.1
    """Between a single word or an acronym and a longer name."""
    variant: float = 0.03
    """Between other variants, such as two spellings."""

    def of_same_name(self, profile: Profile) -> float:
        shared = min(max((self.unique - profile.surprise) / (self.unique - self.common), 0), 1)
        demand = max(self.namesake * shared, self.lone_person * profile.personal * is_lone(profile.name))
        return demand * max(profile.evidence - self.scant, 0) / (1 - self.scant)

    def of_variant(self, profile: Profile, fuller: Profile) -> float:
        demand = self.short_form if is_lone(profile.name) and not is_lone(fuller.name) else self.variant
        return max(demand, self.of_same_name(profile))


TUNED = Demands()
