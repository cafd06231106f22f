"""From the ranker's NIL answers to blocks and signatures."""

from collections.abc import Sequence
from functools import lru_cache
from hashlib import blake2b

from msgspec import Struct

from onomast.clustering.contexts import ENTRY, WORDS, Rarity, mention_contexts
from onomast.clustering.names import block_of, plain_name
from onomast.clustering.profiles import Profile, encode
from onomast.languages.folding import name_keys
from onomast.records import Clusterer, NilMention

BY_NAME, BY_CONTEXT = "name:", "context:"
_BLOCK_CHARACTERS = 40


class NilInput(Struct, frozen=True):
    name: str
    """As written in the document."""
    full_name: str
    """The longest coreferent name in the document, or an acronym's long form; else the name."""
    start: int
    end: int
    title: str | None = None
    """The Wikipedia entity that the ranker chose, which the reference KB lacks."""
    is_person: bool = False


def _digest(text: str, size: int, key: bytes = b"") -> bytes:
    return blake2b(text.encode("utf-8", "surrogatepass"), digest_size=size, key=key).digest()


@lru_cache(1 << 15)
def _analysed(name: str) -> tuple[str, str]:
    return plain_name(name), BY_CONTEXT + block_of(name)[:_BLOCK_CHARACTERS]


def _surprises(names: set[str], rarity: Rarity) -> dict[str, float]:
    words = list({word for name in names for word in name.split()})
    rarities = dict(zip(words, rarity(name_keys(words)).tolist(), strict=True))
    return {name: float(sum(rarities[word] for word in name.split())) for name in names}


def describe(
    clusterer: Clusterer, documents: Sequence[tuple[str, Sequence[NilInput]]], rarity: Rarity
) -> list[list[NilMention]]:
    """Documents are readable texts with their NIL answers. A mention depends on no other answer."""
    if clusterer == "name":
        return [
            [NilMention(BY_NAME + _digest(x.name, 12).hex(), b"") for x in found] for _, found in documents
        ]
    mentions = iter(_by_context([(text, found) for text, found in documents if found], rarity))
    return [[next(mentions) for _ in found] for _, found in documents]


def _by_context(documents: Sequence[tuple[str, Sequence[NilInput]]], rarity: Rarity) -> list[NilMention]:
    if not documents:
        return []
    spans = [[(each.start, each.end) for each in found] for _, found in documents]
    contexts = mention_contexts([text for text, _ in documents], spans, rarity)
    names = [_analysed(each.title or each.full_name) for _, found in documents for each in found]
    surprises = _surprises({name for name, _ in names}, rarity)
    mentions: list[NilMention] = []
    for text, found in documents:
        document = _digest(text, 16)
        for each in found:
            (name, block), context = names[len(mentions)], contexts[len(mentions)]
            chain = int.from_bytes(_digest(each.full_name, 8, document))
            evidence = len(context) / (WORDS * ENTRY.itemsize)
            profile = Profile(
                name, each.title, (chain,), 1, surprises[name], float(each.is_person), evidence, context
            )
            mentions.append(NilMention(block, encode(profile)))
    return mentions
