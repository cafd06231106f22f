"""Pipelines and correctors that a process keeps between requests and batches."""

from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache
from pathlib import Path

from onomast.corrections.applying import Corrector
from onomast.corrections.rows import Correction
from onomast.errors import InputError
from onomast.kb.base import KnowledgeBase
from onomast.kb.manifest import read_manifest
from onomast.linking.pipeline import Pipeline
from onomast.records import Settings
from onomast_workers.store.database import Store
from onomast_workers.store.records import Job, load_model

_KEPT = 4

_correctors: dict[tuple[int, Hashable], Corrector] = {}


@lru_cache(2)
def _kb(path: Path, fingerprint: str) -> KnowledgeBase:
    return KnowledgeBase(path, fingerprint)


@lru_cache(_KEPT)
def _pipeline(path: Path, fingerprint: str, settings: Settings, model: bytes | None) -> Pipeline:
    return Pipeline(_kb(path, fingerprint), settings, model)


def current_pipeline(path: Path, settings: Settings, model: bytes | None = None) -> Pipeline:
    """Over the KB as it is now, with whatever `kb add` has put in it since the last call."""
    manifest = read_manifest(path)
    return _pipeline(path, manifest.fingerprint(manifest.revisions[0]), settings, model)


def pipeline_for(store: Store, job: Job, copy: Path | None) -> Pipeline:
    """To correct a finished job with. A later state of its KB does as well, and has more entities to offer.

    `copy` is the server's KB, which may be this host's copy of the job's, or another altogether.
    """
    path = copy if copy and _holds(copy, job) else Path(job.kb_path)
    try:
        return current_pipeline(path, job.settings, load_model(store, job))
    except InputError as error:
        raise InputError(
            f"Correcting job {job.id} needs its KB. {error} Start the server with a copy of it as --kb."
        ) from None


def _holds(path: Path, job: Job) -> bool:
    manifest = read_manifest(path)
    return job.kb_fingerprint in map(manifest.fingerprint, manifest.revisions)


def corrector_for(
    pipeline: Pipeline, version: Hashable, rows: Callable[[], Sequence[Correction]]
) -> Corrector:
    """The rows are read only if their `version` is new to this process."""
    # A corrector holds its pipeline, so no other can have that id meanwhile.
    key = (id(pipeline), version)
    corrector = _correctors.pop(key, None) or Corrector(pipeline, rows())
    _correctors[key] = corrector
    for oldest in list(_correctors)[:-_KEPT]:
        _correctors.pop(oldest, None)
    return corrector
