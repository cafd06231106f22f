"""Watching a job to its end: a bar on a terminal, and otherwise a line now and then."""

import signal
import sys
import time
from typing import TYPE_CHECKING, Self

import typer

from onomast_workers import logs
from onomast_workers.cli.phrases import say
from onomast_workers.cli.summary import activity
from onomast_workers.jobs.status import job_status
from onomast_workers.outages import DiskFull, Outage, Permanent
from onomast_workers.store.database import Store
from onomast_workers.store.records import Job, get_job
from onomast_workers.timing import Every, stopping

if TYPE_CHECKING:
    from rich.progress import Progress

    from onomast_workers.processes.embedded import OwnRun

_LINE_SECONDS = 10
_LONGEST_OUTAGE = 300


class Follower:
    def __init__(self, store: Store, run: "OwnRun | None", if_interrupted: str) -> None:
        self._store = store
        self._run = run
        self._if_interrupted = if_interrupted
        self._bar = _bar() if sys.stderr.isatty() else None
        self._redraw = Every(0.5 if self._bar else 2)
        self._line = Every(_LINE_SECONDS)
        self._said: list[str] = []

    def __enter__(self) -> Self:
        logs.configure("warning")
        # A script's background command starts with SIGINT ignored.
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, _interrupt)
        self._line.due()
        if self._bar:
            self._bar.start()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if self._bar:
            self._bar.stop()
        if kind is KeyboardInterrupt:
            say(f"Interrupted. {self._if_interrupted}")
            raise typer.Exit(130)

    def step(self, job: Job) -> float:
        """Returns the seconds until the next step."""
        if job.done:
            return 0
        pause = self._run.tick(job) if self._run else 0.25
        if self._redraw.due():
            self._show(job)
        return pause

    def to_the_end(self, job: Job) -> Job:
        """A database server or a broker may be away for a while. A fault of this machine ends the wait."""
        well_at = time.monotonic()
        while True:
            try:
                if (job := get_job(self._store, job.id)).done:
                    return job
                if job.state in ("cancelled", "failed", "deleting"):
                    break
                time.sleep(self.step(job))
                well_at = time.monotonic()
            except Outage as error:
                if isinstance(error, DiskFull | Permanent) or time.monotonic() - well_at > _LONGEST_OUTAGE:
                    raise
                self._say_once([f"{error} Waiting for it."])
                time.sleep(0.5)
        raise Outage(f"Job {job.id} has stopped. {' '.join(job_status(self._store, job).blockers)}")

    def _show(self, job: Job) -> None:
        status = job_status(self._store, job)
        if not self._run or job.state == "paused" or job.phase == "settle":
            self._say_once(status.blockers)
        if self._bar:
            self._bar.update(self._bar.task_ids[0], completed=status.progress, description=activity(status))
        elif self._line.due():
            say(f"{status.progress:4.0%}  {activity(status)}")

    def _say_once(self, lines: list[str]) -> None:
        say(*(line for line in lines if line not in self._said))
        self._said = lines


def _interrupt(*_: object) -> None:
    stopping.set()
    raise KeyboardInterrupt


def _bar() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    columns = (BarColumn(20), TaskProgressColumn(), TextColumn("{task.description}", markup=False))
    bar = Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4)
    bar.add_task("", total=1)
    return bar
