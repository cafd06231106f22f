"""Copying the answers that an earlier job of the collection has for the very same texts, under any id."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace
from sqlalchemy import Connection, exists, func, select

from onomast.corrections.corrector import Corrector
from onomast.formats.packing import unpacked
from onomast.records import Answer, Item, Query
from onomast_workers.store.answers.rows import AnswerRow, as_rows, decode_body, put_answers, stored_rows
from onomast_workers.store.corrections import counted, put_uses
from onomast_workers.store.documents import Numbered
from onomast_workers.store.records import Job, change_job, jobs_where
from onomast_workers.store.schema import dead_letters, documents, jobs, lookups, misses
from onomast_workers.store.sql import bulk_insert, in_parts, storable

_OF_MISS = (lookups.c.job == misses.c.job) & (lookups.c.name == misses.c.name)


class _Pair(NamedTuple):
    """One document, as an earlier job and the new job have it, with its number in each."""

    earlier_number: int
    earlier: Item
    number: int
    item: Item


def reuse(connection: Connection, job: Job, numbered: Sequence[Numbered], corrector: Corrector) -> set[int]:
    """Store the answers of those documents that need no linking, and return their numbers.

    The ranker's answers are copied, and get the new job's corrections. Lock the collection first.
    """
    if not job.collection:
        return set()
    alike = jobs.c.collection_scope == job.scope, jobs.c.linker == job.linker, jobs.c.phase == "done"
    earlier = jobs_where(connection, *alike, jobs.c.state != "deleting")
    rows: list[AnswerRow] = []
    uses, taken = {}, list[_Pair]()
    for part in in_parts(numbered) if earlier else ():
        for source, pairs in _same_documents(connection, set(earlier), part):
            if job.contact:
                pairs = _with_lookups(connection, job, source, pairs)
            stored = stored_rows(
                connection, source, earlier[source].generation, (p.earlier_number for p in pairs)
            )
            for earlier_number, old, number, item in pairs:
                ranked = _moved(
                    [decode_body(row.body) for row in stored[earlier_number] if not row.derived], old, item
                )
                outcome = corrector.correct(item, ranked)
                rows += as_rows(job, number, ranked, outcome.shown)
                uses[number] = counted(outcome.uses)
            taken += pairs
    if taken:
        added, counts = put_answers(connection, job, rows, replacing=())
        put_uses(connection, job.key, uses, replacing=())
        change_job(
            connection,
            job.key,
            queries=job.queries + added.outcomes.total() - sum(len(item.queries or ()) for *_, item in taken),
            documents_reused=job.documents_reused + len(taken),
            documents_done=job.documents_done + len(taken),
            characters_done=job.characters_done + sum(len(item.document.text) for *_, item in taken),
            **counts,
        )
    return {pair.number for pair in taken}


def _in_order(item: Item) -> list[Query]:
    """Its queries, in an order that does not depend on that of the user's file."""
    return sorted(item.queries or (), key=lambda query: (query.name, query.start or 0, query.end or 0))


def _essence(item: Item) -> Hashable:
    """What decides an item's answers, besides its text."""
    queries = tuple((query.name, query.start, query.end) for query in _in_order(item))
    return replace(item.document, id="", text="", fields={}, id_kind="given"), item.queries is None, queries


def _same_documents(
    connection: Connection, earlier: set[int], numbered: Iterable[Numbered]
) -> Iterator[tuple[int, list[_Pair]]]:
    """By the latest job that has each text, those that it answered without a fault."""
    wanted = defaultdict(list)
    for number, item in numbered:
        wanted[item.text_hash].append((number, unpacked(item.bare, item.text)))
    # `+ 0` keeps both searches on the index of texts.
    latest = select(documents.c.text, func.max(documents.c.job)).group_by(documents.c.text)
    latest = latest.where(documents.c.text.in_(wanted), (documents.c.job + 0).in_(earlier))
    texts_of = defaultdict(list)
    for text, source in connection.execute(latest):
        texts_of[source].append(text)
    for source, texts in sorted(texts_of.items()):
        sound = select(documents.c.text, documents.c.number, documents.c.item).where(
            documents.c.text.in_(texts),
            documents.c.job + 0 == source,
            ~exists().where(dead_letters.c.job == source, dead_letters.c.document == documents.c.number),
        )
        stored = [(text, number, unpacked(bare)) for text, number, bare in connection.execute(sound)]
        offers = {(text, _essence(item)): (number, item) for text, number, item in stored}
        pairs = [
            _Pair(*offer, number, item)
            for text in texts
            for number, item in wanted[text]
            if (offer := offers.get((text, _essence(item))))
        ]
        yield source, pairs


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
    moved = (
        replace(answer, doc_id=doc_id, query_id=query_id, position=position)
        for answer, (query_id, position) in zip(ranked, places, strict=True)
    )
    return sorted(moved, key=lambda answer: answer.position)
