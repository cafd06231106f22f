"""The words of a block of pages, as arrays."""

from collections.abc import Sequence

import numpy as np

from onomast.arrays import Array, Counts, Indexes, Keys, offsets
from onomast.kb.building.dump import Page
from onomast.kb.building.wikitext import Article
from onomast.kernels import kernel
from onomast.languages.folding import exact_keys, words_of
from onomast.languages.language import Language
from onomast.languages.stemming import stem_words, stemmer_for
from onomast.text.tokens import CAPITAL, HYPHEN, LINK_END, NUMBER, SPACE, Tokens, tokenize

StoredTokens = Array
"""uint32: each token's word, as its number in the block, shifted past the two bits below."""
IS_CAPITAL, IN_PHRASE, TOKEN_BITS = 1, 2, 2

STOP_WORD_SHARE = 0.001
"""A word that makes up this much of a wiki's text, by its plain uses, is a stop word."""
_USES_PER_LINK = 30
"""A link on the word alone cancels so many plain uses. That keeps out names in scripts without capitals."""

_NO_STEMS = (np.empty(0, np.uint64), np.empty(0, np.uint64))
_stem_keys: dict[str, tuple[Keys, Keys]] = {}
"""By stemmer: the keys of the words that this process has stemmed, ascending, and those of their stems."""
_STEM_CACHE = 3_000_000


def text_arrays(
    pages: Sequence[Page], articles: Sequence[Article], language: Language
) -> tuple[dict[str, Array], list[str]]:
    """The tokens of each page's labels and then of its text, and where those parts and its links lie.

    Also the folded words that are frequent enough here to be stop words. A word that is so in the whole
    dump is so in some block.
    """
    parts: list[str] = []
    for page, article in zip(pages, articles, strict=True):
        labels, lead = "|".join([page.title, *article.labels]), article.lead
        parts += (f"{labels}|", lead, f"{article.text[len(lead) :]}|")
    text = "".join(parts)
    tokens = tokenize(text)
    # The marks alternate, and Latin-1 keeps a byte for each character.
    marks = np.flatnonzero(np.frombuffer(text.encode("latin-1", "replace"), np.uint8) <= ord(LINK_END))
    link_start, link_end = (
        np.searchsorted(tokens.start, marks[0::2]),
        np.searchsorted(tokens.start, marks[1::2]),
    )

    words, firsts = np.empty(len(tokens), np.uint32), np.empty(len(tokens), np.int32)
    firsts = firsts[: _number_words(tokens.key, np.full(len(tokens) + 1, -1, np.int32), words, firsts)]
    plain = np.zeros(len(firsts), np.int64)
    if language.is_learnt:
        plain = _plain_uses(tokens, words, link_start[link_end - link_start == 1], len(firsts))
    flags = IS_CAPITAL * (tokens.shape & CAPITAL > 0) + IN_PHRASE * (tokens.gap & ~(SPACE | HYPHEN) == 0)
    arrays = {
        "tokens": (words << TOKEN_BITS) | flags.astype(np.uint32),
        "word_keys": tokens.key[firsts],
        "word_powers": tokens.power[firsts],
        "word_stems": _stems(text, tokens, firsts, stemmer_for(language.code)),
        "word_counts": np.bincount(words, minlength=len(firsts)),
        "word_plain": plain,
        "parts": np.searchsorted(tokens.start, offsets(list(map(len, parts)))),
        "link_start": link_start,
        "link_end": link_end,
    }
    return arrays, _folded(text, tokens, firsts[plain >= STOP_WORD_SHARE * len(tokens)])


@kernel
def _number_words(keys: Keys, slots: Indexes, numbers: Indexes, firsts: Indexes) -> int:
    """Number the distinct keys in order of appearance, and return how many there are.

    Writes each token's number to `numbers`, and each number's first token to `firsts`. `slots` is a hash
    table with open addressing: longer than `keys`, and all -1 at first.
    """
    count = 0
    for i in range(len(keys)):
        # The top bits of a polynomial hash are the well-mixed ones.
        slot = int(keys[i] >> np.uint64(34)) % len(slots)
        while slots[slot] >= 0 and keys[firsts[slots[slot]]] != keys[i]:
            slot = (slot + 1) % len(slots)
        if slots[slot] < 0:
            slots[slot], firsts[count] = count, i
            count += 1
        numbers[i] = slots[slot]
    return count


def _plain_uses(tokens: Tokens, words: Indexes, linked_alone: Indexes, size: int) -> Counts:
    """By word: its uses without a capital, less a toll for each link on it. `words` is by token."""
    uses = np.bincount(words[tokens.shape & (CAPITAL | NUMBER) == 0], minlength=size)
    return uses - _USES_PER_LINK * np.bincount(words[linked_alone], minlength=size)


def _folded(text: str, tokens: Tokens, chosen: Indexes) -> list[str]:
    spans = zip(tokens.start[chosen].tolist(), tokens.end[chosen].tolist(), strict=True)
    return words_of(" ".join([text[start:end] for start, end in spans]))


def _stems(text: str, tokens: Tokens, chosen: Indexes, stemmer: str) -> Keys:
    order = np.argsort(tokens.key[chosen])
    keys, (known, stems) = tokens.key[chosen[order]], _stem_keys.get(stemmer, _NO_STEMS)
    if len(known) > _STEM_CACHE:
        known, stems = _NO_STEMS
    places = np.searchsorted(known, keys)
    is_new = np.searchsorted(known, keys, "right") == places
    new_stems = exact_keys(stem_words(stemmer, _folded(text, tokens, chosen[order[is_new]])))
    known, stems = np.insert(known, places[is_new], keys[is_new]), np.insert(stems, places[is_new], new_stems)
    _stem_keys[stemmer] = known, stems
    found = np.empty(len(keys), np.uint64)
    found[order] = stems[np.searchsorted(known, keys)]
    return found
