"""`onomast train`: a ranker fitted to the user's own labelled queries."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from onomast.errors import InputError
from onomast_workers.cli import options


def train(
    # An option that repeats takes one value, so a set's other two files arrive as arguments.
    queries: Annotated[
        list[Path],
        typer.Option(
            "--set",
            metavar="QUERIES DOCS GOLD",
            help="A labelled set. Repeat it for more; their ids may clash.",
        ),
    ],
    out: Annotated[Path, typer.Option("--out", "-o", dir_okay=False, help="The model file to write.")],
    others: Annotated[list[Path] | None, typer.Argument(hidden=True, metavar=" ")] = None,
    kb: options.Kb = None,
    ranker: Annotated[str, typer.Option(help="forest, ixa-rf, ixa-rf-rw or jvn1.")] = "forest",
    dump: Annotated[bool, typer.Option(help="Learn from the dump's examples too.")] = True,
    encoding: Annotated[str, typer.Option(help="The encoding of the sets' files.")] = "utf-8",
    workers: options.Workers = None,
    as_json: options.AsJson = False,
) -> None:
    """Fit a ranker to your own labelled queries, for `link --model`."""
    from onomast.formats.saving import saved
    from onomast.training import labelled

    if not others or len(others) != 2 * len(queries):
        raise InputError("Each --set takes three paths: the queries, the documents and the gold.")
    sets = list(zip(queries, others[::2], others[1::2], strict=True))
    if out.exists() and any(path.exists() and out.samefile(path) for files in sets for path in files):
        raise InputError(f"-o {out} would write over a file of a set. Name another file.")
    folder = options.required_kb(kb)
    given = [labelled.LabelledSet(*files) for files in sets]
    print(f"Training {ranker}. On a large dump this takes a few minutes.", file=sys.stderr)
    with saved(out) as stream:
        trained = labelled.train(folder, given, ranker=ranker, dump=dump, encoding=encoding, workers=workers)
        stream.write(trained.model)

    records, lines = [], [f"Wrote {out}: {ranker}, trained on {trained.trained_on}."]
    for files, report in zip(given, trained.sets, strict=True):
        notes = {
            "unlabelled": (report.unlabelled, "left out, as the gold does not answer them"),
            "unknown": (report.unknown, "taken for NIL, as the KB lacks their entity"),
            "rejected": (len(report.rejections), "rejected"),
        }
        counts = {key: count for key, (count, _) in notes.items()}
        records.append(
            {"set": str(files.queries), "queries": report.queries, "accuracy": report.accuracy, **counts}
        )
        said = "".join(f"; {count:,} {words}" for count, words in notes.values() if count)
        lines.append(f"  {files.queries}: accuracy {report.accuracy:.3f} on {report.queries:,} queries{said}")
        for rejection in report.rejections:
            print(rejection.reason, file=sys.stderr)
    lines.append(f"Cross-validated accuracy: {trained.accuracy:.3f}")
    summary = {"model": str(out), "ranker": ranker, "accuracy": trained.accuracy, "sets": records}
    print(json.dumps(summary) if as_json else "\n".join(lines))
    if any(report.rejections for report in trained.sets):
        raise typer.Exit(1)
