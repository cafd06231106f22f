"""The row that sets `forest` beside spaCy's EntityLinker.

Both link gum-train's mentions from the text, tokenising included, after warming up on other sets. The figure
is the ratio of the medians of three rounds. spaCy always has the test dump's entities.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import mean, median

from onomast.kb.layout import STATISTICS, Folder
from onomast.kb.manifest import seal_file
from onomast.records import Item
from onomast.scoring.queries import score
from ops.bench import inputs, real_size
from ops.bench.figures import Bench, Figure
from ops.bench.inputs import DEV
from ops.bench.measure import in_new_process

TIMED = "gum-train"
TRAINING_SENTENCES = 12_000
ROUNDS = 3
_LEAST = {"test dump": 12, "real size": 8.5}

Link = Callable[[Sequence[Item]], dict[str, str]]


def _ours(kb: Path) -> Link:
    from onomast import Linker

    linker = Linker(kb, ranker="forest", ids="wikipedia")
    return lambda items: inputs.labels(linker.link(items))


def _theirs(pipeline: Path) -> Link:
    import spacy

    from ops.bench.spacy_peer import link

    return partial(link, spacy.load(pipeline))


def _train(bench: Bench, kb: Path, out: Path) -> None:
    from ops.bench.spacy_peer import train

    items = [item for name in (TIMED, *DEV) for item in inputs.labelled(bench, name)[0]]
    train(kb, items, bench.scaled(TRAINING_SENTENCES), out)


def _run(bench: Bench, load: Callable[[], Link], sets: Sequence[str]) -> dict[str, tuple[float, float]]:
    """Each set's queries per CPU-second, and its accuracy. The sets before the timed one warm it up."""
    link, results = load(), {}
    for name in sets:
        items, gold = inputs.labelled(bench, name)
        items = items[: bench.scaled(len(items))]
        started = time.process_time()
        links = link(items)
        rate = len(links) / (time.process_time() - started)
        results[name] = rate, 100 * score({id: gold[id] for id in links}, links).accuracy
    return results


def trained_spacy(bench: Bench, kb: Path) -> Path:
    """Kept for as long as the dictionary, which is its names and priors, stays the same."""
    dictionary = seal_file(Folder(kb / STATISTICS).file("senses.data")).hex()[:8]
    name = f"spacy-{dictionary}-{bench.scaled(TRAINING_SENTENCES)}"
    return bench.cached(name, partial(in_new_process, _train, bench, kb))


def against_spacy(bench: Bench) -> Iterator[Figure]:
    sides = {size: partial(_ours, kb) for size, kb in real_size.both_kbs(bench).items()}
    sides["spaCy"] = partial(_theirs, trained_spacy(bench, inputs.kb(bench)))
    runs: dict[str, list[dict[str, tuple[float, float]]]] = {side: [] for side in sides}
    # The sides take turns, each in a new process, so that neither meets the timed text twice.
    for warm_up in (DEV, *[DEV[:1]] * (ROUNDS - 1)):
        for side, load in sides.items():
            runs[side].append(in_new_process(_run, bench, load, (*warm_up, TIMED)))
    rates = {side: [run[TIMED][0] for run in rounds] for side, rounds in runs.items()}
    for size, least in _LEAST.items():
        rounds = (f"{side} {' '.join(f'{rate:,.0f}' for rate in rates[side])}" for side in (size, "spaCy"))
        ratio = median(rates[size]) / median(rates["spaCy"])
        yield Figure(
            f"{size}: our queries a CPU-second over spaCy's", ratio, at_least=least, detail="; ".join(rounds)
        )
    yield Figure("spaCy's dev accuracy", mean(runs["spaCy"][0][name][1] for name in DEV), "%")
