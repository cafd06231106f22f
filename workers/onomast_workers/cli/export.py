"""`onomast export`: a finished job's answers, or its texts."""

from typing import Annotated

import typer

from onomast.errors import InputError
from onomast_workers.cli.options import Context, Format, JobId, Out, StoreUrl
from onomast_workers.cli.output import Output
from onomast_workers.cli.phrases import say


def export(
    job_id: JobId,
    out: Out = None,
    format: Format = None,
    context: Context = None,
    texts: Annotated[
        bool, typer.Option("--texts", help="Write the texts that the offsets count in, and no answers.")
    ] = False,
    store_url: StoreUrl = None,
) -> None:
    """Write a finished job's answers, in the order of its queries."""
    from onomast_workers.cli.summary import conclude
    from onomast_workers.store.database import Store
    from onomast_workers.store.records import get_job

    if texts and context:
        raise InputError("--texts writes whole texts. Leave --context out.")
    output = Output(out, format)
    with Store.open(store_url, create=False, read_only=True) as store:
        job = get_job(store, job_id)
        if texts:
            output.write_texts(store, job)
            return
        output.check_columns(job.raw, context=context)
        output.write(store, job, context)
        if not job.done:
            say("A retry has not finished, so these are the answers from before it.")
        raise typer.Exit(conclude(store, job, output))
