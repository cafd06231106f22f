"""What is kept of a NIL mention (its signature) or of a cluster (its profile). Both have one form."""

from collections.abc import Sequence

import msgspec
from msgspec import Struct

from onomast.clustering.contexts import mean_context
from onomast.clustering.names import fullness
from onomast.errors import InputError

FORMAT = 1
"""Raise it when a profile's meaning or a name's block changes: collections store both."""
_CHAINS_KEPT = 8


class Profile(Struct, frozen=True, array_like=True, gc=False):
    name: str
    """The fullest, in plain form."""
    title: str | None
    chains: tuple[int, ...]
    """Hashes of a document's text with a full name in it."""
    weight: int
    """How many chains there are."""
    surprise: float
    """The summed rarity of the name's words."""
    personal: float
    """The share of the mentions that seem to name a person."""
    evidence: float
    """How much text the mentions' documents have, from 0 to 1."""
    context: bytes


_encoder, _decoder = msgspec.msgpack.Encoder(), msgspec.msgpack.Decoder(Profile)


def encode(profile: Profile) -> bytes:
    return FORMAT.to_bytes() + _encoder.encode(profile)


def decode(stored: bytes) -> Profile:
    if stored[0] != FORMAT:
        raise InputError(
            f"NIL clusters were stored in format {stored[0]}, and this Onomast reads format {FORMAT}. "
            "Use the version that stored them, or link the documents again into a new collection."
        )
    return _decoder.decode(stored[1:])


def merged(profiles: Sequence[Profile]) -> Profile:
    if len(profiles) == 1:
        return profiles[0]
    total = sum(each.weight for each in profiles)
    chains = [chain for each in profiles for chain in each.chains]
    distinct = set(chains)
    fullest = min(profiles, key=lambda each: (fullness(each.name), -each.weight, each.name))
    return Profile(
        fullest.name,
        next((each.title for each in profiles if each.title), None),
        tuple(sorted(distinct)[:_CHAINS_KEPT]),
        total - len(chains) + len(distinct),
        fullest.surprise,
        sum(each.personal * each.weight for each in profiles) / total,
        sum(each.evidence * each.weight for each in profiles) / total,
        mean_context([each.context for each in profiles], [each.weight / total for each in profiles]),
    )
