"""`onomast export`: a finished job's answers or texts, or what a collection shows."""

from typing import Annotated

import typer

from onomast.errors import InputError
from onomast_workers.cli.options import Context, Format, OnlyOwn, Out, StoreUrl
from onomast_workers.cli.output import Output
from onomast_workers.cli.phrases import say


def export(
    job_id: Annotated[
        str | None, typer.Argument(metavar="[JOB]", help="A finished job's id, as `onomast status` lists it.")
    ] = None,
    collection: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Write what this collection shows now, in place of a job."),
    ] = None,
    since: Annotated[
        int | None,
        typer.Option(
            min=0, max=2**62, metavar="CURSOR", help="Only what has changed. The first cursor is 0."
        ),
    ] = None,
    out: Out = None,
    format: Format = None,
    context: Context = None,
    only_own: OnlyOwn = False,
    texts: Annotated[
        bool, typer.Option("--texts", help="Write the texts that the offsets count in, and no answers.")
    ] = False,
    store_url: StoreUrl = None,
) -> None:
    """Write a finished job's answers, or a collection's. For a collection it prints the next cursor."""
    from onomast_workers.cli.summary import conclude
    from onomast_workers.jobs.changes import CollectionExport
    from onomast_workers.store.database import Store
    from onomast_workers.store.records import get_job

    output = Output(out, format)
    if (job_id is None) == (collection is None):
        raise InputError(
            "Give a job's id or --collection NAME, and not both. `onomast status` lists the jobs."
        )
    if texts and (context or only_own or collection):
        raise InputError(
            "--texts writes all of a job's texts. Leave --context, --only-own and --collection out."
        )
    if since is not None and not (collection and output.path):
        raise InputError(
            "--since needs --collection NAME, and -o FILE, since the next cursor goes to stdout."
        )
    with Store.open(store_url, create=False, read_only=True) as store:
        if collection is not None:
            output.keep_clear_of_jobs(store)
            with store.snapshot() as connection:
                changes = CollectionExport(
                    connection,
                    collection,
                    output.format(raw=True),
                    since,
                    context=context or 0,
                    only_own=only_own,
                )
                with output.open() as stream:
                    changes.write(stream)
            if output.path:
                print(changes.cursor)
            return
        job = get_job(store, job_id or "")
        if texts:
            output.write_texts(store, job)
            return
        output.check_columns(job.raw, context=context)
        output.write(store, job, context, only_own=only_own)
        if not job.done:
            say("A retry has not finished, so these are the answers from before it.")
        raise typer.Exit(conclude(store, job, output))
