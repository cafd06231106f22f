"""Copying the answers that an earlier job of the collection has for the very same documents."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection, exists, select

from onomast.corrections.applying import Corrector
from onomast.linking.answers.confidence import confident
from onomast.records import Answer, Item
from onomast_workers.store.answers import AnswerRow, as_row, put_answers
from onomast_workers.store.corrections import Original, original_answers, put_originals
from onomast_workers.store.jobs import Job, change_job
from onomast_workers.store.schema import answers, dead_letters, documents, jobs, lookups, misses
from onomast_workers.store.sql import bulk_insert, in_parts, storable

_decode_item = msgspec.msgpack.Decoder(Item).decode
_decode_answer = msgspec.msgpack.Decoder(Answer).decode
_OF_MISS = (lookups.c.job == misses.c.job) & (lookups.c.name == misses.c.name)


class _Pair(NamedTuple):
    """One document, as an earlier job and the new job have it."""

    earlier: Item
    number: int
    item: Item


_Pairs = dict[int, _Pair]
"""By the document's number in the earlier job."""


def reuse(
    connection: Connection, job: Job, numbered: Sequence[tuple[int, Item]], corrector: Corrector | None
) -> set[int]:
    """Store the answers of those documents that need no linking, and return their numbers.

    The ranker's answers are copied, and get the new job's corrections in place of the earlier job's.
    """
    if not job.collection or not (earlier := _earlier_jobs(connection, job)):
        return set()
    rows: list[AnswerRow] = []
    taken: list[_Pair] = []
    for part in in_parts(numbered):
        for source, same in _same_documents(connection, earlier, part):
            originals = original_answers(connection, source, list(same))
            if corrector and job.settings.min_confidence:
                # A correction may carry to a name that was too doubtful to be stored.
                pairs = {n: p for n, p in same.items() if n in originals or not corrector.may_change(p.item)}
            else:
                pairs = same
            pairs = _with_lookups(connection, job, source, pairs) if job.contact else pairs
            rows += _corrected(connection, job, corrector, _copies(connection, source, pairs, originals))
            taken += pairs.values()
    if taken:
        _, counts = put_answers(connection, job, rows, replacing=())
        change_job(
            connection,
            job.key,
            queries=job.queries + len(rows) - sum(len(item.queries or ()) for *_, item in taken),
            documents_reused=job.documents_reused + len(taken),
            documents_done=job.documents_done + len(taken),
            characters_done=job.characters_done + sum(len(item.document.text) for *_, item in taken),
            **counts,
        )
    return {pair.number for pair in taken}


def _earlier_jobs(connection: Connection, job: Job) -> set[int]:
    query = select(jobs.c.key).where(
        jobs.c.collection == job.collection,
        jobs.c.linker == job.linker,
        jobs.c.linker.is_not(None),
        jobs.c.phase == "done",
        jobs.c.state != "deleting",
    )
    return set(connection.scalars(query))


def _essence(item: Item) -> tuple[Any, ...]:
    """What decides an item's answers, besides its text."""
    queries = item.queries and [(query.name, query.start, query.end) for query in item.queries]
    return replace(item.document, text="", fields={}), queries


def _same_documents(
    connection: Connection, earlier: set[int], numbered: Iterable[tuple[int, Item]]
) -> Iterator[tuple[int, _Pairs]]:
    """By the latest job that answered each of them without a fault."""
    wanted = {
        (sha256(item.document.text.encode()).digest(), item.document.id): (n, item) for n, item in numbered
    }
    query = select(documents.c.job, documents.c.number, documents.c.text, documents.c.doc_id).where(
        documents.c.text.in_({text for text, _ in wanted}), documents.c.doc_id.in_({id for _, id in wanted})
    )
    offers: dict[int, dict[int, tuple[bytes, str]]] = defaultdict(dict)
    for source, number, text, doc_id in connection.execute(query):
        offers[source][number] = text, doc_id
    for source in sorted(earlier & offers.keys(), reverse=True):
        keys = {number: key for number, key in offers[source].items() if key in wanted}
        if not keys or not _hold(connection, source):
            continue
        sound = select(documents.c.number, documents.c.item).where(
            documents.c.job == source,
            documents.c.number.in_(keys),
            ~exists().where(dead_letters.c.job == source, dead_letters.c.document == documents.c.number),
        )
        items = {number: _decode_item(bare) for number, bare in connection.execute(sound)}
        yield (
            source,
            {
                number: _Pair(item, *wanted.pop(keys[number]))
                for number, item in items.items()
                if _essence(item) == _essence(wanted[keys[number]][1])
            },
        )


