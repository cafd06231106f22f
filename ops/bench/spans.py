"""Scoring found names against the Fair benchmarks' labels, in which a name may have several right spans."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct, convert

_OPENING = re.compile(r"(?:[Tt]he )?[\"'“‘#@]?")
_CLOSING = re.compile(r"(?:['’]s)?[\"'”’.]?\Z")
_QUALIFIER = re.compile(r" \(.*\)$|, .*$")
KINDS = {"PER": "person", "ORG": "organisation", "GPE": "place", "LOC": "place"}


class Found(Struct):
    """Ours have a title, and the peers' a Wikidata id. NIL has neither."""

    doc_id: str
    start: int
    end: int
    title: str | None = None
    wikidata_id: str | None = None
    type: str | None = None


class Label(Struct):
    id: int
    start: int
    end: int
    name: bool
    wikidata_id: str | None
    label: str | None
    title: str | None
    """None if the dump lacks the entity."""
    type: list[str]
    parent: int | None
    optional: bool

    def is_answered_by(self, found: Found) -> bool:
        if self.title and found.title:
            bare = _QUALIFIER.sub("", found.title).lower()
            return found.title == self.title or bare == (self.label or "").lower()
        return bool(self.title) and found.wikidata_id == self.wikidata_id


class Quality(NamedTuple):
    """In percent."""

    span_f1: float
    link_f1: float
    type_accuracy: float


def rows_of(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text("utf-8").split("\n") if line]


def _core(text: str, span: Found | Label) -> tuple[int, int]:
    """Without what is a matter of convention: an article, quotes, a possessive and a last full stop."""
    start = _OPENING.match(text, span.start, span.end).end()
    return start, _CLOSING.search(text, start, span.end).start()


def _tally(text: str, scored: range, labels: list[Label], answers: list[Found]) -> Counter[str]:
    by_id, by_span, tally = {label.id: label for label in labels}, defaultdict(list), Counter()
    for label in labels:
        by_span[_core(text, label)].append(label)

    def root(label: Label) -> int:
        return label.id if label.parent is None else root(by_id[label.parent])

    spotted, linked = set(), set()
    for found in answers:
        here = by_span.get(_core(text, found), [])
        is_no_name = text[found.start : found.end].islower() or (here and not any(x.name for x in here))
        if is_no_name or found.start not in scored or found.end - 1 not in scored:
            continue
        right = [label for label in here if label.is_answered_by(found)]
        touched = here or [x for x in labels if x.start < found.end and found.start < x.end]
        is_beyond_the_dump = any(label.wikidata_id and not label.title for label in touched)
        is_link = bool(found.title or found.wikidata_id) and (bool(right) or not is_beyond_the_dump)
        kinds = here[0].type if here else []
        tally.update(
            spans=1, right_spans=bool(here), links=is_link, right_links=bool(right),
            typed=bool(kinds), right_types=KINDS.get(found.type) in kinds,
        )  # fmt: skip
        spotted.update(map(root, here))
        linked.update(map(root, right))
    for label in labels:
        if label.name and label.parent is None and not label.optional:
            known = bool(label.title)
            tally.update(
                gold_spans=1, found_spans=label.id in spotted,
                gold_links=known, found_links=known and label.id in linked,
            )  # fmt: skip
    return tally


def quality(folder: Path, answers: Iterable[Found]) -> Quality:
    texts, by_document = {row["id"]: row["text"] for row in rows_of(folder / "docs.jsonl")}, defaultdict(list)
    for found in answers:
        by_document[found.doc_id].append(found)
    tally = Counter()
    for row in rows_of(folder / "gold.jsonl"):
        labels = convert(row["mentions"], list[Label])
        tally.update(_tally(texts[row["doc_id"]], range(*row["scored"]), labels, by_document[row["doc_id"]]))

    def f1(kind: str) -> float:
        precision, recall = (
            tally[f"right_{kind}"] / tally[kind],
            tally[f"found_{kind}"] / tally[f"gold_{kind}"],
        )
        return 200 * precision * recall / (precision + recall)

    return Quality(f1("spans"), f1("links"), 100 * tally["right_types"] / max(tally["typed"], 1))
