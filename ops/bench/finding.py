"""Finding and linking names in news, beside spaCy's `en_core_web_sm`, which only finds them.

That model is no package of PyPI. Install it, or name its folder in ONOMAST_SPACY_MODEL.
"""

import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from statistics import median

from onomast import Document, Item, Linker
from onomast.formats.corpus import Corpus
from ops.bench import inputs
from ops.bench.figures import Bench, Figure
from ops.bench.measure import in_new_process

ROUNDS = 3
_WARM_UP, _SENTENCES = 20, 300
_Finders = tuple[Callable[[Sequence[str]], object], Callable[[str], object]]
"""For many texts, and for one."""


def _ours(bench: Bench) -> _Finders:
    linker = Linker(inputs.kb(bench))
    return lambda texts: linker.link(Item(Document(str(n), x)) for n, x in enumerate(texts)), linker.link_text


def _theirs(_: Bench) -> _Finders:
    import spacy

    nlp = spacy.load(os.environ.get("ONOMAST_SPACY_MODEL", "en_core_web_sm"), enable=["ner"])
    return lambda texts: list(nlp.pipe(texts)), nlp


def _run(bench: Bench, load: Callable[[Bench], _Finders]) -> tuple[float, float]:
    """Words a CPU-second, and CPU-milliseconds for a sentence alone."""
    with Corpus.read(None, bench.data / "corpora" / "bbc.tar.gz") as corpus:
        texts = [item.document.text for item in corpus.items()]
    many, one = load(bench)
    many(texts[:_WARM_UP])
    texts = texts[_WARM_UP:][: bench.scaled(len(texts))]
    sentences = [each for text in texts for each in re.split(r"(?<=\.) ", text)[2:3]][:_SENTENCES]
    started = time.process_time()
    many(texts)
    between = time.process_time()
    for sentence in sentences:
        one(sentence)
    words = sum(len(text.split()) for text in texts)
    return words / (between - started), 1000 * (time.process_time() - between) / len(sentences)


def against_spacy_ner(bench: Bench) -> Iterator[Figure]:
    inputs.kb(bench)
    rounds = [[in_new_process(_run, bench, load) for load in (_ours, _theirs)] for _ in range(ROUNDS)]
    (our_rate, our_time), (their_rate, their_time) = (
        map(median, zip(*side, strict=True)) for side in zip(*rounds, strict=True)
    )
    detail = f"{our_rate:,.0f} against {their_rate:,.0f}"
    yield Figure("our words a CPU-second over spaCy's", our_rate / their_rate, at_least=10, detail=detail)
    detail = f"{our_time:.1f} ms against {their_time:.1f}"
    yield Figure("our time for one sentence over spaCy's", our_time / their_time, at_most=1.5, detail=detail)
