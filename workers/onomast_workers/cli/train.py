"""`onomast train`: a ranker fitted to the user's own labelled queries and corrections."""

import json
import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from onomast.errors import InputError
from onomast_workers.cli import options


def train(
    out: Annotated[Path, typer.Option("--out", "-o", dir_okay=False, help="The model file to write.")],
    # An option that repeats takes one value, so a set's other two files arrive as arguments.
    queries: Annotated[
        list[Path] | None,
        typer.Option(
            "--set",
            metavar="QUERIES DOCS GOLD",
            help="A labelled set. GOLD may be a corrections file. Repeat it for more; their ids may clash.",
        ),
    ] = None,
    corrections: Annotated[
        Path | None, typer.Option(help="A corrections file, to label the names that are found in --docs.")
    ] = None,
    docs: Annotated[Path | None, typer.Option(help="The documents that --corrections is about.")] = None,
    id_field: options.IdField = None,
    text_fields: options.TextFields = None,
    whole_page: options.WholePage = False,
    others: Annotated[list[Path] | None, typer.Argument(hidden=True, metavar=" ")] = None,
    kb: options.Kb = None,
    ranker: Annotated[str, typer.Option(help="forest, ixa-rf, ixa-rf-rw or jvn1.")] = "forest",
    dump: Annotated[bool, typer.Option(help="Learn from the dump's examples too.")] = True,
    encoding: Annotated[str, typer.Option(help="The encoding of the sets' files.")] = "utf-8",
    workers: options.Workers = None,
    as_json: options.AsJson = False,
) -> None:
    """Fit a ranker to your own labelled queries or corrections, for `link --model`."""
    from onomast.formats.corpus import Corpus
    from onomast.formats.documents.fields import Choices, field_names
    from onomast.training import labelled
    from onomast_workers.cli.destination import Destination

    queries, others = queries or [], others or []
    if len(others) != 2 * len(queries):
        raise InputError("Each --set takes three paths: the queries, the documents and the gold.")
    if (corrections is None) != (docs is None):
        raise InputError(
            "--corrections and --docs go together: the file, and the documents that it is about."
        )
    given = [labelled.LabelledSet(*files) for files in zip(queries, others[::2], others[1::2], strict=True)]
    if corrections and docs:
        given.append(labelled.LabelledSet(None, docs, corrections))
    if not given:
        raise InputError("Give labels: --set QUERIES DOCS GOLD, or --corrections FILE --docs DOCS.")
    destination = Destination(out)
    if destination.path is None:
        raise InputError("A model is not text, so it cannot go to stdout. Name a file with -o.")
    destination.keep_clear_of(*queries, *others, corrections, docs)
    choices = Choices(id_field=id_field, text_fields=field_names(text_fields or ()), whole_page=whole_page)
    trained = labelled.train(
        options.required_kb(kb),
        given,
        ranker=ranker,
        dump=dump,
        encoding=encoding,
        workers=workers,
        read_corpus=partial(Corpus.read, encoding=encoding, choices=choices),
        on_start=lambda: print(
            f"Training {ranker}. On a large dump this takes a few minutes.", file=sys.stderr
        ),
    )
    with destination.open() as stream:
        stream.write(trained.model)

    records, lines = [], [f"Wrote {out}: {ranker}, trained on {trained.trained_on}."]
    for files, report in zip(given, trained.sets, strict=True):
        notes = {
            "unlabelled": (report.unlabelled, "left out, as the gold does not answer them"),
            "unknown": (report.unknown, "taken for NIL, as the KB lacks their entity"),
            "rejected": (len(report.rejections), "rejected"),
        }
        counts = {key: count for key, (count, _) in notes.items()}
        name = str(files.queries or files.gold)
        records.append({"set": name, "queries": report.queries, "accuracy": report.accuracy, **counts})
        said = "".join(f"; {count:,} {words}" for count, words in notes.values() if count)
        lines.append(f"  {name}: accuracy {report.accuracy:.3f} on {report.queries:,} queries{said}")
        for rejection in report.rejections:
            print(rejection.reason, file=sys.stderr)
    lines.append(f"Cross-validated accuracy: {trained.accuracy:.3f}")
    summary = {"model": str(out), "ranker": ranker, "accuracy": trained.accuracy, "sets": records}
    print(json.dumps(summary) if as_json else "\n".join(lines))
    if any(report.rejections for report in trained.sets):
        raise typer.Exit(1)
