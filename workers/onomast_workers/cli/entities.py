"""`onomast entities`: the most mentioned entities of a job or a collection."""

from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from onomast.errors import InputError, quoted
from onomast_workers.cli.options import OnlyOwn, Out, StoreUrl
from onomast_workers.cli.phrases import counted, plain, say

if TYPE_CHECKING:
    from onomast_workers.entities.census import EntityRow
    from onomast_workers.entities.table import EntityTable

_SHOWN = 20
_SHOWN_A_GROUP = 10
_WIDEST = 44
_HEADS = ("link", "type", "mentions", "documents", "wikidata_id", "names", "description")


def entities(
    job_id: Annotated[
        str | None, typer.Argument(metavar="[JOB]", help="A finished job's id, as `onomast status` lists it.")
    ] = None,
    collection: Annotated[
        str | None, typer.Option(metavar="NAME", help="Count a collection's documents, each once.")
    ] = None,
    kind: Annotated[
        str | None,
        typer.Option(
            "--type", metavar="T", help="PER, ORG, GPE, LOC, WORK, EVENT or UKN, or several with commas."
        ),
    ] = None,
    by: Annotated[
        str | None,
        typer.Option(
            metavar="FIELD",
            help="A list for each value of a kept field. For dates FIELD:month, or year, quarter, week, day.",
        ),
    ] = None,
    beside: Annotated[
        str | None,
        typer.Option("--with", metavar="ENTITY", help="Only documents that mention this title, id or name."),
    ] = None,
    top: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=2**31,
            metavar="N",
            help=f"Rows in each list. By default all in a file, and {_SHOWN} on the screen "
            f"({_SHOWN_A_GROUP} with --by).",
        ),
    ] = None,
    only_own: OnlyOwn = False,
    out: Out = None,
    format: Annotated[
        str | None, typer.Option(help="csv, jsonl or parquet. By default from the extension of -o.")
    ] = None,
    store_url: StoreUrl = None,
) -> None:
    """List the most mentioned entities of a job or a collection."""
    if (job_id is None) == (collection is None):
        raise InputError(
            "Give a job's id or --collection NAME, and not both. `onomast status` lists the jobs."
        )
    from onomast.formats.outputs.tabular import write_table
    from onomast_workers.cli.destination import Destination
    from onomast_workers.entities.scopes import Scopes, scope_of
    from onomast_workers.entities.table import EntityTable, Filters
    from onomast_workers.store.database import Store

    destination = Destination(out)
    format = _file_format(destination.path, format) if out or format else None
    with Store.open(store_url, create=False, read_only=True) as store:
        destination.keep_clear_of_jobs(store)
        with Scopes(store).view(scope_of(store, job_id, collection)) as view:
            table = EntityTable(view, Filters(kind, by, beside, only_own=only_own))
            if by in view.fields and view.field(by).dates:
                say(f"Each date and time is a group of its own. For months, give --by {plain(by)}:month.")
    if table.beside is not None:
        say(f"In the documents that mention {plain(table.census.label(table.beside).link)}:")
    if table.groups and table.groups.note:
        say(table.groups.note)
    if format is None:
        _show(table, top)
        return
    with destination.open() as stream:
        write_table(table.records(top), table.columns(), stream, format)
    if destination.path:
        say(f"Wrote {destination.path}.")


def _file_format(path: Path | None, requested: str | None) -> str:
    from onomast.formats.answers import pick_format
    from onomast.formats.outputs.tabular import TABLE_FORMATS

    extension = path.suffix[1:] if path else ""
    format = (requested or extension or "csv").lower().replace("ndjson", "jsonl")
    if format not in TABLE_FORMATS:
        raise InputError(
            f"The entity table cannot be written as {quoted(format)}. "
            "Use .csv, .jsonl or .parquet, or give one of them as --format."
        )
    return pick_format(None, format, raw=True)


def _show(table: "EntityTable", top: int | None) -> None:
    from onomast_workers.entities.census import ranked

    cells = table.cells()
    shown = ranked(cells, top or (_SHOWN_A_GROUP if table.groups else _SHOWN))
    lines = [(group, _line(row)) for group, row in table.listed(shown)]
    if not lines:
        say("No entity matches.")
        return
    widths = [max(len(line[n]) for _, line in lines) for n in range(len(_HEADS))]

    def aligned(line: tuple[str, ...]) -> str:
        return "  ".join(
            (str.rjust if head in ("mentions", "documents") else str.ljust)(cell, max(width, len(head)))
            for head, cell, width in zip(_HEADS, line, widths, strict=True)
            if width
        ).rstrip()

    for number, (group, its) in enumerate(groupby(lines, itemgetter(0))):
        if table.groups:
            print(
                "\n" * (number > 0)
                + plain(f"{table.groups.by.field}: {'(none)' if group is None else group}")
            )
        print(aligned(_HEADS), *(aligned(line) for _, line in its), sep="\n")
    if top is None and len(lines) < len(cells.group):
        say(f"{len(lines):,} of {counted(len(cells.group), 'row')}. --top shows more, and -o writes all.")


def _line(row: "EntityRow") -> tuple[str, ...]:
    link = (
        row.link if row.title in (None, row.link, row.link.replace("_", " ")) else f"{row.link} {row.title}"
    )
    names, description = _cut(", ".join(list(row.names)[:_WIDEST])), _cut(row.description or "")
    counts = f"{row.mentions:,}", f"{row.documents:,}"
    return plain(link), row.type, *counts, row.wikidata_id or "", names, description


def _cut(text: str) -> str:
    line = plain(text)
    return line if len(line) <= _WIDEST else f"{line[: _WIDEST - 1]}…"
