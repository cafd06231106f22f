"""The mentions that a collection has counted, so that a document counts once, however often it comes.

The latest job that has a document holds it. That job takes over the mentions that are still NIL, with their
ids, and withdraws the others. An earlier job that finishes later reads those ids, and counts nothing.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection, delete, select

from onomast.corrections.answering import LABEL_BLOCK
from onomast_workers.store.answers.rows import GIVEN_ID
from onomast_workers.store.collections import Counted, lock_collection, resize, survivors
from onomast_workers.store.recognising import DOCUMENTS_A_PAGE, Difference, Entry, Recognised, recognise
from onomast_workers.store.records import Job
from onomast_workers.store.schema import (
    answers,
    collection_documents,
    collection_mentions,
    dead_letters,
    documents,
)
from onomast_workers.store.sql import bulk_insert, in_parts, storable

OUTDATED = -1
"""The start of a mention in a text that has changed since."""

Place = tuple[int, int]
"""A job's key and a document's number in it."""


class Answered(NamedTuple):
    position: int
    start: int | None
    name: str
    is_nil: bool
    """And in no cluster that a correction chose, which goes before the one that it was counted in."""


class _Start(msgspec.Struct, gc=False):
    start: int | None


class _Outcome(NamedTuple):
    counted: list[Counted]
    """The document's mentions from now on."""
    withdrawn: list[Counted]
    added: list[Counted]


_decode = msgspec.msgpack.Decoder(_Start).decode


def start_of(body: bytes) -> int | None:
    return _decode(body).start


def admit(connection: Connection, job: Job, numbers: Sequence[int]) -> dict[int, int]:
    """Bring the collection in line with these documents' answers. Returns NIL numbers by position.

    A NIL answer that is not in the result has yet to be clustered.
    """
    assert job.collection is not None
    lock_collection(connection, job.collection)
    kept: dict[int, int] = {}
    for start in range(0, len(numbers), DOCUMENTS_A_PAGE):
        page = _compare(connection, job, numbers[start : start + DOCUMENTS_A_PAGE])
        ours = [(each, outcome) for each, outcome in page if not each.former or each.former.holder <= job.key]
        take_over(connection, [each for each, _ in ours], [m for _, outcome in ours for m in outcome.counted])
        changes = Counter((m.number, m.name) for _, outcome in ours for m in outcome.added)
        changes.subtract((m.number, m.name) for _, outcome in ours for m in outcome.withdrawn)
        resize(connection, job.collection, changes)
        kept |= _numbers(outcome for _, outcome in page)
    return kept


def take_over(connection: Connection, found: Sequence[Recognised], mentions: Sequence[Counted]) -> None:
    """Put the documents and these mentions in place of their former entries."""
    places = [(each.former.holder, each.former.document) for each in found if each.former]
    for holder, numbers in _by_job(places).items():
        for table in (collection_documents, collection_mentions):
            connection.execute(delete(table).where(table.c.holder == holder, table.c.document.in_(numbers)))
    bulk_insert(connection, collection_documents, [each.entry for each in found])
    bulk_insert(connection, collection_mentions, mentions)


def counted_numbers(
    connection: Connection, job: Job, documents_of: Mapping[int, int]
) -> tuple[dict[int, int], set[int]]:
    """For mentions, given as documents' numbers by position: the NIL numbers of those that are counted, and
    the documents that a later job holds."""
    assert job.collection is not None
    entries, table = collection_documents, collection_mentions
    kept: dict[int, int] = {}
    elsewhere = set(documents_of.values())
    for positions in in_parts(list(documents_of)):
        numbers = {documents_of[position] for position in positions}
        held = select(entries.c.document).where(entries.c.holder == job.key, entries.c.document.in_(numbers))
        elsewhere -= set(connection.scalars(held))
        query = select(table.c.position, table.c.number).where(
            # As a key, `position` would be tried with every one of the documents.
            table.c.holder == job.key,
            table.c.document.in_(numbers),
            (table.c.position + 0).in_(positions),
        )
        kept.update((position, number) for position, number in connection.execute(query))
    current = survivors(connection, job.collection, kept.values())
    kept = {position: current[number] for position, number in kept.items()}
    others = sorted(elsewhere)
    for start in range(0, len(others), DOCUMENTS_A_PAGE):
        page = _compare(connection, job, others[start : start + DOCUMENTS_A_PAGE])
        kept |= _numbers(outcome for _, outcome in page)
    return kept, elsewhere


