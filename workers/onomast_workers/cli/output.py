"""Where a job's answers go, and in which format."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

from onomast.errors import InputError
from onomast.progress import usable_cores
from onomast_workers.cli.destination import Destination

if TYPE_CHECKING:
    from onomast_workers.store.database import Store
    from onomast_workers.store.records import Job


class Output(Destination):
    def __init__(self, path: Path | None, format: str | None) -> None:
        super().__init__(path)
        self._format = format
        if self.format(raw=False) == "parquet" and self.path is None and sys.stdout.isatty():
            raise InputError("Parquet is not for a terminal. Name a file with -o.")

    def format(self, raw: bool) -> str:
        from onomast.formats.answers import pick_format

        return pick_format(self.path, self._format, raw)

    def check_columns(self, raw: bool, **options: object) -> None:
        """Refuse the options, such as `keep`, that add columns which this format has no room for."""
        given = [f"--{name}" for name, value in options.items() if value]
        if given and (format := self.format(raw)).startswith(("tac", "nif")):
            raise InputError(
                f"The format {format} has no column for {' or '.join(given)}. "
                "Write .jsonl, .csv or .parquet, or give --format."
            )

    def write(
        self,
        store: "Store",
        job: "Job",
        context: int | None = None,
        workers: int | None = None,
        only_own: bool = False,
    ) -> None:
        from onomast_workers.jobs.exporting import answers_writer

        self.keep_clear_of_jobs(store, job)
        write = answers_writer(
            store, job, self.format(job.raw), context, workers or usable_cores(), only_own=only_own
        )
        with self.open() as stream:
            write(stream)

    def write_texts(self, store: "Store", job: "Job") -> None:
        from onomast_workers.jobs.exporting import texts_writer

        self.keep_clear_of_jobs(store, job)
        write = texts_writer(store, job, self.format(raw=True))
        with self.open() as stream:
            write(stream)
