"""Going on with a job: by the very linker that it was run with, or from the start by this release's."""

from pathlib import Path

import msgspec
from msgspec.structs import replace

from onomast.errors import InputError
from onomast.kb.base import KnowledgeBase
from onomast.linking.pipeline import Pipeline
from onomast.versions import code_version
from onomast_workers.jobs.identity import linker_hash
from onomast_workers.store.database import Store
from onomast_workers.store.jobs import controls
from onomast_workers.store.jobs.restart import restart
from onomast_workers.store.records import Job, get_job, load_model


def open_kb(job: Job, path: Path | None = None) -> KnowledgeBase:
    controls.check_current(job)
    try:
        return KnowledgeBase(path or Path(job.kb_path), job.kb_fingerprint)
    except InputError as error:
        raise InputError(
            f"Job {job.id} needs the KB {job.kb_fingerprint}. {error} Give a copy of it with --kb."
        ) from None


def resume(store: Store, job_id: str, kb: Path | None = None) -> Job:
    job = get_job(store, job_id)
    if not job.done and _is_from_earlier_release(job):
        return _start_over(store, job, kb)
    return controls.resume(store, job_id)


def retry(store: Store, job_id: str, kb: Path | None = None) -> Job:
    job = get_job(store, job_id)
    if _is_from_earlier_release(job) and controls.has_work_to_retry(store, job):
        return _start_over(store, job, kb)
    return controls.retry(store, job_id)


def _is_from_earlier_release(job: Job) -> bool:
    return not job.is_current and not job.is_from_later_release


def _start_over(store: Store, job: Job, path: Path | None) -> Job:
    """With the KB as it is now, since the job's revision of it has the earlier release's models."""
    if job.phase == "ingest":
        raise InputError(
            f"Onomast {job.code_version} stopped before it had stored job {job.id} whole. "
            f"Submit its corpus again, and run `onomast delete {job.id}`."
        )
    try:
        kb = KnowledgeBase(path or Path(job.kb_path))
    except InputError as error:
        raise InputError(f"Job {job.id} needs its KB. {error}") from None
    model = load_model(store, job)
    pipeline = Pipeline(kb, job.settings, model)
    linker = {
        "code_version": code_version(),
        "kb_path": str(kb.path.absolute()),
        "kb_fingerprint": kb.fingerprint,
        "settings": msgspec.to_builtins(pipeline.settings),
        "model_description": pipeline.description,
        "reading": msgspec.to_builtins(replace(job.reading, own_ids=True)),
        "linker": linker_hash(pipeline.settings, model, kb.fingerprint, job.contact and job.lookup_url),
    }
    return restart(store, job, linker)
