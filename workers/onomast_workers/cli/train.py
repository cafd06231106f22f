"""`onomast train`: a model fitted to the user's own labels and corrections."""

import json
import sys
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Annotated, Any

import typer

from onomast.errors import InputError
from onomast_workers.cli import options
from onomast_workers.cli.phrases import counted

if TYPE_CHECKING:
    from onomast.training.labelled import SetReport

_MEASURES = {"accuracy": "accuracy", "span_f1": "span F1", "link_f1": "link F1", "type_f1": "type F1"}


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
    gold: Annotated[
        Path | None,
        typer.Option(help="Every name in --docs, by its span. A NIF or CoNLL file needs no --docs."),
    ] = None,
    corrections: Annotated[
        Path | None, typer.Option(help="A corrections file, to label the names that are found in --docs.")
    ] = None,
    docs: Annotated[
        Path | None, typer.Option(help="The documents that --gold or --corrections is about.")
    ] = None,
    id_field: options.IdField = None,
    text_fields: options.TextFields = None,
    whole_page: options.WholePage = False,
    others: Annotated[list[Path] | None, typer.Argument(hidden=True, metavar=" ")] = None,
    kb: options.Kb = None,
    ranker: Annotated[str, typer.Option(help="forest, ixa-rf, ixa-rf-rw or jvn1.")] = "forest",
    dump: Annotated[bool, typer.Option(help="Build on what the dump teaches.")] = True,
    encoding: Annotated[str, typer.Option(help="The encoding of the sets' files.")] = "utf-8",
    workers: options.Workers = None,
    as_json: options.AsJson = False,
) -> None:
    """Fit the ranker, the detector and the types to your own labels, for `link --model`."""
    from onomast.formats.corpus import Corpus
    from onomast.formats.documents.fields import Choices, field_names
    from onomast.training import labelled
    from onomast_workers.cli.destination import Destination

    queries, others = queries or [], others or []
    if len(others) != 2 * len(queries):
        raise InputError("Each --set takes three paths: the queries, the documents and the gold.")
    if (corrections and not docs) or (docs and not (corrections or gold)):
        raise InputError("--docs goes with --gold or --corrections: the documents that the file is about.")
    given = [labelled.LabelledSet(*files) for files in zip(queries, others[::2], others[1::2], strict=True)]
    given += [labelled.LabelledSet(None, docs or labels, labels) for labels in (gold, corrections) if labels]
    if not given:
        raise InputError("Give labels: --set QUERIES DOCS GOLD, --gold FILE or --corrections FILE.")
    destination = Destination(out)
    if destination.path is None:
        raise InputError("A model is not text, so it cannot go to stdout. Name a file with -o.")
    destination.keep_clear_of(*queries, *others, gold, corrections, docs)
    choices = Choices(id_field=id_field, text_fields=field_names(text_fields or ()), whole_page=whole_page)
    trained = labelled.train(
        options.required_kb(kb),
        given,
        ranker=ranker,
        dump=dump,
        encoding=encoding,
        workers=workers,
        read_corpus=partial(Corpus.read, encoding=encoding, choices=choices),
        on_start=lambda: print(f"Training {ranker}.", file=sys.stderr),
    )
    with destination.open() as stream:
        stream.write(trained.model)

    names = [str(files.queries or files.gold) for files in given]
    records = [_record(name, report) for name, report in zip(names, trained.sets, strict=True)]
    for rejection in (each for report in trained.sets for each in report.rejections):
        print(rejection.reason, file=sys.stderr)
    if as_json:
        judged = [record for record in records if record["accuracy"] is not None]
        weights = [record["held_out"] for record in judged]
        accuracy = fmean([record["accuracy"] for record in judged], weights) if judged else None
        print(json.dumps({"model": str(out), "ranker": ranker, "accuracy": accuracy, "sets": records}))
    else:
        print(f"Wrote {out}: {ranker}, trained on {trained.trained_on}.", *map(_in_words, records), sep="\n")
    if any(report.rejections for report in trained.sets):
        raise typer.Exit(1)


def _record(name: str, report: "SetReport") -> dict[str, Any]:
    return {
        "set": name,
        "queries": report.queries,
        "accuracy": report.after.get("accuracy"),
        "unlabelled": report.unlabelled,
        "unknown": report.unknown,
        "rejected": len(report.rejections),
        "held_out": report.held_out,
        "before": report.before,
        "after": report.after,
    }


def _in_words(record: dict[str, Any]) -> str:
    notes = {
        "unlabelled": "left out, as the gold does not answer them",
        "unknown": "learnt as NIL, as the KB lacks their entity",
        "rejected": "rejected",
    }
    said = "".join(f"; {record[key]:,} {words}" for key, words in notes.items() if record[key])
    lines = [f"{record['set']}: {counted(record['queries'], 'query', 'queries')}{said}."]
    if not record["held_out"]:
        return f"{lines[0]} It has too few documents to keep some for measuring."
    lines.append(f"  On {record['held_out']:,} of them, in documents that were kept from a first fit:")
    for key, words in _MEASURES.items():
        if key in record["after"]:
            lines.append(
                f"    {words:<9} {record['before'][key]:.3f} before, {record['after'][key]:.3f} after"
            )
    return "\n".join(lines)
