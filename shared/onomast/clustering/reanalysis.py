"""Keeping stored blocks and profiles in step with the text analysis that new mentions get."""

import json
from collections.abc import Collection, Mapping
from functools import cache
from hashlib import sha256

from msgspec.structs import replace

from onomast.clustering import names
from onomast.clustering.mentions import BY_NAME, block_key
from onomast.clustering.profiles import decode, encode
from onomast.clustering.traits import sex_in_names
from onomast.languages.folding import FOLDINGS, NEWEST, without_parentheses
from onomast.languages.known import LANGUAGES
from onomast.records import NilMention
from onomast.versions import BEHAVIOUR, NIL_PROFILE_FORMAT


@cache
def analysis_digest() -> str:
    """It changes with whatever decides a name's plain form and block: rules, folding and word lists.

    A change to the rules raises the behaviour version. A changed list is noticed even if that is forgotten.
    """
    lists = {
        f"{code}.{attribute}": sorted(words.items() if isinstance(words, Mapping) else words)
        for code, language in LANGUAGES.items()
        for attribute in dir(language)
        if isinstance(words := getattr(language, attribute), frozenset | Mapping)
        if words and not attribute.startswith("_")
    }
    analysis = [NIL_PROFILE_FORMAT, BEHAVIOUR, NEWEST.version, lists]
    return sha256(json.dumps(analysis, sort_keys=True).encode()).hexdigest()[:16]


def reanalysed(block: str, profile: bytes, spellings: Collection[str] = ()) -> NilMention:
    """A stored cluster or mention, with the block and the plain name that it would get today.

    `spellings` are its mentions' names. They help with format 1, which kept the plain name and no sex.
    """
    if block.startswith(BY_NAME) or not profile:
        return NilMention(block, profile)
    old = decode(profile)
    written = old.name.written
    if profile[0] == 1:
        old = replace(old, traits=sex_in_names(spellings, names.word_lists(old.name.language)))
        written = without_parentheses(old.title) if old.title else _as_written(written, block, spellings)
    new = names.analyse(written, old.name.language)
    known = dict(zip(old.name.plain.split(), old.name.frequencies, strict=False))
    frequencies = bytes(known.get(word, 0) for word in new.name.plain.split()) if known else b""
    name = replace(new.name, frequencies=frequencies)
    return NilMention(block_key(new.block), encode(replace(old, name=name)))


def _as_written(plain: str, block: str, spellings: Collection[str]) -> str:
    """The name behind a plain name of format 1, which had lost its commas and the marks on its letters."""
    words = plain.split()
    for spelling in spellings:
        analysis = names.analyse(spelling, names.DEFAULT_LANGUAGE)
        if FOLDINGS[1].words_of(" ".join(analysis.words)) == words:
            return spelling
    with_commas = (f"{' '.join(words[:cut])}, {' '.join(words[cut:])}" for cut in range(1, len(words)))
    for guess in (plain, *with_commas):
        if block_key(names.analyse(guess, names.DEFAULT_LANGUAGE).block) == block:
            return guess
    return plain
