"""The codes under which a KB stores its entities' types."""

from enum import IntEnum

import numpy as np

from onomast.arrays import Array
from onomast.records import EntityType

TYPES: tuple[EntityType, ...] = ("PER", "ORG", "GPE", "UKN")
PERSON, ORGANISATION, PLACE, OTHER = range(4)
UNTYPED = 4
"""Nothing is known of the page. Exported, like OTHER, as UKN. Trained models read these five codes."""

TypeCodes = Array
"""uint8: the five codes above, or those of `FineType`."""


class FineType(IntEnum):
    """The first five are the codes above."""

    PER = PERSON
    ORG = ORGANISATION
    GPE = PLACE
    OTHER = 3
    """Known to be none of the rest, such as a species or a language."""
    UNKNOWN = UNTYPED
    LOC = 5
    WORK = 6
    EVENT = 7


FINE_LABELS: tuple[EntityType, ...] = (*TYPES, "UKN", "LOC", "WORK", "EVENT")
"""By `FineType`."""


def type_code(label: EntityType | None) -> int:
    """UKN says that a page is of none of the types, and None that nothing is known."""
    return FINE_LABELS.index(label) if label else UNTYPED


def coarse(fine: TypeCodes) -> TypeCodes:
    return np.where(fine > UNTYPED, OTHER, fine).astype(np.uint8)
