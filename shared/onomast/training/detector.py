"""Fitting the name detector to a KB's held-out articles."""

from collections.abc import Sequence

import numpy as np

from onomast.arrays import Mask, numbered, offsets
from onomast.kb.held_out import HeldOutKb
from onomast.kb.layout import TrainingArticle
from onomast.languages.language import THE
from onomast.linking.mentions.analysis import Analysis, following, previous
from onomast.linking.mentions.learned.detector import LearnedDetector
from onomast.linking.mentions.learned.features import SpanFeatures
from onomast.linking.mentions.learned.titles import TitleWords
from onomast.text.tokens import SPACE, tokenize
from onomast.training.genres import Writer
from onomast.training.names import Kind, Piece, Sentence, Span, sentences_of
from onomast.trees.bagging import Sample
from onomast.trees.boosting import Boosting, fit_boosted
from onomast.versions import MODEL_FORMAT

RECIPE = Boosting(trees=110, depth=8, rate=0.2, features=0.35, shrinkage=10)
LEAST_LINKS = 1000
_MOST_ARTICLES = 2000
_DOCUMENTS_AT_ONCE = 300
_LEAST_USES = 10
"""A rarer word's neighbours would give its examples' labels away."""
_HIDDEN_LINKS, _HIDDEN_SHARES = (0, 1, 3, 10, 30, 100), (0.8, 0.5, 0.25, 0.1, 0.02, 0.0)
"""Other text has many more unknown names than Wikipedia's links have."""


def _labels(
    text: Analysis, features: SpanFeatures, documents: Sequence[Sequence[Piece]]
) -> tuple[Mask, Mask]:
    """By span: whether it is a name, and whether that is known."""
    pieces = [piece for document in documents for piece in (*document, Piece("\0"))]
    edges, kinds = offsets([len(piece.text) for piece in pieces]), np.array([piece.kind for piece in pieces])
    piece = np.searchsorted(edges, text.tokens.start, "right") - 1
    first, last = features.spans.first, features.spans.last - 1
    # An article before a name is a matter of convention.
    inner = np.minimum(first + ((text.classes[first] & THE > 0) & (kinds[piece[first]] == Kind.WORDS)), last)
    opens, closes = piece != previous(piece, -1), piece != following(piece, -1)
    is_whole = (kinds[piece[last]] == Kind.NAME) & closes[last]
    is_name = is_whole & (piece[first] == piece[last]) & opens[first]
    nearly = is_whole & ~is_name & (piece[inner] == piece[last]) & opens[inner]
    doubts, names = (np.append(0, np.cumsum(kinds[piece] == kind)) for kind in (Kind.DOUBTFUL, Kind.NAME))
    is_doubtful = (doubts[last + 1] > doubts[first]) & (names[last + 1] == names[first])
    return is_name, ~is_doubtful & ~nearly


def _beside_names(kb: HeldOutKb, titles: TitleWords, articles: Sequence[list[Sentence]]) -> TitleWords:
    """With how often each word follows a name, as "said" does and "the" does not, or leads to one."""
    pieces = [piece for article in articles for sentence in article for piece in sentence]
    tokens = tokenize("".join([piece.text for piece in pieces]), kb.folding)
    piece = np.searchsorted(offsets([len(piece.text) for piece in pieces]), tokens.start, "right") - 1
    in_name = np.array([piece.kind == Kind.NAME for piece in pieces], bool)[piece]
    (keys, word), spaced = numbered(tokens.key), tokens.gap == SPACE
    for is_spaced, is_beside in ((spaced, previous(in_name)), (following(spaced), following(in_name))):
        uses, beside = (np.bincount(word, is_spaced & ~in_name & each) for each in (True, is_beside))
        titles = titles.with_trait(
            keys[uses >= _LEAST_USES], ((beside + 0.5) / (uses + 4))[uses >= _LEAST_USES]
        )
    return titles


def sample_of(
    kb: HeldOutKb, titles: TitleWords, articles: Sequence[list[Sentence]], seed: int
) -> tuple[Sample, tuple[str, ...]]:
    random = np.random.default_rng(seed)
    writer = Writer(kb, articles, seed)
    documents = [document for article in articles for document in writer.documents(article)]
    meant = np.array([piece.entity for each in documents for piece in each if piece.entity >= 0], np.int64)
    hidden = np.zeros(kb.pages, bool)
    hidden[meant] = random.random(kb.pages)[meant] < np.interp(kb.links(meant), _HIDDEN_LINKS, _HIDDEN_SHARES)
    kb.disguise(hidden, np.zeros(kb.pages, bool))
    parts = []
    for start in range(0, len(documents), _DOCUMENTS_AT_ONCE):
        some = documents[start : start + _DOCUMENTS_AT_ONCE]
        text = Analysis.of(kb, ["".join([piece.text for piece in each]).replace("\t", "|") for each in some])
        features = SpanFeatures(kb, text, titles)
        is_name, known = _labels(text, features, some)
        values = features.values()
        parts.append(Sample.of(values[known], is_name[known], np.zeros(known.sum(), np.int64), 1))
    return Sample.joined(parts), features.names


def fit_detector(
    kb: HeldOutKb,
    titles: TitleWords,
    articles: Sequence[TrainingArticle],
    spans: Sequence[list[Span]],
    seed: int,
) -> LearnedDetector | None:
    """None if the articles have too few links."""
    articles = articles[:_MOST_ARTICLES]
    if sum(len(article.links) for article in articles) < LEAST_LINKS:
        return None
    sentences = [sentences_of(article.text, its) for article, its in zip(articles, spans, strict=False)]
    titles = _beside_names(kb, titles, sentences)
    sample, names = sample_of(kb, titles, sentences, seed)
    trained_on = f"{int(sample.labels.sum()):,} names in {len(articles):,} of the dump's articles"
    return LearnedDetector(MODEL_FORMAT, trained_on, fit_boosted(sample, names, RECIPE, seed), titles)
