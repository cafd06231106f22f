"""TAC-KBP's measures, and the kinds of error behind them."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Set

from msgspec import Struct

from onomast.errors import InputError, quoted
from onomast.formats.gold import Label, is_nil
from onomast.records import Ids

_REFERENCE_ID = re.compile(r"E[0-9]+")
_WIKIDATA_ID = re.compile(r"Q[0-9]+")
_KINDS: dict[Ids, str] = {"wikipedia": "titles", "reference": "reference ids", "wikidata": "Wikidata ids"}


class Measures(Struct, frozen=True):
    """Fractions from 0 to 1. They are 0 where there are no queries."""

    queries: int
    accuracy: float
    b3_plus_precision: float
    b3_plus_recall: float
    b3_plus_f1: float


class Scores(Measures, frozen=True):
    """The measures over all queries, and over those whose gold is in the KB or NIL."""

    in_kb: Measures
    nil: Measures


class Errors(Struct, frozen=True):
    """Counts of wrong answers. Each is of exactly one kind."""

    gold_not_a_candidate: int | None
    """None if the answers list no candidates. Such errors then count under the next two kinds."""
    wrong_candidate: int
    false_nil: int
    false_link: int


def score(gold: Mapping[str, str], system: Mapping[str, str]) -> Scores:
    """Accuracy and B³+ as TAC-KBP defines them. Extra answers are dropped; a missing one voids the run."""
    if missing := [id for id in gold if id not in system]:
        raise InputError(
            f"{len(missing):,} of the gold's {len(gold):,} queries have no answer, "
            f"such as {quoted(missing[0])}. "
            "A missing query voids a run. Check that both files are for the same queries."
        )
    pairs = Counter((label, system[id]) for id, label in gold.items())
    gold_sizes = Counter(gold.values())
    system_sizes = Counter(system[id] for id in gold)

    def measures(subset: Collection[tuple[str, str]]) -> tuple[int, float, float, float, float]:
        total = sum(pairs[pair] for pair in subset)
        right = [(pairs[pair], *pair) for pair in subset if _agree(*pair)]
        if not right:
            return total, 0.0, 0.0, 0.0, 0.0
        precision = sum(count * count / system_sizes[answer] for count, _, answer in right) / total
        recall = sum(count * count / gold_sizes[truth] for count, truth, _ in right) / total
        accuracy = sum(count for count, _, _ in right) / total
        return total, accuracy, precision, recall, 2 * precision * recall / (precision + recall)

    return Scores(
        *measures(pairs),
        in_kb=Measures(*measures([pair for pair in pairs if not is_nil(pair[0])])),
        nil=Measures(*measures([pair for pair in pairs if is_nil(pair[0])])),
    )


def _agree(truth: str, answer: str) -> bool:
    return truth == answer or (is_nil(truth) and is_nil(answer))


def links_for(gold: Mapping[str, str], run: Mapping[str, Label]) -> dict[str, str]:
    """A run's links in the gold's own terms, where its lines give an entity's title and its ids."""
    truths = set(gold.values())
    kind = kind_of_ids(truths)
    links = {id: in_terms_of(label, gold[id], truths, kind) for id, label in run.items() if id in gold}
    found = kind_of_ids(set(links.values()))
    if kind and found and found != kind:
        raise InputError(
            f"the answers are {_KINDS[found]} and the gold's are not. Link again with --ids {kind}."
        )
    return links


def in_terms_of(label: Label, truth: str, truths: Set[str], kind: Ids | None) -> str:
    """The name of the answer's entity that the gold uses, or else the one of the gold's kind."""
    if is_nil(label.link):
        return label.link
    # A link such as wikipedia:1984 says that the bare title or id is another entity's.
    withheld = label.link.partition(":")[2] if label.link.partition(":")[0] in _KINDS else None
    names = [
        name
        for name in (label.link, label.kb_id, label.wikidata_id, label.title)
        if name and name != withheld
    ]
    if truth in names:
        return truth
    of_kind = (name for name in names if _kind(name) == kind)
    return next((name for name in names if name in truths), None) or next(of_kind, label.link)


def kind_of_ids(labels: Set[str]) -> Ids | None:
    """What most are, as E1 is also a title and users add their own ids. None if all are NIL."""
    kinds = Counter(_kind(label) for label in labels if not is_nil(label))
    return max(_KINDS, key=kinds.__getitem__) if kinds else None


def _kind(link: str) -> Ids:
    if _REFERENCE_ID.fullmatch(link):
        return "reference"
    return "wikidata" if _WIKIDATA_ID.fullmatch(link) else "wikipedia"


def break_down(gold: Mapping[str, str], run: Mapping[str, Label]) -> Errors:
    links = links_for(gold, run)
    kinds: Counter[str] = Counter()
    for id, truth in gold.items():
        candidates = run[id].candidates
        if _agree(truth, links[id]):
            continue
        if is_nil(truth):
            kinds["false link"] += 1
        elif candidates is not None and truth not in candidates and _kind(truth) != "wikidata":
            kinds["not a candidate"] += 1
        else:
            kinds["false NIL" if is_nil(links[id]) else "wrong candidate"] += 1
    # Candidates are listed without their Wikidata ids.
    listed = kind_of_ids(set(gold.values())) != "wikidata" and any(
        label.candidates is not None for label in run.values()
    )
    return Errors(
        kinds["not a candidate"] if listed else None,
        kinds["wrong candidate"],
        kinds["false NIL"],
        kinds["false link"],
    )
