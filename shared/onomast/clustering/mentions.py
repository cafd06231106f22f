"""From the ranker's NIL answers to blocks and signatures. All that needs a text or a KB is done here."""

from collections.abc import Sequence
from hashlib import blake2b

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from onomast.clustering.contexts import ENTRY, WORDS, mention_contexts
from onomast.clustering.names import Name, analyse, word_lists
from onomast.clustering.profiles import Profile, encode
from onomast.clustering.traits import TYPE_SHARES, traits_of
from onomast.clustering.vocabulary import Vocabulary
from onomast.languages.folding import without_parentheses
from onomast.records import Clusterer, EntityType, NilMention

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
    type: EntityType = "UKN"
    """UKN when it is not known, since two known types that clash keep mentions apart."""

    @property
    def best_name(self) -> str:
        return without_parentheses(self.title) if self.title else self.full_name


Documents = Sequence[tuple[str, Sequence[NilInput]]]
"""Readable texts, each with its NIL answers."""


class _KnownName(Struct, frozen=True):
    """A name, with what the KB says of it."""

    name: Name
    block: str
    surprise: float
    bearers: int


def describe(clusterer: Clusterer, documents: Documents, vocabulary: Vocabulary) -> list[list[NilMention]]:
    """Each answer's block and signature, which depend on no other answer."""
    if clusterer == "name":
        return [
            [NilMention(BY_NAME + _digest(x.name, 12).hex(), b"") for x in found] for _, found in documents
        ]
    mentions = iter(_by_context([(text, found) for text, found in documents if found], vocabulary))
    return [[next(mentions) for _ in found] for _, found in documents]


def block_key(block: str) -> str:
    return BY_CONTEXT + block[:_BLOCK_CHARACTERS]


def _digest(text: str, size: int, key: bytes = b"") -> bytes:
    return blake2b(text.encode("utf-8", "surrogatepass"), digest_size=size, key=key).digest()


def _look_up(written: Sequence[str], vocabulary: Vocabulary) -> dict[str, _KnownName]:
    analyses = [analyse(name, vocabulary.language) for name in written]
    words = list({word for each in analyses for word in each.words})
    keys = vocabulary.folding.name_keys(words)
    rarity = dict(zip(words, vocabulary.rarity(keys).tolist(), strict=True))
    frequency = dict(zip(words, np.log2(vocabulary.counts(keys) + 1.0).astype(int).tolist(), strict=True))
    bearers = vocabulary.bearers([" ".join(each.words) for each in analyses]).tolist()
    return {
        each.name.written: _KnownName(
            replace(each.name, frequencies=bytes([frequency[word] for word in each.words])),
            block_key(each.block),
            float(sum(rarity[word] for word in each.words)),
            count,
        )
        for each, count in zip(analyses, bearers, strict=True)
    }


def _by_context(documents: Documents, vocabulary: Vocabulary) -> list[NilMention]:
    if not documents:
        return []
    spans = [[(each.start, each.end) for each in found] for _, found in documents]
    contexts = iter(mention_contexts([text for text, _ in documents], spans, vocabulary))
    names = _look_up(list({each.best_name for _, found in documents for each in found}), vocabulary)
    language, mentions = word_lists(vocabulary.language), []
    for text, found in documents:
        document = _digest(text, 16)
        for each in found:
            known, (context, neighbours) = names[each.best_name], next(contexts)
            chain = language.core(each.full_name)
            profile = Profile(
                name=known.name,
                title=each.title,
                chains=(int.from_bytes(_digest(chain, 8, document)),),
                weight=1,
                surprise=known.surprise,
                personal=float(each.type == "PER"),
                evidence=len(context) / (WORDS * ENTRY.itemsize),
                context=context,
                neighbours=neighbours,
                bearers=known.bearers,
                traits=traits_of(text, each.start, each.end, (each.name, each.full_name), language),
                types=TYPE_SHARES[each.type],
            )
            mentions.append(NilMention(known.block, encode(profile)))
    return mentions
