"""What a job meant to its collection, and what became of its corrections."""

from typing import Any, NamedTuple

import msgspec

from onomast_workers.corrections.listing import Fault, effects, entries_in
from onomast_workers.store import corrections
from onomast_workers.store.database import Store
from onomast_workers.store.records import Job


class CorrectionsReport(NamedTuple):
    from_file: int
    inherited: int
    """Those that are in force."""
    made_on_it: int
    unused_names: list[str]
    """Of the file's rows that fitted no mention, as a misspelt one would not."""
    no_longer_fit: dict[str, Fault]
    """By each one's summary."""


def corrections_report(store: Store, job: Job) -> CorrectionsReport:
    with store.snapshot() as connection:
        entries = entries_in(connection, job.key)
        made = [entry for entry in entries if entry.kind != "file"]
        rows = corrections.rows_of(entry for entry in entries if entry.kind == "file")
        names = {corrections.rule(row): row.name for row in rows if not row.merge and job.done}
        used = corrections.reach_in_job(connection, job.key, names)
        faults = [each.no_longer_fits for each in effects(connection, job.key, made, made)]
    misfits = {
        e.summary: fault for e, fault in zip(made, faults, strict=True) if fault and (job.done or not e.rows)
    }
    fitting = [entry for entry in made if entry.summary not in misfits]
    own = sum(entry.job == job.id for entry in fitting)
    unused = [name for rule, name in names.items() if rule not in used]
    return CorrectionsReport(len(rows), len(fitting) - own, own, unused, misfits)


def feed_report(job: Job) -> dict[str, Any] | None:
    """None outside a collection, and for a job that an earlier release fed."""
    feed = job.feed
    if not feed.number or feed.new + feed.unchanged + feed.replaced != job.documents_stored:
        return None
    return {key: value for key, value in msgspec.structs.asdict(feed).items() if key != "number"}
