"""Finding the entities of a user's list, matching its rows to articles, and the cost of a long list.

The rules and weights of `lists/matching.py` and `linking/listed/` were set by reading the errors on these
very lists and texts, so other ones will score somewhat lower.
"""

import csv
import gzip
import json
import random
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

import numpy as np

from onomast import Document, Item, Linker
from onomast.kb.base import KnowledgeBase
from onomast.kb.titles import bare_title
from onomast.kb.types import PERSON
from onomast.languages.folding import name_keys
from onomast.lists.files import read_entities
from onomast.records import Answer
from ops.bench import inputs
from ops.bench.figures import Bench, Figure
from ops.bench.measure import MB, in_new_process, measure, onomast
from ops.bench.spans import rows_of

ROWS = 1_000_000
_SETS = ("news-fair", "wiki-fair")
_LEGAL_FORMS = ("Ltd", "Inc.", "GmbH", "S.A.", "LLC", "Holdings plc", "Trading Co.", "Technologies")


def _f1(precision: float, recall: float) -> float:
    return 200 * precision * recall / (precision + recall or 1)


def _finance(bench: Bench) -> list[Item]:
    with gzip.open(bench.data / "lists/finance.jsonl.gz") as lines:
        return [Item(Document(row["id"], row["text"])) for row in map(json.loads, lines)]


def _scores(folder: Path, linker: Linker, ids: set[str]) -> tuple[float, float, float]:
    """F1 and precision of mentions, and F1 of pairs of a document and an entity.

    An answer is right if it overlaps any label of its entity. Only outermost names need be found.
    """
    gold = {row["doc_id"]: row for row in rows_of(folder / "gold.jsonl")}
    labels = [
        ((doc_id, id), label)
        for doc_id, row in gold.items()
        for label in row["mentions"]
        if (id := f"W{label['wikidata_id']}") in ids
    ]
    needed = [(pair, x) for pair, x in labels if x["name"] and x["parent"] is None and not x["optional"]]
    answers = linker.link(Item(Document(row["id"], row["text"])) for row in rows_of(folder / "docs.jsonl"))
    answers = [
        x for x in answers if gold[x.doc_id]["scored"][0] <= x.start < x.end <= gold[x.doc_id]["scored"][1]
    ]

    def meet(answer: Answer, pair: tuple[str, str], label: dict) -> bool:
        return (
            pair == (answer.doc_id, answer.own_id)
            and answer.start < label["end"]
            and label["start"] < answer.end
        )

    precision = mean(any(meet(answer, *label) for label in labels) for answer in answers)
    recall = mean(any(meet(answer, *label) for answer in answers) for label in needed)
    found = {(answer.doc_id, answer.own_id) for answer in answers}
    right, wanted = ({pair for pair, _ in some} for some in (labels, needed))
    pairs = _f1(len(found & right) / len(found), len(found & wanted) / len(wanted))
    return _f1(precision, recall), 100 * precision, pairs


def _watched(bench: Bench, kb: Path) -> list[float]:
    ids = {entity.id for entity in read_entities(bench.data / "lists/watched.csv")}
    linker = Linker(kb, only_own=True)
    return np.mean([_scores(bench.data / "raw" / name, linker, ids) for name in _SETS], axis=0).tolist()


