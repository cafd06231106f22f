"""What is kept of a NIL mention (its signature) or of a cluster (its profile). Both have one form."""

from collections.abc import Sequence

import msgspec
from msgspec import Struct

from onomast.clustering.contexts import mean_context
from onomast.clustering.names import DEFAULT_LANGUAGE, Name, analyse
from onomast.clustering.variants import fullness
from onomast.errors import InputError
from onomast.versions import NIL_PROFILE_FORMAT

MALE, FEMALE, INTRODUCED = 1, 2, 4
"""A profile's traits. A word such as "Mrs" gives the first two. The last: a text says who or what it is."""
EITHER_SEX = MALE | FEMALE

_CHAINS_KEPT = 8


class Profile(Struct, frozen=True, array_like=True, gc=False):
    name: Name
    """The fullest."""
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
    neighbours: bytes = b""
    """A context of the few words on either side of one mention."""
    bearers: int = 0
    """How many of the KB's entities have the name."""
    traits: int = 0
    types: bytes = b""
    """The probability of each of `TYPE_GROUPS` in 255ths, or empty."""


class _FirstFormat(Struct, array_like=True):
    plain: str
    title: str | None
    chains: tuple[int, ...]
    weight: int
    surprise: float
    personal: float
    evidence: float
    context: bytes


_encoder, _decoder = msgspec.msgpack.Encoder(), msgspec.msgpack.Decoder(Profile)
_FORMAT = NIL_PROFILE_FORMAT.to_bytes()


def encode(profile: Profile) -> bytes:
    return _FORMAT + _encoder.encode(profile)


def decode(stored: bytes) -> Profile:
    if stored[0] == NIL_PROFILE_FORMAT:
        return _decoder.decode(stored[1:])
    if stored[0] == 1:
        plain, *rest = msgspec.structs.astuple(msgspec.msgpack.decode(stored[1:], type=_FirstFormat))
        return Profile(analyse(plain, DEFAULT_LANGUAGE).name, *rest)
    raise InputError(
        f"NIL clusters were stored in format {stored[0]}, and this Onomast reads formats up to "
        f"{NIL_PROFILE_FORMAT}. Use the version that stored them, or a later one."
    )


def merged(profiles: Sequence[Profile]) -> Profile:
    if len(profiles) == 1:
        return profiles[0]
    total = traits = 0
    personal = evidence = 0.0
    title, chains, fullest = None, list[int](), profiles[0]
    for each in profiles:
        total += each.weight
        personal += each.personal * each.weight
        evidence += each.evidence * each.weight
        traits |= each.traits
        title = title or each.title
        chains += each.chains
        if each.weight > fullest.weight or each.name.plain != fullest.name.plain:
            fullest = min(fullest, each, key=lambda x: (fullness(x.name.plain), -x.weight, x.name.plain))
    distinct = set(chains)
    return Profile(
        name=fullest.name,
        title=title,
        chains=tuple(sorted(distinct)[:_CHAINS_KEPT]),
        weight=total - len(chains) + len(distinct),
        surprise=fullest.surprise,
        personal=personal / total,
        evidence=evidence / total,
        context=mean_context([x.context for x in profiles], [x.weight / total for x in profiles]),
        neighbours=fullest.neighbours,
        bearers=fullest.bearers,
        # Only a title joins a man and a woman, and then neither word says anything.
        traits=traits & ~EITHER_SEX if traits & EITHER_SEX == EITHER_SEX else traits,
        types=_mean_types([each for each in profiles if each.types]),
    )


def _mean_types(typed: Sequence[Profile]) -> bytes:
    if len({each.types for each in typed}) <= 1:
        return typed[0].types if typed else b""
    total = sum(each.weight for each in typed)
    weighted = ([share * each.weight for share in each.types] for each in typed)
    return bytes([round(sum(column) / total) for column in zip(*weighted, strict=True)])
