"""People, organisations and places outside news: as a build's models find them, and after `train`.

An answer is right if it overlaps a name of its type, as the sets differ on titles and articles. Answers of
other types, and names without a type, do not count. These sets were read while tuning.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from statistics import mean
from typing import Any

from msgspec import convert

from onomast import Document, Item, Linker
from onomast.training.labelled import LabelledSet, train
from ops.bench import inputs
from ops.bench.figures import Bench, Figure
from ops.bench.spans import KINDS, Found, rows_of

SETS = ("fiction", "tweets", "comments", "contracts")
Rows = Sequence[dict[str, Any]]


def typed_f1(names: Rows, answers: Iterable[Found]) -> float:
    by_document, found, wrong = defaultdict(list), set(), 0
    for number, name in enumerate(names):
        by_document[name["doc_id"]].append(number)
    for answer in (each for each in answers if each.type in KINDS):
        near = by_document[answer.doc_id]
        met = [n for n in near if names[n]["start"] < answer.end and answer.start < names[n]["end"]]
        if fitting := [n for n in met if names[n]["type"] == KINDS[answer.type] and n not in found]:
            found.add(fitting[0])
        else:
            wrong += all(names[n]["type"] for n in met)
    return 200 * len(found) / (len(found) + wrong + sum(bool(name["type"]) for name in names))


def _linked(linker: Linker, documents: Rows) -> list[Found]:
    answers = linker.link(Item(Document(row["id"], row["text"])) for row in documents)
    return [Found(each.doc_id, each.start, each.end, type=each.type) for each in answers]


def _read(bench: Bench, name: str, file: str) -> Rows:
    return rows_of(bench.data / "typed" / name / f"{file}.jsonl")


def typed_f1s(bench: Bench, linker: Linker) -> list[float]:
    """On each of SETS."""
    return [typed_f1(_read(bench, x, "gold"), _linked(linker, _read(bench, x, "docs"))) for x in SETS]


def against_peers(bench: Bench) -> Iterator[Figure]:
    scores = {"Onomast": typed_f1s(bench, Linker(inputs.kb(bench), ids="wikipedia"))}
    for peer, file in {"BERT": "bert", "spaCy": "spacy"}.items():
        runs = ((_read(bench, x, "gold"), convert(_read(bench, x, file), list[Found])) for x in SETS)
        scores[peer] = [typed_f1(*run) for run in runs]
    for name, values in scores.items():
        detail = ", ".join(f"{title} {value:.1f}" for title, value in zip(SETS, values, strict=True))
        yield Figure(f"{name}: typed F1", mean(values), "%", 65 if name == "Onomast" else None, None, detail)


def _written(path: Path, rows: Rows) -> Path:
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows), "utf-8")
    return path


def after_training(bench: Bench) -> Iterator[Figure]:
    """`train` on every other document, and typed F1 on the rest; and then the other way round."""
    kb, gains = inputs.kb(bench), []
    for name in ("fiction", "comments"):
        documents, spans, pairs = _read(bench, name, "docs"), defaultdict(list), []
        for span in _read(bench, name, "gold"):
            spans[span["doc_id"]].append(span)
        for seen, unseen in ((documents[::2], documents[1::2]), (documents[1::2], documents[::2])):
            with bench.scratch() as scratch:
                gold = _written(
                    scratch / "gold.jsonl", [{"doc_id": x["id"], "spans": spans[x["id"]]} for x in seen]
                )
                trained = train(kb, [LabelledSet(None, _written(scratch / "docs.jsonl", seen), gold)])
                (scratch / "model").write_bytes(trained.model)
                linkers = Linker(kb, ids="wikipedia"), Linker(kb, model=scratch / "model", ids="wikipedia")
            names = [span for row in unseen for span in spans[row["id"]]]
            pairs.append([typed_f1(names, _linked(linker, unseen)) for linker in linkers])
        before, after = map(mean, zip(*pairs, strict=True))
        gains.append(after - before)
        yield Figure(f"{name}: gain in typed F1", gains[-1], "points", detail=f"{before:.1f} to {after:.1f}")
    yield Figure("mean gain", mean(gains), "points", at_least=2)
