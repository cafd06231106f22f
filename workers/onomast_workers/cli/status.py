"""`onomast status`: the store's jobs, or one of them."""

import json
import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from onomast.errors import InputError
from onomast_workers.cli.options import AsJson, StoreUrl
from onomast_workers.cli.phrases import counted, megabytes, plain

if TYPE_CHECKING:
    from onomast_workers.store.database import Store
    from onomast_workers.store.records import Job

_JOBS_LISTED = 20


def status(
    job_id: Annotated[str | None, typer.Argument(metavar="[JOB]", help="By default, list the jobs.")] = None,
    wait: Annotated[bool, typer.Option("--wait", help="Wait until the job has finished.")] = False,
    every_job: Annotated[bool, typer.Option("--all", help="List old finished jobs too.")] = False,
    as_json: AsJson = False,
    store_url: StoreUrl = None,
) -> None:
    """Show how far jobs are, what holds them up, and the store's size."""
    from onomast_workers.cli.following import Follower
    from onomast_workers.cli.summary import exit_status, report
    from onomast_workers.store.database import Store
    from onomast_workers.store.records import get_job

    if wait and job_id is None:
        raise InputError("--wait needs a job: onomast status JOB --wait. `onomast status` lists the jobs.")
    with Store.open(store_url, create=False, read_only=True) as store:
        if job_id is None:
            _overview(store, every_job, as_json)
            return
        job = get_job(store, job_id)
        if wait:
            with Follower(store, None, "The job goes on.") as follower:
                job = follower.to_the_end(job)
        for line in [json.dumps(_in_full(store, job))] if as_json else report(store, job):
            print(line)
    raise typer.Exit(exit_status(job) if wait else 0)


def _in_full(store: "Store", job: "Job") -> dict[str, Any]:
    from onomast_workers.jobs.status import job_status
    from onomast_workers.store import lookups
    from onomast_workers.store.answers import problems

    with store.read() as connection:
        unsettled = lookups.unsettled(connection, job.key, sys.maxsize)
    return {
        **job_status(store, job).as_record(),
        "problems": {
            "rejected": list(problems.rejection_reasons(store, job)),
            "dead_letters": [letter._asdict() for letter in problems.dead_letters_of(store, job)],
            "lookups": [lookup._asdict() for lookup in unsettled],
        },
    }


def _overview(store: "Store", every_job: bool, as_json: bool) -> None:
    from onomast_workers.cli.summary import activity
    from onomast_workers.jobs.status import job_statuses
    from onomast_workers.store.jobs.deletion import store_size
    from onomast_workers.store.queue.processes import broker_outages, count_of, live_processes
    from onomast_workers.store.records import list_jobs

    jobs = list_jobs(store)
    shown = [job for rank, job in enumerate(jobs) if every_job or rank < _JOBS_LISTED or not job.done]
    statuses = job_statuses(store, shown)
    size, alive = store_size(store), live_processes(store)
    workers, coordinators = count_of(alive, "worker"), count_of(alive, "coordinator")
    outages = broker_outages(alive)
    if as_json:
        about = {"store": store.name, "store_bytes": size, "workers": workers, "coordinators": coordinators}
        print(json.dumps({**about, "outages": outages, "jobs": [each.as_record() for each in statuses]}))
        return
    print(f"Store {store.name}: {megabytes(size)}, {counted(len(jobs), 'job')}.")
    print(f"Alive: {counted(workers, 'worker')}, {counted(coordinators, 'coordinator')}.")
    for outage in outages:
        print(f"No work can be handed out. {outage}")
    for each in statuses:
        job = each.job
        faults = f", {counted(n, 'problem')}" if (n := job.rejected + job.dead_letters) else ""
        size_and_name = f"{job.queries:>11,} queries  {plain(job.label)}"
        print(f"{job.id}  {each.progress:4.0%}  {size_and_name}: {activity(each)}{faults}")
        for blocker in each.blockers:
            if blocker not in outages:
                print(f"    {blocker}")
    if older := len(jobs) - len(shown):
        print(f"--all lists {counted(older, 'older job')}.")
