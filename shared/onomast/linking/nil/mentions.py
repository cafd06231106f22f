"""From the ranker's NIL answers to blocks and signatures."""

from collections.abc import Callable, Sequence
from hashlib import blake2b

from msgspec import Struct

from onomast.arrays import Array
from onomast.records import Clusterer, NilMention

Rarity = Callable[[Array], Array]
"""From words' keys to their inverse document frequencies."""


class NilInput(Struct, frozen=True):
    name: str
    """As written in the document."""
    full_name: str
    """The longest coreferent name in the document, or an acronym's long form; else the name."""
    start: int
    end: int
    title: str | None = None
    """The Wikipedia entity that the ranker chose, which the reference KB lacks."""
    guess: str | None = None
    """The best candidate's title, when the ranker chose NIL."""
    guess_score: float = 0.0
    is_person: bool = False


def describe(
    clusterer: Clusterer, documents: Sequence[tuple[str, Sequence[NilInput]]], rarity: Rarity | None = None
) -> list[list[NilMention]]:
    def mention(each: NilInput) -> NilMention:
        name = each.name if clusterer == "name" else each.title or each.full_name
        return NilMention(f"{clusterer}:{blake2b(name.encode(), digest_size=12).hexdigest()}", b"")

    return [[mention(each) for each in inputs] for _, inputs in documents]
