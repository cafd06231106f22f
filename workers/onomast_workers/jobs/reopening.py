"""Finding the very linker that a job was run with."""

from pathlib import Path

from onomast.errors import InputError
from onomast.kb.base import KnowledgeBase
from onomast.versions import code_version
from onomast_workers.store.jobs import Job


def open_kb(job: Job, path: Path | None = None) -> KnowledgeBase:
    if not job.is_current:
        raise InputError(
            f"Job {job.id} was made by Onomast {job.code_version}, and this is {code_version()}, "
            "whose answers may differ. Use that version, or link the corpus again."
        )
    try:
        return KnowledgeBase(path or Path(job.kb_path), job.kb_fingerprint)
    except InputError as error:
        raise InputError(
            f"Job {job.id} needs the KB {job.kb_fingerprint}. {error} Give a copy of it with --kb."
        ) from None
