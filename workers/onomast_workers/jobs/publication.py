"""The end of a job: its documents get its corrections, and become its collection's current versions."""

from collections.abc import Callable

from sqlalchemy import Connection

from onomast.linking.pipeline import Pipeline
from onomast_workers.corrections.rules import rules_of
from onomast_workers.corrections.view import View
from onomast_workers.store.answers import nil_ids, rows
from onomast_workers.store.answers.problems import dead_among
from onomast_workers.store.collections import versions
from onomast_workers.store.database import Store
from onomast_workers.store.documents import doc_keys
from onomast_workers.store.entities import index
from onomast_workers.store.records import Job, change_job, job_by_key
from onomast_workers.store.scopes import lock_with_scope
from onomast_workers.store.sql import now

DOCUMENTS_A_COMMIT = 2_000


def is_published(job: Job) -> bool:
    return job.published is not None and job.published >= job.documents_stored


def publish_some(connection: Connection, job: Job, pipeline: Callable[[], Pipeline]) -> Job:
    """The next documents, with the job and its scope locked."""
    rules, start, stop = rules_of(connection, job, pipeline), job.published or 0, job.documents_stored
    may_differ = not job.done and (rules.rows or job.settings.min_confidence)
    if may_differ or job.collection:
        stop = min(start + DOCUMENTS_A_COMMIT, stop)
        keys = doc_keys(connection, job.key, range(start, stop))
        if may_differ:
            wanted_keys, wanted_names = rules.subjects
            concerned = {number for number, key in keys.items() if key in wanted_keys}
            # The ranking workers applied the job's file and `min_confidence`, but had no NIL ids to give.
            merged = nil_ids.merged_by(connection, job.scope, rules.naming_ids)
            renumbered = nil_ids.documents_among(connection, job.key, job.generation, keys, merged)
            for number, name, is_altered_nil in rows.names_in(connection, job.key, job.generation, keys):
                if name in wanted_names:
                    concerned.add(number)
                elif is_altered_nil:
                    renumbered.add(number)
            View(connection, job, rules, job.generation).update(concerned, renumbered)
        if job.collection:
            # A document that could not be linked says nothing against the version before it.
            versions.take_over(connection, job, sorted(keys.keys() - dead_among(connection, job, keys)))
    change_job(connection, job.key, published=stop, progress_at=now())
    return job_by_key(connection, job.key)


def complete(connection: Connection, job: Job, pipeline: Callable[[], Pipeline]) -> None:
    """Publish all that is left. A retry does all of that here, so that its answers appear at one moment."""
    while not is_published(job):
        job = publish_some(connection, job, pipeline)
    if job.feed.sync:
        lacking = versions.lacking(connection, job.scope, job.feed.number)
        versions.withdraw(connection, job.scope, lacking, job.feed.number)
    if job.done:
        return
    if job.complete_generation:
        rows.drop_older_generations(connection, job)
        index.drop(connection, job.key)
    nil_ids.count_sizes(connection, job.key, job.generation)
    times = {"phase_at": now(), "progress_at": now(), "finished_at": now()}
    change_job(connection, job.key, state="active", phase="done", complete_generation=job.generation, **times)


def publish_again(store: Store, job: Job, pipeline: Callable[[], Pipeline]) -> None:
    """For a finished job that has been fed again."""
    while True:
        with store.write() as connection:
            if not (job := lock_with_scope(connection, job)).done:
                return
            if is_published(publish_some(connection, job, pipeline)):
                complete(connection, job_by_key(connection, job.key), pipeline)
                break
    index.refresh(store, job.scope)
