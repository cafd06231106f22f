"""Copying the answers that an earlier job of the collection has for the very same texts, under any id."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from hashlib import sha256
from typing import NamedTuple

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection, exists, func, select

from onomast.corrections.applying import Corrector
from onomast.linking.answers.confidence import confident
from onomast.records import Answer, Item, Query
from onomast_workers.store.answers.rows import AnswerRow, as_row, put_answers
from onomast_workers.store.corrections import Original, original_answers, put_originals
from onomast_workers.store.records import Job, change_job
from onomast_workers.store.schema import answers, dead_letters, documents, jobs, lookups, misses
from onomast_workers.store.sql import bulk_insert, in_parts, storable

_decode_item = msgspec.msgpack.Decoder(Item).decode
_decode_answer = msgspec.msgpack.Decoder(Answer).decode
_OF_MISS = (lookups.c.job == misses.c.job) & (lookups.c.name == misses.c.name)


class _Pair(NamedTuple):
    """One document, as an earlier job and the new job have it, with its number in each."""

    earlier_number: int
    earlier: Item
    number: int
    item: Item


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
        for source, pairs in _same_documents(connection, earlier, part):
            originals = original_answers(connection, source, list({each.earlier_number for each in pairs}))
            if corrector and job.settings.min_confidence:
                # A correction may carry to a name that was too doubtful to be stored.
                pairs = [
                    p for p in pairs if p.earlier_number in originals or not corrector.may_change(p.item)
                ]
            if job.contact:
                pairs = _with_lookups(connection, job, source, pairs)
            rows += _corrected(connection, job, corrector, _copies(connection, source, pairs, originals))
            taken += pairs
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


def _in_order(item: Item) -> list[Query]:
    """Its queries, in an order that does not depend on that of the user's file."""
    return sorted(item.queries or (), key=lambda query: (query.name, query.start or 0, query.end or 0))


def _essence(item: Item) -> Hashable:
    """What decides an item's answers, besides its text."""
    queries = tuple((query.name, query.start, query.end) for query in _in_order(item))
    return replace(item.document, id="", text="", fields={}), item.queries is None, queries


def _same_documents(
    connection: Connection, earlier: set[int], numbered: Iterable[tuple[int, Item]]
) -> Iterator[tuple[int, list[_Pair]]]:
    """By the latest job that has each text, those that it answered without a fault."""
    wanted = defaultdict(list)
    for number, item in numbered:
        wanted[sha256(item.document.text.encode()).digest()].append((number, item))
    # `+ 0` keeps both searches on the index of texts.
    latest = select(documents.c.text, func.max(documents.c.job)).group_by(documents.c.text)
    latest = latest.where(documents.c.text.in_(wanted), (documents.c.job + 0).in_(earlier))
    texts_of = defaultdict(list)
    for text, source in connection.execute(latest):
        texts_of[source].append(text)
    for source, texts in sorted(texts_of.items()):
        if not _hold(connection, source):
            continue
        sound = select(documents.c.text, documents.c.number, documents.c.item).where(
            documents.c.text.in_(texts),
            documents.c.job + 0 == source,
            ~exists().where(dead_letters.c.job == source, dead_letters.c.document == documents.c.number),
        )
        stored = [(text, number, _decode_item(bare)) for text, number, bare in connection.execute(sound)]
        offers = {(text, _essence(item)): (number, item) for text, number, item in stored}
        pairs = [
            _Pair(*offer, number, item)
            for text in texts
            for number, item in wanted[text]
            if (offer := offers.get((text, _essence(item))))
        ]
        yield source, pairs


def _hold(connection: Connection, source: int) -> bool:
    """Keep a finished job from being deleted, retried or corrected until this transaction ends."""
    query = select(jobs.c.key).where(jobs.c.key == source, jobs.c.phase == "done", jobs.c.state != "deleting")
    return connection.scalar(query.with_for_update(read=True)) is not None


def _with_lookups(connection: Connection, job: Job, source: int, pairs: list[_Pair]) -> list[_Pair]:
    """The documents whose lookups were all answered. The new job gets those lookups too."""
    query = select(misses.c.doc_id, misses.c.name, misses.c.lacking, lookups.c.state, lookups.c.suggestion)
    query = query.join_from(misses, lookups, _OF_MISS).where(
        misses.c.job == source, misses.c.doc_id.in_({storable(each.earlier.document.id) for each in pairs})
    )
    missed = defaultdict(list)
    for row in connection.execute(query):
        missed[row.doc_id].append(row)
    settled, new_misses = [], []
    replies: dict[str, tuple[int, str, str, str | None]] = {}
    for pair in pairs:
        rows = missed[storable(pair.earlier.document.id)]
        if all(
            row.state == "no_suggestion" or (row.state == "suggested" and not row.lacking) for row in rows
        ):
            settled.append(pair)
            new_misses += [(job.key, storable(pair.item.document.id), row.name, row.lacking) for row in rows]
            replies |= {row.name: (job.key, row.name, row.state, row.suggestion) for row in rows}
    bulk_insert(connection, misses, new_misses)
    columns = ("job", "name", "state", "suggestion")
    bulk_insert(connection, lookups, list(replies.values()), columns=columns, on_conflict="DO NOTHING")
    return settled


def _copies(
    connection: Connection, source: int, pairs: list[_Pair], originals: dict[int, list[Answer]]
) -> Iterator[tuple[_Pair, list[Answer]]]:
    """The ranker's answers, as if it had given them in the new job."""
    stored = select(answers.c.document, answers.c.body).where(
        answers.c.job == source,
        answers.c.document.in_({each.earlier_number for each in pairs}),
        answers.c.retired.is_(None),
    )
    found = defaultdict(list)
    for document, body in connection.execute(stored):
        found[document].append(_decode_answer(body))
    for pair in pairs:
        yield (
            pair,
            _moved(originals.get(pair.earlier_number, found[pair.earlier_number]), pair.earlier, pair.item),
        )


def _moved(ranked: list[Answer], old: Item, new: Item) -> list[Answer]:
    """With the new item's ids and positions. A found name's id starts with that of its document."""
    doc_id = new.document.id
    if old.queries is None or new.queries is None:
        shift = new.query_position(0) - old.query_position(0)
        places = [(doc_id + a.query_id.removeprefix(a.doc_id), a.position + shift) for a in ranked]
    else:
        pairs = zip(_in_order(old), _in_order(new), strict=True)
        asked = {was.position: (now.id, now.position) for was, now in pairs}
        places = [asked[answer.position] for answer in ranked]
    return [
        replace(answer, doc_id=doc_id, query_id=query_id, position=position)
        for answer, (query_id, position) in zip(ranked, places, strict=True)
    ]


def _corrected(
    connection: Connection,
    job: Job,
    corrector: Corrector | None,
    copies: Iterable[tuple[_Pair, list[Answer]]],
) -> list[AnswerRow]:
    rows, originals = list[AnswerRow](), list[Original]()
    for (*_, number, item), ranked in copies:
        if corrector:
            final, outcomes = corrector.correct([item], ranked)
            originals += (Original.of(number, each) for each in outcomes)
        else:
            raw = [item.document.id] if item.queries is None else []
            final = confident(ranked, raw, job.settings.min_confidence)
        rows += (as_row(job, number, answer) for answer in final)
    put_originals(connection, job.key, originals)
    return rows
