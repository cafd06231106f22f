"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from onomast.errors import InputError
from onomast.formats.limits import MOST_CONTEXT
from onomast.records import MOST_CANDIDATES, Clusterer, Ids

JobId = Annotated[str, typer.Argument(metavar="JOB", help="A job's id, as `onomast status` lists it.")]
StoreUrl = Annotated[
    str | None,
    typer.Option(
        "--store",
        envvar="ONOMAST_STORE",
        metavar="URL",
        help="sqlite:///PATH or postgresql://USER:PASSWORD@HOST/DATABASE. By default .onomast/store.db.",
    ),
]
BrokerUrl = Annotated[
    str | None,
    typer.Option(
        "--broker",
        envvar="ONOMAST_BROKER",
        metavar="URL",
        help="redis://:PASSWORD@HOST, or rediss:// for TLS.",
    ),
]
Kb = Annotated[
    Path | None, typer.Option("--kb", envvar="ONOMAST_KB", help="The folder that `onomast kb build` made.")
]
Workers = Annotated[
    int | None,
    typer.Option("--workers", min=1, max=1024, help="Worker processes. By default one for each core."),
]
Out = Annotated[
    Path | None, typer.Option("--out", "-o", dir_okay=False, help="The file to write. By default stdout.")
]
Format = Annotated[
    str | None,
    typer.Option(
        "--format",
        help="tac2012, tac2013, tac2014, jsonl, csv, parquet or nif. By default, from the extension.",
    ),
]
Context = Annotated[
    int | None,
    typer.Option(
        "--context",
        min=0,
        max=MOST_CONTEXT,
        help="Add this many characters on each side of a name to its answer.",
    ),
]
OnlyOwn = Annotated[bool, typer.Option("--only-own", help="Only the entities of your own list.")]
Yes = Annotated[bool, typer.Option("--yes", help="Do not ask first.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def _fraction(value: float) -> float:
    if not 0 <= value <= 1:  # Unlike typer's own range, this refuses nan.
        raise typer.BadParameter("give a number from 0 to 1, such as 0.5.")
    return value


def _job_option(help: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="Job options", **more)


def _document_option(*names: str, help: str, **more: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="Documents", **more)


IdField = Annotated[
    str | None,
    _document_option(metavar="FIELD", help="The field that holds a record's id. By default id or doc_id."),
]
TextFields = Annotated[
    list[str] | None,
    _document_option(
        "--text-field",
        metavar="FIELD",
        help="A field to link. Repeat it for several, such as a title and a body.",
    ),
]
Keep = Annotated[
    list[str] | None,
    _document_option(metavar="FIELD,...", help="Fields to copy into each answer, such as a date."),
]
WholePage = Annotated[
    bool,
    _document_option("--whole-page", help="Link all of a web page's visible text, and not only its article."),
]
NoQuotes = Annotated[bool, _document_option("--no-quotes", help="Read the quotes in a TSV as ordinary text.")]
FindNames = Annotated[
    bool, _document_option("--find-names", help="Find the names, though the documents mark their own.")
]
Ranker = Annotated[str | None, _job_option("forest (the default), dict, or a ranker of the papers.")]
Model = Annotated[Path | None, _job_option("A file that `onomast train` made.", exists=True, dir_okay=False)]
ClustererName = Annotated[Clusterer, _job_option("How NIL queries are grouped.")]
IdKind = Annotated[
    Ids | None, _job_option("What a link is. By default reference, if the KB has a reference KB.")
]
MinConfidence = Annotated[
    float,
    _job_option(
        "Leave out found names, and make given queries NIL, under this confidence (0 to 1).",
        callback=_fraction,
    ),
]
Candidates = Annotated[
    int, _job_option("The most candidates that an answer lists in JSON Lines.", min=0, max=MOST_CANDIDATES)
]
Corrections = Annotated[
    Path | None, _job_option("A table of names and their links, which win over the ranker.", dir_okay=False)
]
BatchSize = Annotated[int, _job_option("Queries to a batch.")]
Contact = Annotated[
    str | None,
    _job_option("Your email address or URL. It turns web lookups on, which send names to the wiki."),
]
LookupUrl = Annotated[str | None, _job_option("A MediaWiki api.php. By default that of the KB's own wiki.")]
LookupWait = Annotated[float, _job_option("Seconds to wait for lookups once ranking has ended.")]
CollectionName = Annotated[
    str | None, _job_option("Share NIL clusters and their ids with this collection's jobs.")
]
KnownIds = Annotated[
    Literal["replace", "add"] | None,
    _job_option(
        "Whether a known id with another text replaces that document of the collection, or is a new one."
    ),
]
Sync = Annotated[bool, _job_option("Remove the collection's documents that this job lacks.", "--sync")]
AcceptKb = Annotated[
    bool, _job_option("Go on though the KB lacks the collection's own entities.", "--accept-kb")
]


def required_kb(kb: Path | None) -> Path:
    if kb is None:
        raise InputError("Name the KB's folder with --kb or ONOMAST_KB. `onomast kb build` makes one.")
    return kb
