"""From the ranker's NIL answers to blocks and signatures. All that needs a text or a KB is done here."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from hashlib import blake2b
from itertools import islice

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from onomast.clustering.contexts import ENTRY, WORDS, MentionContexts, mention_contexts
from onomast.clustering.names import Name, analyse, word_lists
from onomast.clustering.profiles import EITHER_SEX, Profile, encode, merged
from onomast.clustering.traits import TYPE_SHARES, traits_of
from onomast.clustering.vocabulary import Vocabulary
from onomast.languages.folding import without_parentheses
from onomast.languages.language import Language
from onomast.records import Clusterer, EntityType, NilMention

BY_NAME, BY_CONTEXT = "name:", "context:"
_BLOCK_CHARACTERS = 40
_FULL_CONTEXT = WORDS * ENTRY.itemsize


class NilInput(Struct, frozen=True, gc=False):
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


class _KnownName(Struct, frozen=True, gc=False):
    """A name, with what the KB says of it."""

    name: Name
    block: str
    surprise: float
    bearers: int


def describe(clusterer: Clusterer, documents: Documents, vocabulary: Vocabulary) -> list[list[NilMention]]:
    """Each answer's block and signature, which depend on no other document."""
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
            replace(each.name, frequencies=bytes(map(frequency.__getitem__, each.words))),
            block_key(each.block),
            float(sum(map(rarity.__getitem__, each.words))),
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
    language = word_lists(vocabulary.language)
    return [
        mention
        for text, found in documents
        for mention in _of_document(text, found, list(islice(contexts, len(found))), names, language)
    ]


def _of_document(
    text: str,
    found: Sequence[NilInput],
    contexts: Sequence[MentionContexts],
    names: Mapping[str, _KnownName],
    language: Language,
) -> list[NilMention]:
    """A chain's mentions are merged here, by the workers, and get one signature. Clustering is serial."""
    traits = [traits_of(text, x.start, x.end, (x.name, x.full_name), language) for x in found]
    keys = [(x.full_name, x.title, its & EITHER_SEX) for x, its in zip(found, traits, strict=True)]
    chains: dict[tuple[str, str | None, int], list[int]] = defaultdict(list)
    for _, _, index in sorted([(x.start, x.end, index) for index, x in enumerate(found)]):
        chains[keys[index]].append(index)
    document, mentions = _digest(text, 16), {}
    for key, members in chains.items():
        first, profiles = found[members[0]], []
        known = names[first.best_name]
        chain = (int.from_bytes(_digest(language.core(first.full_name), 8, document)),)
        for index in members:
            type, context = found[index].type, contexts[index]
            personal, evidence = float(type == "PER"), len(context.topic) / _FULL_CONTEXT
            profiles.append(
                Profile(
                    known.name, first.title, chain, 1, known.surprise, personal, evidence,
                    context.topic, context.neighbours, known.bearers, traits[index], TYPE_SHARES[type],
                )
            )  # fmt: skip
        mentions[key] = NilMention(known.block, encode(merged(profiles)))
    return [mentions[key] for key in keys]
