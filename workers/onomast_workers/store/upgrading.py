"""What an upgrade does to a store's rows. It can all be done again, and then changes nothing."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace
from sqlalchemy import Connection, bindparam, func, select, update

from onomast.errors import quoted
from onomast_workers.store import ledger
from onomast_workers.store.answers.rows import cluster_number
from onomast_workers.store.collections import Counted, reanalyse, survivors
from onomast_workers.store.queue.dispatch import recall
from onomast_workers.store.recognising import DOCUMENTS_A_PAGE, Difference, has_lasting_ids, recognise
from onomast_workers.store.records import Job, change_job
from onomast_workers.store.schema import answers, batches, collection_clusters, collections, jobs
from onomast_workers.store.sql import now


def convert(connection: Connection) -> list[str]:
    """Returns what was done, and what is left to the user, in sentences."""
    done = []
    for name, analysis in connection.execute(select(collections.c.name, collections.c.analysis)).all():
        # Only 0.1.0 recorded no analysis, and it kept no ledger either.
        if analysis is None:
            _fill_ledger(connection, name)
        if reanalyse(connection, name):
            done.append(f"Collection {quoted(name)} now has this release's text analysis, and all its ids.")
    return done + _hold_earlier_jobs(connection)


def _hold_earlier_jobs(connection: Connection) -> list[str]:
    """No worker of this release will take their batches."""
    unfinished = select(jobs).where(jobs.c.phase != "done", jobs.c.state.in_(("active", "paused")))
    said = []
    for job in map(Job.of, connection.execute(unfinished.order_by(jobs.c.key)).all()):
        if job.is_current or job.is_from_later_release:
            continue
        if job.phase == "ingest":
            said.append(f"Job {job.id} was never stored whole. Submit its corpus again, and delete it.")
            continue
        change_job(connection, job.key, state="paused", progress_at=now())
        recall(connection, batches.c.job == job.key)
        said.append(f"Job {job.id} had not finished. `onomast resume {job.id}` links it with this release.")
    return said


def _fill_ledger(connection: Connection, name: str) -> None:
    """From the jobs that are still there. No size changes: a document that was counted twice has both sets
    of mentions in the ledger, and loses one when it comes again."""
    query = select(jobs).where(jobs.c.collection == name, jobs.c.state != "deleting").order_by(jobs.c.key)
    traced: Counter[int] = Counter()
    for job in map(Job.of, connection.execute(query).all()):
        kb = {"kb_path": job.kb_path, "kb_fingerprint": job.kb_fingerprint}
        connection.execute(update(collections).filter_by(name=name).values(kb))
        if job.complete_generation is None and job.last_block is None:
            continue
        job = replace(job, lasting_ids=has_lasting_ids(connection, job))
        for start in range(0, job.documents_stored, DOCUMENTS_A_PAGE):
            numbers = range(start, min(start + DOCUMENTS_A_PAGE, job.documents_stored))
            traced.update(_trace(connection, job, numbers))
    totals: Counter[int] = Counter()
    for number, survivor in survivors(connection, name, traced).items():
        totals[survivor] += traced[number]
    table = collection_clusters
    ours = update(table).where(table.c.collection == name)
    connection.execute(ours.values(untraced=table.c.size))
    if totals:
        connection.execute(
            ours.where(table.c.number == bindparam("cluster")).values(
                untraced=table.c.size - bindparam("traced")
            ),
            [{"cluster": number, "traced": count} for number, count in totals.items()],
        )


def _trace(connection: Connection, job: Job, numbers: Sequence[int]) -> list[int]:
    """Enter the documents with their mentions. Returns the NIL number of each mention."""
    number = func.coalesce(
        *(cluster_number(job, each or 0) for each in (job.generation, job.complete_generation))
    )
    query = select(answers.c.document, answers.c.position, answers.c.body, answers.c.name, number).where(
        answers.c.job == job.key,
        answers.c.document.in_(numbers),
        answers.c.retired.is_(None),
        answers.c.link.is_(None),
        ~answers.c.failed,
    )
    mentions = [
        Counted(job.key, document, position, ledger.start_of(body), name, cluster)
        for document, position, body, name, cluster in connection.execute(query)
        if cluster is not None
    ]
    found = recognise(connection, job, numbers)
    earlier = ledger.mentions_of(connection, (each.former for each in found if each.former))
    repeated = []
    for entry, former, difference in found:
        if former:
            theirs = earlier[former.holder, former.document]
            outdated = [each._replace(start=ledger.OUTDATED) for each in theirs]
            repeated += ledger.unanswered(entry, theirs if difference is Difference.NONE else outdated)
    ledger.take_over(connection, found, mentions + repeated)
    return [each.number for each in mentions]


def name_kb(connection: Connection, kb: Path) -> None:
    """For the collections whose jobs are all gone, so that nothing else says where their KB is."""
    connection.execute(update(collections).where(collections.c.kb_path.is_(None)).values(kb_path=str(kb)))


def kbs_in_use(connection: Connection) -> list[Path]:
    return sorted(map(Path, connection.scalars(select(jobs.c.kb_path).distinct())))
