"""`onomast export`: a finished job's answers."""

import typer

from onomast_workers.cli.options import Format, JobId, Out, StoreUrl
from onomast_workers.cli.output import Output
from onomast_workers.cli.phrases import say


def export(job_id: JobId, out: Out = None, format: Format = None, store_url: StoreUrl = None) -> None:
    """Write a finished job's answers, in the order of its queries."""
    from onomast_workers.cli.summary import conclude
    from onomast_workers.store.database import Store
    from onomast_workers.store.jobs import get_job

    output = Output(out, format)
    with Store.open(store_url, create=False) as store:
        job = get_job(store, job_id)
        output.write(store, job)
        if not job.done:
            say("A retry has not finished, so these are the answers from before it.")
        raise typer.Exit(conclude(store, job, output))
