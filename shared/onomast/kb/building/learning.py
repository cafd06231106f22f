"""A KB's text analysis. For a language without word lists of its own, it is learnt from the dump."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from onomast.arrays import Counts, KeyIndex, pick
from onomast.kb.building.block_text import STOP_WORD_SHARE
from onomast.kb.building.dump import Site
from onomast.kb.building.prose import Prose
from onomast.languages.analysis import TextAnalysis
from onomast.languages.endings import learn_endings
from onomast.languages.folding import NEWEST, exact_keys, words_of
from onomast.languages.known import language_of
from onomast.languages.stemming import stemmer_for

_MOST_LETTERS, _LEAST_LETTER_SHARE, _SPELLED_ARTICLES = 48, 0.002, 200
_MOST_STOP_WORDS, _LEAST_STOP_WORD_USES = 150, 30


def analysis_of(site: Site, sample: Sequence[Prose]) -> TextAnalysis:
    """All but a learnt language's stop words, which need the whole dump's counts."""
    language = language_of(site.language)
    stop_words = tuple(sorted(language.stopwords))
    analysis = TextAnalysis(NEWEST.version, stemmer_for(site.language), stop_words, site.capital_titles)
    if not language.is_learnt:
        return analysis
    endings = learn_endings(pair for prose in sample for pair in prose.word_pairs)
    return replace(analysis, endings=endings, alphabet=_alphabet(sample) or analysis.alphabet)


def _alphabet(sample: Sequence[Prose]) -> str:
    counts = Counter("".join(word for prose in sample[:_SPELLED_ARTICLES] for word in words_of(prose.text)))
    least = _LEAST_LETTER_SHARE * counts.total()
    letters = [letter for letter, count in counts.most_common() if count >= least and not letter.isnumeric()]
    return "".join(sorted(letters[:_MOST_LETTERS]))


def stop_words_among(frequent: Sequence[str], words: KeyIndex, plain: Counts, total: int) -> list[str]:
    """`plain` has each of `words`' plain uses in the dump, which has `total` words."""
    uses = pick(plain, words.find(exact_keys(frequent)))
    order = np.argsort(-uses, kind="stable")[:_MOST_STOP_WORDS]
    return [
        frequent[i] for i in order.tolist() if uses[i] >= max(STOP_WORD_SHARE * total, _LEAST_STOP_WORD_USES)
    ]
