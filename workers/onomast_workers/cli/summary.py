"""What is said about a job: where it is, what it found, and what it could not link."""

from collections.abc import Iterator

import msgspec

from onomast.errors import quoted
from onomast_workers.cli.notes import reading_notes, rejected_lines
from onomast_workers.cli.output import Output
from onomast_workers.cli.phrases import counted, duration, plain, say
from onomast_workers.jobs.report import corrections_report, feed_report
from onomast_workers.jobs.status import JobStatus, job_status, state_of
from onomast_workers.store import lookups
from onomast_workers.store.answers.problems import dead_letters_of, rejection_reasons
from onomast_workers.store.database import Store
from onomast_workers.store.records import Job

_LOOKUPS_LISTED = 20
_NAMES_LISTED = 5


def conclude(store: Store, job: Job, output: Output | None = None) -> int:
    """Report on a finished job, and return its exit status."""
    for line in report(store, job):
        say(line)
    if output and output.path:
        say(f"  Answers   {output.path}")
    return exit_status(job)


def exit_status(job: Job) -> int:
    return 1 if job.rejected or job.dead_letters or job.failed else 0


def activity(status: JobStatus) -> str:
    job = status.job
    if state_of(job) != "running":
        return state_of(job)
    left = f", {duration(status.seconds_left)} left" if status.seconds_left else ""
    if job.phase == "rank":
        answered = f"{job.answered:,} names" if job.raw else f"{job.answered:,} of {job.queries:,} queries"
        rate = f", {status.rate:,.0f} a second" if status.rate else ""
        return f"linked {answered}{rate}{left}"
    if job.phase == "settle" and not status.lookups["pending"]:
        return "linking its dead letters again" if job.generation > 1 and job.dead_letters else "finishing"
    return {
        "ingest": f"storing {counted(job.documents, 'document')}",
        "settle": f"waiting for {counted(status.lookups['pending'], 'web lookup')}{left}",
        "relink": "linking again with the web's suggestions",
        "cluster": f"clustering {counted(job.nil, 'NIL query', 'NIL queries')}",
    }[job.phase]


def report(store: Store, job: Job) -> Iterator[str]:
    """The lists come first, so that the summary stays on the screen however long they are."""
    yield from rejected_lines(rejection_reasons(store, job))
    for letter in dead_letters_of(store, job):
        lost = f" ({counted(letter.queries, 'query', 'queries')})" if letter.queries else ""
        yield f"Dead letter: document {quoted(letter.doc_id)}{lost}. {plain(letter.error)}"
    with store.read() as connection:
        unsettled = lookups.unsettled(connection, job.key, _LOOKUPS_LISTED)
    for lookup in unsettled:
        yield f"Lookup {lookup.state}: {quoted(lookup.name)}. {plain(lookup.error or '')}".rstrip()
    yield from _summary(store, job_status(store, job))


def _summary(store: Store, status: JobStatus) -> Iterator[str]:
    job = status.job
    took = (
        f" in {duration(job.finished_at - job.created_at)}" if job.finished_at and job.generation == 1 else ""
    )
    yield f"Job {job.id} ({plain(job.label)}): {activity(status)}{took}."
    yield (
        f"  Corpus    {counted(job.queries, 'query', 'queries')} in {counted(job.documents, 'document')}"
        + (f", {counted(job.repaired, 'span')} repaired" if job.repaired else "")
    )
    yield from reading_notes(job.reading, job.documents)
    yield from feed_lines(job)
    clusters = f" in {counted(job.clusters - job.failed, 'cluster')}" if job.done else ""
    collection = f" of collection {job.collection}" if job.collection else ""
    yield f"  Found     {job.linked:,} linked, {job.nil:,} NIL{clusters}{collection}"
    yield f"  Model     {job.model_description}"
    yield from _corrections(store, job)
    if status.lookups["names"]:
        yield f"  Lookups   {_lookups(job, status.lookups)}"
    if job.rejected or job.dead_letters:
        yield f"  Problems  {job.rejected:,} rejected, {counted(job.dead_letters, 'dead letter')}"
    if job.done and (job.dead_letters or status.lookups["failed"] or status.lookups["unasked"]):
        yield f"  `onomast retry {job.id}` tries dead letters and failed and unasked lookups again."
    yield from (f"  {blocker}" for blocker in status.blockers)


def summary_json(store: Store, job: Job) -> str:
    """What `status --json` gives, with the rest of the summary."""
    more = {"feed": feed_report(job), "corrections": corrections_report(store, job)._asdict()}
    read = {"left_out": job.reading.left_out, "unread_fields": job.reading.unread_fields}
    return msgspec.json.encode(job_status(store, job).as_record() | more | read).decode()


def feed_lines(job: Job) -> Iterator[str]:
    feed = job.feed
    if feed_report(job):
        removed = f", {feed.removed:,} removed" if feed.sync else ""
        known = f"{feed.unchanged:,} unchanged, {feed.replaced:,} replaced"
        yield f"  Documents {feed.new:,} new, {known}{removed}"
    if job.documents_reused:
        yield f"  Reused    the answers of {counted(job.documents_reused, 'document')} in the collection"
    if job.forgotten:
        yield f"  Forgotten {counted(job.forgotten, 'document')}"
    if articles := [f"{id} ({quoted(title)})" for id, title in feed.now_articles.items()]:
        yield f"  This KB has articles with the names of {_some(articles)}."


def _corrections(store: Store, job: Job) -> Iterator[str]:
    from_file, inherited, own, unused, misfits = corrections_report(store, job)
    sources = {"from the file": from_file, "inherited from the collection": inherited, "made on it": own}
    if said := ", ".join(f"{number:,} {source}" for source, number in sources.items() if number):
        yield f"  Corrections: {said}"
    if unused:
        yield f"  No mention fitted the corrections of {_some(list(map(quoted, unused)))}."
    why = {"entity": "The KB lacks that entity.", "mention": "The document no longer has that mention."}
    for summary, fault in list(misfits.items())[:_NAMES_LISTED]:
        yield f"  No longer fits: {plain(summary)} {why[fault]}"
    if len(misfits) > _NAMES_LISTED:
        yield f"  {len(misfits) - _NAMES_LISTED:,} more no longer fit. The dashboard lists them all."


def _some(listed: list[str]) -> str:
    more = f" and {len(listed) - _NAMES_LISTED:,} more" * (len(listed) > _NAMES_LISTED)
    return ", ".join(listed[:_NAMES_LISTED]) + more


def _lookups(job: Job, tally: dict[str, int]) -> str:
    names = counted(tally["names"], "name")
    if not job.contact:
        return f"off. They might have helped with {names} that the KB lacks; --contact turns them on"
    states = (
        f"{number:,} {state.replace('_', ' ')}"
        for state, number in tally.items()
        if number and state != "names"
    )
    return f"{names}: {', '.join(states)}"
