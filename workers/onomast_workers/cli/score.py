"""`onomast score`: runs against gold, side by side."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from onomast.errors import InputError
from onomast_workers.cli.phrases import counted, say

_MATCHES = {"Spans": "span", "Links": "link", "Types": "type"}
_SUBSETS = {"All": None, "In KB": "in_kb", "NIL": "nil"}
_MEASURES = {
    "accuracy": "accuracy",
    "B³+ precision": "b3_plus_precision",
    "B³+ recall": "b3_plus_recall",
    "B³+ F1": "b3_plus_f1",
}
_ERRORS = {
    "gold not among the candidates": "gold_not_a_candidate",
    "wrong candidate": "wrong_candidate",
    "false NIL": "false_nil",
    "false link": "false_link",
}


def score(
    gold: Annotated[
        Path, typer.Argument(help="A table of query ids or spans with their links, or a NIF or CoNLL file.")
    ],
    answers: Annotated[
        list[Path], typer.Argument(help="One or more runs, in any format that `link` writes.")
    ],
    queries: Annotated[
        Path | None, typer.Option(help="A query file with offsets, to score found names against its gold.")
    ] = None,
    kb: Annotated[
        Path | None, typer.Option(help="Follow this KB's redirects, and also score the entities that it has.")
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print a JSON object on a line for each run.")
    ] = False,
    encoding: Annotated[str, typer.Option(help="The gold file's encoding. Answers are UTF-8.")] = "utf-8",
) -> None:
    """Score answers against gold: accuracy and B³+, or precision, recall and F1 for raw text."""
    from onomast.formats.gold import read_gold_labels, read_run_labels
    from onomast.scoring.runs import query_spans, score_run

    if kb is None:
        base, truths = None, read_gold_labels(gold, encoding=encoding)
    else:
        from onomast.kb.base import KnowledgeBase
        from onomast.scoring.entities import read_resolved_gold

        base = KnowledgeBase(kb)
        truths = read_resolved_gold(gold, base, encoding=encoding)
    spans = query_spans(queries, encoding) if queries else None
    results = []
    for path in answers:
        run = read_run_labels(path)
        try:
            results.append({"run": str(path), **score_run(truths, run, spans, kb=base)})
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        if unscored := results[-1].get("unscored"):
            say(
                f"{path}: left out {counted(unscored, 'answer')} in documents that the gold does not mention."
            )
    print("\n".join(map(json.dumps, results) if as_json else _aligned(list(_rows(results)))))


def _rows(results: Sequence[dict[str, Any]]) -> Iterator[list[str]]:
    yield ["", *(result["run"] for result in results)]
    yield from _measures(results)
    known = [result["known"] for result in results if "known" in result]
    if known and (absent := known[0]["absent"]):
        yield [f"\nThe KB lacks the entity of {counted(absent, 'gold mention')}. With those as NIL:"]
        yield from _measures(known)


def _measures(results: Sequence[dict[str, Any]]) -> Iterator[list[str]]:
    for heading, key in _MATCHES.items():
        parts = [result.get(key) for result in results]
        if count := next((part["gold"] for part in parts if part), 0):
            yield [f"{heading} ({count:,} in the gold)"]
            yield from (
                [f"  {name}", *_cells(parts, name.lower(), ".3f")] for name in ("precision", "recall", "F1")
            )
    if not any("accuracy" in result for result in results):
        return
    for heading, subset in _SUBSETS.items():
        parts = [result.get(subset) if subset else result for result in results]
        count = next(part["queries"] for part in parts if part and "queries" in part)
        yield [f"{heading} ({counted(count, 'query', 'queries')})"]
        for label, key in _MEASURES.items() if count else ():
            yield [f"  {label}", *_cells(parts, key, ".3f")]
    yield ["Errors"]
    for label, key in _ERRORS.items():
        yield [f"  {label}", *_cells([result.get("errors") for result in results], key, ",")]


def _cells(parts: Sequence[Any], key: str, layout: str) -> Iterator[str]:
    values = (part and part.get(key) for part in parts)
    return ("-" if value is None else format(value, layout) for value in values)


def _aligned(rows: list[list[str]]) -> Iterator[str]:
    widths = [max(len(row[at]) for row in rows if len(row) > 1) for at in range(len(rows[0]))]
    for label, *cells in rows:
        yield "  ".join([label.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]).rstrip()
