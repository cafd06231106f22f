"""`onomast score`: runs against gold, side by side."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from onomast.errors import InputError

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
    gold: Annotated[Path, typer.Argument(help="A TAC gold file: query id and link on each line.")],
    answers: Annotated[
        list[Path], typer.Argument(help="One or more runs, in any format that `link` writes.")
    ],
    as_json: Annotated[
        bool, typer.Option("--json", help="Print a JSON object on a line for each run.")
    ] = False,
    encoding: Annotated[str, typer.Option(help="The gold file's encoding. Answers are UTF-8.")] = "utf-8",
) -> None:
    """Score answers against gold: accuracy, B³+ and the kinds of error."""
    import msgspec

    from onomast.formats.gold import read_gold, read_run
    from onomast.scoring import queries as scoring

    truths = read_gold(gold, encoding=encoding)
    results = []
    for path in answers:
        run = read_run(path)
        try:
            scores = scoring.score(truths, scoring.links_for(truths, run))
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        errors = msgspec.to_builtins(scoring.break_down(truths, run))
        results.append({"run": str(path), **msgspec.to_builtins(scores), "errors": errors})
    print("\n".join(map(json.dumps, results) if as_json else _aligned(list(_rows(results)))))


def _rows(results: Sequence[dict[str, Any]]) -> Iterator[list[str]]:
    yield ["", *(result["run"] for result in results)]
    for heading, subset in _SUBSETS.items():
        parts = [result[subset] if subset else result for result in results]
        count = parts[0]["queries"]
        yield [f"{heading} ({count:,} {'query' if count == 1 else 'queries'})"]
        for label, key in _MEASURES.items() if count else ():
            yield [f"  {label}", *(f"{part[key]:.3f}" for part in parts)]
    yield ["Errors"]
    for label, key in _ERRORS.items():
        counts = (result["errors"][key] for result in results)
        yield [f"  {label}", *("-" if count is None else f"{count:,}" for count in counts)]


def _aligned(rows: list[list[str]]) -> Iterator[str]:
    widths = [max(len(row[at]) for row in rows if at < len(row)) for at in range(len(rows[0]))]
    for label, *cells in rows:
        yield "  ".join([label.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]).rstrip()