def mentions_of(connection: Connection, entries: Iterable[Entry]) -> dict[Place, list[Counted]]:
    """Each document's in the order of their answers, and then those that its holder did not answer."""
    table = collection_mentions
    found = defaultdict(list)
    for holder, numbers in _by_job((each.holder, each.document) for each in entries).items():
        rows = connection.execute(
            select(table).where(table.c.holder == holder, table.c.document.in_(numbers))
        )
        for row in sorted(rows, key=lambda row: (row.position < 0, abs(row.position))):
            found[holder, row.document].append(Counted(*row))
    return found


def unanswered(entry: Entry, mentions: Iterable[Counted]) -> list[Counted]:
    """Mentions that stay counted under a new holder, which has no answers for them."""
    return [
        each._replace(holder=entry.holder, document=entry.document, position=-index)
        for index, each in enumerate(mentions, 1)
    ]


def _by_job(places: Iterable[Place]) -> dict[int, list[int]]:
    numbers = defaultdict(list)
    for job, number in places:
        numbers[job].append(number)
    return numbers


def _numbers(outcomes: Iterable[_Outcome]) -> dict[int, int]:
    return {m.position: m.number for outcome in outcomes for m in outcome.counted if m.position >= 0}


def _compare(connection: Connection, job: Job, numbers: Sequence[int]) -> list[tuple[Recognised, _Outcome]]:
    assert job.collection is not None
    found = recognise(connection, job, numbers)
    earlier = mentions_of(connection, (each.former for each in found if each.former))
    current = survivors(connection, job.collection, (m.number for some in earlier.values() for m in some))
    dead = set(
        connection.scalars(
            select(dead_letters.c.document).where(
                dead_letters.c.job == job.key, dead_letters.c.document.in_(numbers)
            )
        )
    )
    before = {
        each.entry.document: [
            m._replace(number=current[m.number]) for m in earlier[each.former.holder, each.former.document]
        ]
        for each in found
        if each.former
    }
    answered = _answers(connection, job, [*dead, *(number for number, some in before.items() if some)])
    unqueried = select(documents.c.number).where(
        documents.c.job == job.key, documents.c.number.in_(before), documents.c.queries == 0
    )
    raw = set(connection.scalars(unqueried)) if job.raw else set()
    return [
        (each, _reconcile(each, before.get(number, []), answered[number], raw=number in raw))
        for each in found
        # A document that could not be linked says nothing about its names.
        if (number := each.entry.document) not in dead or answered[number]
    ]


def _answers(connection: Connection, job: Job, numbers: Sequence[int]) -> dict[int, list[Answered]]:
    query = select(
        answers.c.position, answers.c.document, answers.c.name, answers.c.block, answers.c.body
    ).where(
        answers.c.job == job.key,
        answers.c.document.in_(numbers),
        answers.c.retired.is_(None),
        ~answers.c.failed,
    )
    found = defaultdict(list)
    for position, document, name, block, body in sorted(connection.execute(query)):
        is_nil = block not in (None, GIVEN_ID) and not block.startswith(LABEL_BLOCK)
        found[document].append(Answered(position, start_of(body), storable(name), is_nil))
    return found


def _reconcile(found: Recognised, before: list[Counted], answered: list[Answered], *, raw: bool) -> _Outcome:
    """Queries add to those that a text had before. Found names, or a changed text, replace its mentions."""
    if found.difference is Difference.REPLACED:
        return _Outcome([], before, [])
    edited = found.difference is Difference.EDITED

    def key(mention: Counted | Answered) -> tuple[int | None, str]:
        return None if edited else mention.start, mention.name

    waiting = defaultdict(list)
    for mention in reversed(before):
        waiting[key(mention)].append(mention)
    by_name = {mention.name: mention.number for mention in reversed(before)}
    outcome = _Outcome([], [], [])
    for answer in answered:
        if answer.is_nil and answer.name in by_name:
            same = waiting[key(answer)].pop() if waiting[key(answer)] else None
            number = same.number if same else by_name[answer.name]
            mention = Counted(*found.entry[:2], answer.position, answer.start, answer.name, number)
            outcome.counted.append(mention)
            if not same:
                outcome.added.append(mention)
    asked = set(map(key, answered))
    left: list[Counted] = []
    for mention in (each for some in waiting.values() for each in some):
        gone = raw or edited or key(mention) in asked or mention.start == OUTDATED
        (outcome.withdrawn if gone else left).append(mention)
    outcome.counted.extend(unanswered(found.entry, left))
    return outcome
