"""spaCy's EntityLinker, with the names, priors and entity texts of our KB, trained on the same articles."""

import random
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import spacy
from scipy.sparse import csr_matrix
from sklearn.decomposition import TruncatedSVD
from sklearn.preprocessing import normalize
from spacy.kb import InMemoryLookupKB
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Example

from onomast.arrays import Array, Rows
from onomast.kb import layout
from onomast.kb.base import KnowledgeBase
from onomast.kb.held_out import HeldOutKb
from onomast.languages.folding import name_keys
from onomast.linking.candidates.generation import sense_weights
from onomast.linking.candidates.variants import PAPER_SOURCES
from onomast.records import Item
from onomast.text.markup import readable

VECTOR_LENGTH = 64
CANDIDATES = 12
"""As many as `forest` reads for a name."""
_SENTENCES_IN_A_BATCH = 32
_SENTENCES_OF_AN_ARTICLE = 15
_LONGEST_SENTENCE = 80


def train(kb_path: Path, items: Sequence[Item], sentences: int, out: Path) -> None:
    """Save a pipeline that knows the items' names. Its network is spaCy's default one."""
    spacy.util.fix_random_seed(0)
    nlp = spacy.blank("en")
    nlp.add_pipe("sentencizer", config={"punct_chars": [".", "!", "?", "\n", "\n\n"]})
    kb = KnowledgeBase(kb_path)
    docs = list(islice(_training_sentences(nlp, HeldOutKb(kb_path)), sentences))
    random.Random(0).shuffle(docs)
    # spaCy looks names up as they are written, so it gets each spelling with what our folded lookup finds.
    names = {entity.text: entity.text for doc in docs for entity in doc.ents}
    for item in items:
        spans = _mentions(nlp, item)[1]
        names |= {span.text: query.name for span, query in zip(spans, item.queries or (), strict=True)}
    senses = kb.senses(name_keys(list(names.values())), CANDIDATES).rows
    # It answers NIL only for a name with no candidate, so our guesses from surnames would harm it.
    senses = senses.where((senses.data["links"] > 0) | (senses.data["sources"] & PAPER_SOURCES > 0))
    targets = kb.find_titles([entity.kb_id_ for doc in docs for entity in doc.ents])
    lookup = _lookup(nlp, kb, list(names), senses, np.union1d(senses.data["entity"], targets))
    linker = nlp.add_pipe("entity_linker", config={"entity_vector_length": VECTOR_LENGTH})
    linker.set_kb(lambda _: lookup)
    examples = [Example(doc.copy(), doc) for doc in docs]
    optimizer = nlp.initialize(lambda: examples)
    for batch in spacy.util.minibatch(examples, _SENTENCES_IN_A_BATCH):
        nlp.update(batch, drop=0.1, sgd=optimizer)
    nlp.to_disk(out)


def _training_sentences(nlp: Language, kb: HeldOutKb) -> Iterator[Doc]:
    articles = kb.articles()
    random.Random(0).shuffle(articles)
    for article in articles:
        doc = nlp(article.text[:20_000])
        links = [link for link in article.links if link[2] >= 0]
        titles = kb.titles(np.array([entity for _, _, entity in links], np.int64))
        spans = (doc.char_span(a, b, "NAME", title) for (a, b, _), title in zip(links, titles, strict=True))
        doc.ents = spacy.util.filter_spans(span for span in spans if span)
        linked = (sentence for sentence in doc.sents if len(sentence) <= _LONGEST_SENTENCE and sentence.ents)
        for sentence in islice(linked, _SENTENCES_OF_AN_ARTICLE):
            alone = Doc(nlp.vocab, [t.text for t in sentence], [bool(t.whitespace_) for t in sentence])
            first = sentence.start
            alone.ents = [
                Span(alone, e.start - first, e.end - first, "NAME", kb_id=e.kb_id_) for e in sentence.ents
            ]
            yield nlp(alone)


def _lookup(
    nlp: Language, kb: KnowledgeBase, names: list[str], senses: Rows, entities: Array
) -> InMemoryLookupKB:
    lookup = InMemoryLookupKB(nlp.vocab, VECTOR_LENGTH)
    titles = dict(zip(entities.tolist(), kb.titles(entities), strict=True))
    lookup.set_entities(list(titles.values()), kb.links(entities).tolist(), _vectors(kb, entities).tolist())
    for row, name in enumerate(names):
        if len(counts := sense_weights(senses[row])):
            candidates = [titles[entity] for entity in senses[row]["entity"].tolist()]
            lookup.add_alias(name, candidates, (counts / counts.sum()).tolist())
    return lookup


def _vectors(kb: KnowledgeBase, entities: Array) -> Array:
    """Latent semantic analysis of each entity's title, lead text and the words around its links."""
    weights = csr_matrix((len(entities), len(kb.idf)))
    for table in ("labels", "leads", "contexts"):
        rows, _ = kb.terms(table, entities)
        terms = rows.data >> layout.COUNT_BITS
        tf_idf = np.log1p(rows.data & layout.MAX_COUNT) * kb.idf[terms]
        weights += csr_matrix((tf_idf, terms, rows.ptr), weights.shape)
    vectors = normalize(TruncatedSVD(VECTOR_LENGTH, random_state=0).fit_transform(normalize(weights)))
    return vectors - vectors.mean(axis=0)


def _mentions(nlp: Language, item: Item) -> tuple[Doc, list[Span]]:
    doc = nlp.make_doc(readable(item.document))
    spans = [doc.char_span(q.start, q.end, "NAME", alignment_mode="expand") for q in item.queries or ()]
    doc.ents = spacy.util.filter_spans(spans)
    return doc, spans


def link(nlp: Language, items: Sequence[Item]) -> dict[str, str]:
    """Each query's title with underscores, or NIL. Queries within one token share their answer."""
    prepared = [_mentions(nlp, item) for item in items]
    links = {}
    for item, doc, (_, spans) in zip(items, nlp.pipe(doc for doc, _ in prepared), prepared, strict=True):
        for query, span in zip(item.queries or (), spans, strict=True):
            links[query.id] = doc[span.start].ent_kb_id_.replace(" ", "_") or "NIL"
    return links
