"""The producer: a corpus and its options become a job in the store."""

import re
from collections.abc import Callable
from pathlib import Path

import msgspec
from msgspec.structs import replace

from onomast.corrections.clusters import without_merges
from onomast.corrections.entities import checked
from onomast.corrections.rows import CorrectionsFile
from onomast.errors import InputError, quoted
from onomast.formats.corpus import Corpus
from onomast.kb.base import KnowledgeBase
from onomast.kb.manifest import require_articles
from onomast.linking.pipeline import Pipeline
from onomast.records import Settings
from onomast.versions import code_version
from onomast_workers.batching import BATCH_QUERIES
from onomast_workers.corrections import targets
from onomast_workers.corrections.rules import file_rules, rules_of
from onomast_workers.corrections.view import View
from onomast_workers.jobs import identity, publication
from onomast_workers.lookups.protocol import DEFAULT_URL, Endpoint
from onomast_workers.store.collections import adoptions, feeds, profiles
from onomast_workers.store.collections.feeds import FeedOptions, LargeRemoval, Question
from onomast_workers.store.collections.records import open_collection
from onomast_workers.store.database import Store
from onomast_workers.store.jobs.controls import resume
from onomast_workers.store.jobs.deletion import remove_job
from onomast_workers.store.jobs.ingest import ingest, open_job, release
from onomast_workers.store.queue.dispatch import move_job
from onomast_workers.store.queue.processes import has_coordinator
from onomast_workers.store.records import Job, get_job, has_forgotten
from onomast_workers.store.scopes import lock_with_scope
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
    feed: FeedOptions = msgspec.field(default_factory=FeedOptions)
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
        if self.collection is None and (self.feed.sync or self.feed.known_ids or self.feed.accept_kb):
            raise InputError(
                "--sync, --known-ids and --accept-kb are for a collection. Give --collection NAME."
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
        if options.contact is not None:
            require_articles(kb_path, kb.manifest, "--contact")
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

    def _job_id(self, store: Store, corpus: Corpus) -> str:
        id = identity.job_id(
            corpus.digest, self.linker, self.settings, self.options.collection, self.corrections
        )
        while has_forgotten(store, id):
            id = identity.successor(id)
        return id

    def _open_collection(self, store: Store, name: str) -> int:
        """Make it, or find that it can take this job. Returns its scope."""
        with store.write() as connection:
            if self.options.corrections:
                targets.check_nil_ids(connection, name, self.options.corrections)
            collection = open_collection(connection, name, self.settings.clusterer)
            if store.path:
                profiles.reanalyse(connection, collection)
            profiles.check_analysis(store, collection)
            if not self.options.feed.accept_kb:
                adoptions.locate_kb(connection, collection, None)
                adoptions.check_kb(collection, self.kb)
        return collection.scope

    def register(self, store: Store, corpus: Corpus, *, broker: str, label: str) -> Job:
        """Make the job, or find it and let it go on. It runs once `fill` has stored its documents."""
        report, collection = corpus.report, self.options.collection
        fixed = {
            "broker": broker,
            "kb_fingerprint": self.fingerprint,
            "code_version": code_version(),
            "linker": self.linker,
            "settings": msgspec.to_builtins(self.settings),
            "model_description": self.description,
            "collection": collection,
            "collection_scope": self._open_collection(store, collection) if collection else None,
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
            store,
            self._job_id(store, corpus),
            model=self.options.model,
            fixed=fixed,
            latest=latest,
            inputs=inputs,
        )
        return job if job.state == "active" else resume(store, job.id)

    def fill(self, store: Store, job: Job, corpus: Corpus, ask: Callable[[str], bool] | None = None) -> Job:
        """Store the job's documents, and feed them to its collection, even if it has had this job before.

        `ask` may get the user's yes to a large removal.
        """
        if job.phase == "ingest":
            with store.write() as connection:
                if lock_with_scope(connection, job).documents_stored == 0:
                    targets.begin(connection, job, self.corrections, self.pipeline)
                corrector = file_rules(connection, job, self.pipeline).corrector
            ingest(store, job, corpus, self.options.batch_size, corrector)
        try:
            try:
                job = self._release(store, job, self.options.feed)
            except LargeRemoval as removal:
                if not ask or not ask(str(removal)):
                    raise LargeRemoval(f"{removal} If that is right, give --yes.") from None
                job = self._release(store, job, replace(self.options.feed, confirmed=True))
        except Question:
            if (job := get_job(store, job.id)).phase == "ingest":
                remove_job(store, job)
            raise
        if job.collection and job.done:
            publication.publish_again(store, job, lambda: self.pipeline)
        return get_job(store, job.id)

    def _release(self, store: Store, job: Job, options: FeedOptions) -> Job:
        with store.write() as connection:
            job = lock_with_scope(connection, job)
            if job.collection:
                now_articles = adoptions.note_kb(connection, job.collection, self.kb, self.kb_path)
                rekeyed = feeds.feed(connection, job, options, now_articles)
                if rekeyed and (job.complete_generation or job.published is not None):
                    View(connection, job, rules_of(connection, job, lambda: self.pipeline)).update(rekeyed)
            release(connection, job)
        return job

    def submit(
        self,
        store: Store,
        corpus: Corpus,
        *,
        broker: str,
        label: str,
        ask: Callable[[str], bool] | None = None,
    ) -> Job:
        job = self.register(store, corpus, broker=broker, label=label)
        if job.broker != broker and not has_coordinator(store, job.broker):
            move_job(store, job, broker)
        return self.fill(store, job, corpus, ask)


def submit(
    store: Store, corpus: Corpus, kb_path: Path, options: JobOptions, *, broker: str = "", label: str
) -> Job:
    """The same input and options give the same job. With no broker's name, any coordinator may take it."""
    return Plan(kb_path, options).submit(store, corpus, broker=broker, label=label)