def accuracy(bench: Bench) -> Iterator[Figure]:
    lists = bench.data / "lists"
    with bench.scratch() as scratch:
        measure(onomast("kb", "add", inputs.kb_copy(bench, scratch / "watched"), lists / "watched.csv"))
        mentions, precision, pairs = _watched(bench, scratch / "watched")
        yield Figure(
            "a list with Wikipedia: mentions", mentions, "F1", 87, detail=f"precision {precision:.1f}"
        )
        yield Figure("a list with Wikipedia: documents", pairs, "F1", 90)

        usage = measure(
            onomast("kb", "build", "--entities", lists / "watched.csv", "--out", scratch / "alone")
        )
        mentions, precision, pairs = _watched(bench, scratch / "alone")
        yield Figure("the list alone: mentions", mentions, "F1", 78, detail=f"built in {usage}")
        yield Figure("the list alone: precision", precision, "%", 92)
        yield Figure("the list alone: documents", pairs, "F1")

        matched = measure(onomast("match", lists / "legislators.csv", "--kb", inputs.kb(bench))).stdout
        with (lists / "legislators-gold.csv").open(encoding="utf-8") as lines:
            gold = {(row["id"], row["title"]) for row in csv.DictReader(lines) if row["title"] != "NIL"}
        found = {
            (row["id"], row["same_as"]) for row in csv.DictReader(matched.splitlines()) if row["same_as"]
        }
        precision, recall = len(found & gold) / len(found), len(found & gold) / len(gold)
        yield Figure("match", _f1(precision, recall), "F1", 94)
        yield Figure("match: precision", 100 * precision, "%", 95)

        measure(onomast("kb", "add", inputs.kb_copy(bench, scratch / "companies"), lists / "companies.csv"))
        companies = list(read_entities(lists / "companies.csv"))
        keys = name_keys([each.name for each in companies]).tolist()
        spelt = {(key, each.id) for key, each in zip(keys, companies, strict=True)}
        answers = Linker(scratch / "companies").link(_finance(bench))
        named = zip(name_keys([answer.name for answer in answers]).tolist(), answers, strict=True)
        got = [(key, answer.own_id) in spelt for key, answer in named if key in keys]
        yield Figure(
            "listed names that get their ticker", 100 * mean(got), "%", 95, detail=f"of {len(got):,}"
        )


def write_long_list(kb: Path, rows: int, path: Path) -> None:
    """Half people and half firms, of the words of Wikipedia's titles, so that many have namesakes there."""
    wikipedia, generator = KnowledgeBase(kb), random.Random(0)
    sample = np.array(generator.sample(range(wikipedia.pages), min(wikipedia.pages, 300_000)))
    titles = [[x for x in bare_title(title).split() if x.isalpha()] for title in wikipedia.titles(sample)]
    people = [
        x for x, type in zip(titles, wikipedia.types(sample), strict=True) if type == PERSON and len(x) > 1
    ]
    words = [word for title in titles for word in title]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "name", "type", "description"])
        for row in range(rows):
            (given, *_), (middle, *_), (*_, surname) = generator.choices(people, k=3)
            firm = f"{' '.join(generator.choices(words, k=2)).title()} {generator.choice(_LEGAL_FORMS)}"
            person = f"{surname}, {given} {middle}" if row % 4 else f"{given} {surname}"
            name, type = (firm, "company") if row % 2 else (person, "person")
            writer.writerow([f"R{row}", name, type, " ".join(generator.choices(words, k=8)).lower()])


def million_rows(bench: Bench) -> Iterator[Figure]:
    rows = bench.scaled(ROWS)
    with bench.scratch() as scratch:
        write_long_list(inputs.kb(bench), rows, scratch / "list.csv")
        usage = measure(onomast("kb", "add", inputs.kb_copy(bench, scratch / "kb"), scratch / "list.csv"))
        yield Figure(f"adding {rows:,} rows", usage.wall, "s", at_most=200, detail=str(usage))
        yield Figure("its memory", usage.memory / MB, "MB", at_most=1600)
        items = _finance(bench)
        # The machine's other work only ever adds to a time, so the least of three is taken for each.
        kbs = (inputs.kb(bench), scratch / "kb")
        without, listed = np.min(
            [[in_new_process(inputs.linking_time, kb, items[:5], items) for kb in kbs] for _ in range(3)],
            axis=0,
        )
        yield Figure(
            "time of linking", listed / without, at_most=1.45, detail=f"{listed:.2f} and {without:.2f} CPU-s"
        )
