"""Finding and linking names in news, beside spaCy's `en_core_web_sm`, which only finds them.

Each side takes 1,000 BBC articles, and then one short sentence again and again. spaCy runs its `ner`
component alone. The sides take turns, each in a new process with a warm page cache, and the figures are the
medians of three rounds.

That model is no package of PyPI. Install it, or name its folder in ONOMAST_SPACY_MODEL.
"""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import median

from onomast import Document, Item, Linker
from ops.bench import inputs, real_size
from ops.bench.figures import Bench, Figure
from ops.bench.measure import cpu_time, in_new_process

ROUNDS = 3
_WARM_UP, _REPEATS = 20, 300
_BOUNDS = {"test dump": (16, 4.5), "real size": (11, 4.5)}
"""The least ratio for news, and the most for the sentence."""
_Finders = tuple[Callable[[Sequence[str]], object], Callable[[str], object]]
"""For many texts, and for one."""


def ours(kb: Path) -> _Finders:
    linker = Linker(kb)
    return lambda texts: linker.link(Item(Document(str(n), x)) for n, x in enumerate(texts)), linker.link_text


def _theirs() -> _Finders:
    import spacy

    nlp = spacy.load(os.environ.get("ONOMAST_SPACY_MODEL", "en_core_web_sm"), enable=["ner"])
    return lambda texts: list(nlp.pipe(texts)), nlp


def _run(bench: Bench, load: Callable[[], _Finders]) -> tuple[float, float]:
    """Words a CPU-second, and CPU-milliseconds for a sentence alone."""
    texts, (many, one) = inputs.news(bench), load()
    many(texts[:_WARM_UP])
    texts = texts[_WARM_UP:][: bench.scaled(len(texts))]
    rate = sum(len(text.split()) for text in texts) / cpu_time(many, texts)
    return rate, 1000 * cpu_time(deque, map(one, [inputs.SENTENCE] * _REPEATS), maxlen=0) / _REPEATS


def _warm_run(bench: Bench, load: Callable[[], _Finders]) -> tuple[float, float]:
    """After one that brings its files into the page cache, from which a shared host drops what lies idle."""
    in_new_process(_run, bench, load)
    return in_new_process(_run, bench, load)


def against_spacy_ner(bench: Bench) -> Iterator[Figure]:
    sides = {size: partial(ours, kb) for size, kb in real_size.both_kbs(bench).items()} | {"spaCy": _theirs}
    rounds = [{side: _warm_run(bench, load) for side, load in sides.items()} for _ in range(ROUNDS)]
    rates, times = ({side: median(each[side][at] for each in rounds) for side in sides} for at in (0, 1))
    for size, (least, most) in _BOUNDS.items():
        detail = f"{rates[size]:,.0f} against {rates['spaCy']:,.0f}"
        ratio = rates[size] / rates["spaCy"]
        yield Figure(f"{size}: our words a CPU-second over spaCy's", ratio, at_least=least, detail=detail)
        detail = f"{times[size]:.2f} ms against {times['spaCy']:.2f}"
        ratio = times[size] / times["spaCy"]
        yield Figure(f"{size}: our time for one sentence over spaCy's", ratio, at_most=most, detail=detail)