def _hold(connection: Connection, source: int) -> bool:
    """Keep a finished job from being deleted, retried or corrected until this transaction ends."""
    query = select(jobs.c.key).where(jobs.c.key == source, jobs.c.phase == "done", jobs.c.state != "deleting")
    return connection.scalar(query.with_for_update(read=True)) is not None


def _with_lookups(connection: Connection, job: Job, source: int, pairs: _Pairs) -> _Pairs:
    """The documents whose lookups were all answered. The new job gets those lookups too."""
    query = select(misses.c.doc_id, misses.c.name, misses.c.lacking, lookups.c.state, lookups.c.suggestion)
    query = query.join_from(misses, lookups, _OF_MISS).where(
        misses.c.job == source,
        misses.c.doc_id.in_([storable(item.document.id) for *_, item in pairs.values()]),
    )
    rows = connection.execute(query).all()
    unsettled = {
        row.doc_id
        for row in rows
        if row.state != "no_suggestion" and (row.state != "suggested" or row.lacking)
    }
    settled = [row for row in rows if row.doc_id not in unsettled]
    bulk_insert(connection, misses, [(job.key, row.doc_id, row.name, row.lacking) for row in settled])
    bulk_insert(
        connection,
        lookups,
        list({row.name: (job.key, row.name, row.state, row.suggestion) for row in settled}.values()),
        columns=("job", "name", "state", "suggestion"),
        on_conflict="DO NOTHING",
    )
    return {n: pair for n, pair in pairs.items() if storable(pair.item.document.id) not in unsettled}


def _copies(
    connection: Connection, source: int, pairs: _Pairs, originals: dict[int, list[Answer]]
) -> Iterator[tuple[_Pair, list[Answer]]]:
    """The ranker's answers under the new job's positions and query ids."""
    queries = {
        old.position: new
        for earlier, _, item in pairs.values()
        for old, new in zip(earlier.queries or (), item.queries or (), strict=True)
    }
    stored = select(answers.c.document, answers.c.body).where(
        answers.c.job == source, answers.c.document.in_(pairs), answers.c.retired.is_(None)
    )
    found = defaultdict(list)
    for document, body in connection.execute(stored):
        found[document].append(_decode_answer(body))
    for document, pair in pairs.items():
        ranked = originals.get(document, found[document])
        if pair.item.queries is None:
            shift = pair.item.query_position(0) - pair.earlier.query_position(0)
            yield pair, [replace(answer, position=answer.position + shift) for answer in ranked]
        else:
            asked = [(answer, queries[answer.position]) for answer in ranked]
            yield pair, [replace(answer, query_id=new.id, position=new.position) for answer, new in asked]


def _corrected(
    connection: Connection,
    job: Job,
    corrector: Corrector | None,
    copies: Iterable[tuple[_Pair, list[Answer]]],
) -> list[AnswerRow]:
    rows, originals = list[AnswerRow](), list[Original]()
    for (_, number, item), ranked in copies:
        if corrector:
            final, outcomes = corrector.correct([item], ranked)
            originals += (Original.of(number, each) for each in outcomes)
        else:
            raw = [item.document.id] if item.queries is None else []
            final = confident(ranked, raw, job.settings.min_confidence)
        rows += (as_row(job, number, answer) for answer in final)
    put_originals(connection, job.key, originals)
    return rows
