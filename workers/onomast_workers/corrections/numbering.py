"""NIL ids for the mentions of corrected documents. No other mention's id changes.

A mention's *natural* number is the one that clustering gave it. A job shows that number, or the one that it
was merged into. Natural numbers are saved, so that an undo brings back the very ids.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from sqlalchemy import Connection

from onomast.clustering import cluster_block
from onomast.corrections.rows import nil_number
from onomast.records import Answer
from onomast_workers.store import collections, corrections, rewriting
from onomast_workers.store.collections import Counted, Known, Sighting, Summary
from onomast_workers.store.corrections import Held
from onomast_workers.store.records import Job
from onomast_workers.store.rewriting import Member, Stored
from onomast_workers.store.schema import collection_clusters
from onomast_workers.store.sql import storable

_MOST_PEERS = 2_000
"""Outside a collection, a new NIL is compared with so many mentions of its block."""
_SIGHTINGS = 3

_Placed = tuple[int, Answer]
"""With its document's number."""


class Nils(NamedTuple):
    """A document's NIL answers."""

    before: list[Stored]
    after: list[Answer]


def _key(answer: Answer) -> str:
    """A correction that puts a mention in another block gives it another natural number."""
    return f"{answer.query_id}\n{answer.nil.block if answer.nil else ''}"


def _signature(answer: Answer) -> bytes:
    return answer.nil.signature if answer.nil else b""


class Numbering:
    """Make it with the job locked and its old answers still stored. `write` once they are replaced."""

    def __init__(self, connection: Connection, job: Job, held: Held, nils: Mapping[int, Nils]) -> None:
        self._connection, self._job, self._nils, self._merged = connection, job, nils, held.merged
        saved = corrections.natural_numbers(connection, job.key, list(nils))
        self._natural = {
            document: {
                _key(each.answer): each.number
                for each in before
                if each.number is not None and not each.answer.nil_cluster
            }
            | saved.get(document, {})
            for document, (before, _) in nils.items()
        }
        self.last_number = 0
        if job.collection is None:
            self.last_number = max(held.bookkeeping.last_number, rewriting.highest_number(connection, job))
        self._number_the_new()

    def write(self) -> set[tuple[int, str]]:
        """Returns the document and the query id of each mention that has gone to another cluster."""
        before, after, moved = set[Member](), set[Member](), set[tuple[int, str]]()
        counted: dict[int, list[Counted]] = {document: [] for document in self._nils}
        for document, (old, new) in self._nils.items():
            before.update(Member(a.position, n, a.name) for a, _, n in old if n is not None)
            shown = {each.answer.query_id: each.number for each in old}
            for answer in new:
                if (natural := self._number(document, answer)) is None:
                    continue
                number = self._merged.get(natural, natural)
                after.add(Member(answer.position, number, answer.name))
                if shown.get(answer.query_id) != number:
                    moved.add((document, answer.query_id))
                if answer.nil or answer.nil_cluster:
                    place = (self._job.key, document, answer.position, answer.start)
                    counted[document].append(Counted(*place, storable(answer.name), natural))
        rewriting.move_members(self._connection, self._job, before - after, after - before)
        corrections.put_numbers(self._connection, self._job.key, self._natural)
        if self._job.collection:
            rewriting.recount(self._connection, self._job, counted)
        return moved

    def _number(self, document: int, answer: Answer) -> int | None:
        if answer.nil_cluster:
            return nil_number(answer.nil_cluster)
        return self._natural[document].get(_key(answer))

    def _number_the_new(self) -> None:
        blocks: dict[str, list[_Placed]] = defaultdict(list)
        # A job that is still being clustered numbers its own clusters.
        for document, (_, after) in self._nils.items() if self._job.done else ():
            for answer in after:
                if self._number(document, answer) is None:
                    block = answer.nil.block if answer.nil else f"!{answer.position}"
                    blocks[block].append((document, answer))
        if not blocks:
            return
        if name := self._job.collection:
            collections.lock_collection(self._connection, name)
            self.last_number = rewriting.last_number(self._connection, name)
        for block, new in blocks.items():
            groups = self._in_collection(name, block, new) if name else self._in_job(block, new)
            for number, members in groups:
                for document, answer in members:
                    self._natural[document][_key(answer)] = number
        if name:
            rewriting.set_last_number(self._connection, name, self.last_number)
            self.last_number = 0

    def _in_job(self, block: str, new: list[_Placed]) -> Iterator[tuple[int, list[_Placed]]]:
        """New mentions take the commonest number among the old ones that they are clustered with."""
        peers = rewriting.stored_in_block(self._connection, self._job, block, _MOST_PEERS)
        peers = [each for each in peers if each.answer.nil and each.number is not None]
        saved = corrections.natural_numbers(self._connection, self._job.key, [p.document for p in peers])
        answers = [*(answer for _, answer in new), *(each.answer for each in peers)]
        for cluster in sorted(cluster_block(block, list(map(_signature, answers))), key=lambda c: c.members):
            if members := [new[index] for index in cluster.members if index < len(new)]:
                numbers = Counter(
                    saved.get(peer.document, {}).get(_key(peer.answer), peer.number or 0)
                    for peer in (peers[index - len(new)] for index in cluster.members if index >= len(new))
                )
                yield numbers.most_common(1)[0][0] if numbers else self._next_number(), members

    def _in_collection(
        self, name: str, block: str, new: list[_Placed]
    ) -> Iterator[tuple[int, list[_Placed]]]:
        """A known cluster's profile stays as it is, since no undo could take the mention out again."""
        known = collections.read_clusters(self._connection, name, collection_clusters.c.block == block)
        clusters = cluster_block(block, [_signature(a) for _, a in new], [each.profile for each in known])
        for cluster in sorted(clusters, key=lambda cluster: cluster.members):
            members = [new[index] for index in cluster.members]
            number = known[min(cluster.known)].number if cluster.known else self._next_number()
            if not cluster.known and members[0][1].nil:
                seen = [Sighting(self._job.key, n, a.doc_id, a.name, a.start, a.end) for n, a in members]
                summary = Summary({" ".join(seen[0].name.split()): 0}, seen[:_SIGHTINGS])
                made = Known(number, block, cluster.profile, 0, summary)
                collections.write_clusters(self._connection, name, [made])
            yield number, members

    def _next_number(self) -> int:
        self.last_number += 1
        return self.last_number
