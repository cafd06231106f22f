"""Pipelines that a server keeps between requests."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from onomast.errors import InputError
from onomast.kb.base import KnowledgeBase
from onomast.kb.manifest import read_manifest
from onomast.linking.pipeline import Pipeline
from onomast.records import Settings
from onomast_workers.store.database import Store
from onomast_workers.store.records import Job, load_model


@lru_cache(2)
def _kb(path: Path, fingerprint: str) -> KnowledgeBase:
    return KnowledgeBase(path, fingerprint)


@lru_cache(4)
def _pipeline(path: Path, fingerprint: str, settings: Settings, model: bytes | None) -> Pipeline:
    return Pipeline(_kb(path, fingerprint), settings, model)


def current_pipeline(path: Path, settings: Settings, model: bytes | None = None) -> Pipeline:
    """Over the KB as it is now, with whatever `kb add` has put in it since the last call."""
    manifest = read_manifest(path)
    return _pipeline(path, manifest.fingerprint(manifest.revisions[0]), settings, model)


class Pipelines(NamedTuple):
    """To correct finished jobs with."""

    store: Store
    kb: Path | None = None
    """The server's KB, which may be this host's copy of a job's, or another altogether."""

    def latest(self, job: Job) -> Pipeline:
        """Over the job's KB as it is now, which may have more entities to offer."""
        paths = [Path(job.kb_path), *filter(None, [self.kb])]
        # A collection moves on from KB to KB, so for its jobs any will do.
        usable = [path for path in paths[1:] if _holds(path, job)] + paths[: 2 if job.collection else 1]
        for path in usable[:-1]:
            with suppress(InputError):
                return current_pipeline(path, job.settings, load_model(self.store, job))
        try:
            return current_pipeline(usable[-1], job.settings, load_model(self.store, job))
        except InputError as error:
            raise InputError(
                f"Correcting job {job.id} needs its KB. {error} Start the server with a copy of it as --kb."
            ) from None

    def as_it_ran(self, job: Job) -> Pipeline:
        """Over the very revision that the job had, for as long as its folder keeps that."""
        for path in filter(None, (self.kb, Path(job.kb_path))):
            with suppress(InputError):
                return _pipeline(path, job.kb_fingerprint, job.settings, load_model(self.store, job))
        return self.latest(job)


def _holds(path: Path, job: Job) -> bool:
    manifest = read_manifest(path)
    return job.kb_fingerprint in map(manifest.fingerprint, manifest.revisions)
