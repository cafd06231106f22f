"""Where a command's answers go. It is checked before the work, so that a typing slip wastes none."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from onomast.errors import InputError

if TYPE_CHECKING:
    from onomast_workers.store.database import Store
    from onomast_workers.store.jobs import Job


class Output:
    def __init__(self, path: Path | None, format: str | None) -> None:
        from onomast.formats.answers import pick_format

        self.path = None if path == Path("-") else path
        self._format = format
        pick_format(self.path, format, raw=False)
        if self.path and (self.path.is_file() or not self.path.exists()):
            folder = next(each for each in self.path.resolve().parents if each.exists())
            if not (folder.is_dir() and os.access(folder, os.W_OK)):
                raise InputError(f"{self.path}: cannot write in {folder}. Check -o.")

    def keep_clear_of(self, queries: Path | None, docs: Path, model: Path | None) -> None:
        if self.path is None:
            return
        for source in filter(None, (queries, docs, model)):
            self._spare(source)
        if queries is None and docs.resolve() in self.path.resolve().parents:
            raise InputError(
                f"-o {self.path} is inside --docs, where the next run would take it for a document. "
                "Name a file outside that folder."
            )

    def _spare(self, source: Path | str) -> None:
        # Unlike Path's, these take any text, such as a label that names no file.
        if self.path and os.path.isfile(source) and self.path.exists() and self.path.samefile(source):  # noqa: PTH113
            raise InputError(f"-o {self.path} would write over an input of this job. Name another file.")

    def write(self, store: "Store", job: "Job") -> None:
        from onomast.formats.answers import pick_format, save_answers, write_answers
        from onomast_workers.store.answers import export

        self._spare(job.label)
        answers, format = export(store, job), pick_format(self.path, self._format, job.raw)
        if self.path:
            save_answers(answers, self.path, format)
        else:
            write_answers(answers, sys.stdout, format)
            sys.stdout.flush()
