"""The producer: a corpus and its options become a job in the store."""

import re
from pathlib import Path

import msgspec

from onomast.corrections.clusters import without_merges
from onomast.corrections.entities import checked
from onomast.corrections.rows import CorrectionsFile
from onomast.errors import InputError, quoted
from onomast.formats.corpus import Corpus
from onomast.kb.base import KnowledgeBase
from onomast.linking.pipeline import Pipeline
from onomast.records import Settings
from onomast.versions import code_version
from onomast_workers.batching import BATCH_QUERIES
from onomast_workers.corrections import running
from onomast_workers.jobs import identity
from onomast_workers.lookups.protocol import DEFAULT_URL, Endpoint
from onomast_workers.store.adopted import note_kb
from onomast_workers.store.collections import prepare_collection
from onomast_workers.store.database import Store
from onomast_workers.store.jobs.controls import resume
from onomast_workers.store.jobs.ingest import ingest, open_job
from onomast_workers.store.queue.dispatch import move_job
from onomast_workers.store.queue.processes import has_coordinator
from onomast_workers.store.records import Job, get_job
from onomast_workers.store.sql import storable
from onomast_workers.timing import LOOKUP_WAIT

_MOST_BATCH_QUERIES = 10_000
_LONGEST_WAIT = 30 * 86_400


class JobOptions(msgspec.Struct, frozen=True, kw_only=True):
    settings: Settings = msgspec.field(default_factory=Settings)
    model: bytes | None = None
    batch_size: int = BATCH_QUERIES
    contact: str | None = None
    lookup_url: str | None = None
    lookup_wait: float = LOOKUP_WAIT
    collection: str | None = None
    corrections: CorrectionsFile | None = None
    inputs: tuple[Path, ...] = ()
    """The files and folders that the job is read from, which no export of it may replace."""

    def check(self) -> None:
        if not 1 <= self.batch_size <= _MOST_BATCH_QUERIES:
            raise InputError(f"--batch-size must be from 1 to {_MOST_BATCH_QUERIES:,}.")
        if not 0 <= self.lookup_wait <= _LONGEST_WAIT:
            raise InputError(f"--lookup-wait must be from 0 to {_LONGEST_WAIT:,} seconds.")
        if self.collection is not None and not re.fullmatch(r"\w[\w.-]{0,63}", self.collection):
            raise InputError(
                f"--collection {quoted(self.collection)} is not a name. "
                "Use up to 64 letters, digits, dots, hyphens and underscores."
            )
        Endpoint.checked(self.lookup_url, self.contact)

    def endpoint(self, url_prefix: str) -> Endpoint | None:
        """By default that of the wiki whose articles' addresses start so."""
        if self.lookup_url is None and self.contact is not None:
            return Endpoint.checked(api_of(url_prefix), self.contact)
        return Endpoint.checked(self.lookup_url, self.contact)


def api_of(url_prefix: str) -> str:
    """MediaWiki keeps api.php beside index.php, and both under /w/ where articles have short addresses."""
    site, script, _ = url_prefix.partition("/index.php")
    if not script and not site.endswith("/wiki/"):
        raise InputError("The KB does not say where its wiki's API is. Give that address as --lookup-url.")
    return f"{site}/api.php" if script else f"{site.removesuffix('/wiki/')}/w/api.php"


class Plan:
    """Options that have been checked against a KB. Make it before reading a corpus, which may take long."""

    def __init__(self, kb_path: Path, options: JobOptions) -> None:
        options.check()
        self.options = options
        self.kb = kb = KnowledgeBase(kb_path)
        self.endpoint = options.endpoint(kb.manifest.url_prefix)
        self.pipeline = pipeline = Pipeline(kb, options.settings, options.model)
        rows = checked(pipeline, options.corrections) if options.corrections else ()
        self.corrections = rows if options.collection else without_merges(rows)
        self.kb_path = Path(kb_path).absolute()
        self.fingerprint = kb.fingerprint
        self.settings = pipeline.settings
        self.description = pipeline.description
        lookup_url = self.endpoint.url if self.endpoint else None
        self.linker = identity.linker_hash(self.settings, options.model, self.fingerprint, lookup_url)

    def job_id(self, corpus: Corpus) -> str:
        return identity.job_id(corpus.digest, self.linker, self.options.collection, self.corrections)

    def register(self, store: Store, corpus: Corpus, *, broker: str, label: str) -> Job:
        """Make the job, or find it and let it go on. It runs once `fill` has stored its documents."""
        report = corpus.report
        if self.options.collection:
            if self.options.corrections:
                running.check_nil_ids(store, self.options.collection, self.options.corrections)
            prepare_collection(store, self.options.collection, self.settings.clusterer)
            note_kb(store, self.options.collection, self.kb_path, self.fingerprint)
        fixed = {
            "broker": broker,
            "kb_fingerprint": self.fingerprint,
            "code_version": code_version(),
            "linker": self.linker,
            "settings": msgspec.to_builtins(self.settings),
            "model_description": self.description,
            "collection": self.options.collection,
            "lookup_url": self.endpoint.url if self.endpoint else DEFAULT_URL,
            **{
                key: getattr(report, key)
                for key in ("raw", "documents", "queries", "characters", "rejected", "repaired")
            },
        }
        latest = {
            "label": storable(label.encode(errors="replace").decode()),
            "kb_path": str(self.kb_path),
            "contact": self.endpoint and self.endpoint.contact,
            "reading": msgspec.to_builtins(corpus.reading),
            "lookup_wait": self.options.lookup_wait,
        }
        inputs = [path.resolve() for path in self.options.inputs]
        job = open_job(
            store, self.job_id(corpus), model=self.options.model, fixed=fixed, latest=latest, inputs=inputs
        )
        job = running.caught_up(store, job, self.pipeline)
        return job if job.state == "active" else resume(store, job.id)

    def fill(self, store: Store, job: Job, corpus: Corpus) -> Job:
        if job.phase == "ingest":
            running.begin(store, job, self.corrections)
            corrector = running.corrector_of(store, job, self.pipeline)
            ingest(store, job, corpus, self.options.batch_size, corrector)
        return get_job(store, job.id)

    def submit(self, store: Store, corpus: Corpus, *, broker: str, label: str) -> Job:
        job = self.register(store, corpus, broker=broker, label=label)
        if job.broker != broker and not has_coordinator(store, job.broker):
            move_job(store, job, broker)
        return self.fill(store, job, corpus)


def submit(
    store: Store, corpus: Corpus, kb_path: Path, options: JobOptions, *, broker: str = "", label: str
) -> Job:
    """The same input and options give the same job. With no broker's name, any coordinator may take it."""
    return Plan(kb_path, options).submit(store, corpus, broker=broker, label=label)
