"""The one rule: what a job shows is a function of the ranker's answers, its corrections and its NIL ids.

The store keeps the result, so that reading is quick. Whatever may change it for some documents works them out
afresh here. So making a correction and undoing one are the same work, and their order leaves no trace.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from sqlalchemy import Connection

from onomast.corrections.answers import NAMED, bears, label_of, named_label
from onomast.corrections.clusters import free_numbers, written_as
from onomast.corrections.corrector import Outcome
from onomast.corrections.rows import nil_number
from onomast.records import Answer
from onomast_workers.corrections.rules import Rules
from onomast_workers.store import corrections
from onomast_workers.store.answers import nil_ids, rows
from onomast_workers.store.answers.nil_ids import Numbered, Numbers
from onomast_workers.store.answers.problems import dead_among
from onomast_workers.store.answers.rows import AnswerRow, decode_body
from onomast_workers.store.collections import versions
from onomast_workers.store.corrections import Uses
from onomast_workers.store.documents import doc_keys, items_of, note_edition
from onomast_workers.store.records import Job
from onomast_workers.store.scopes import add_to, change_scope, jobs_in_view, read_scope
from onomast_workers.store.sql import in_parts

_DOCUMENTS_A_READ = 200


class Worked(NamedTuple):
    """A document as it is stored, and what the corrections make of it."""

    number: int
    key: int
    stored: list[AnswerRow]
    before: list[Answer]
    """What it shows now."""
    outcome: Outcome


class View:
    def __init__(self, connection: Connection, job: Job, rules: Rules, generation: int | None = None) -> None:
        """By default of the generation that the job shows."""
        self._connection, self._job, self._rules = connection, job, rules
        self._generation = generation or job.shown_generation

    def work_out(self, numbers: Sequence[int], decided: Collection[int] = ()) -> Iterator[Worked]:
        """It writes nothing. The answers of the `decided` documents stand, and only their NIL ids may not."""
        connection, job = self._connection, self._job
        for part in in_parts(numbers, _DOCUMENTS_A_READ):
            stored = rows.stored_rows(connection, job.key, self._generation, part)
            # A dead letter has no answers to correct.
            open = {number for number in part if number not in decided} - dead_among(connection, job, part)
            items = items_of(connection, job.key, open)
            for number, key in sorted(doc_keys(connection, job.key, part).items()):
                answers = [(row, decode_body(row.body)) for row in stored[number]]
                ranked = [answer for row, answer in answers if not row.derived]
                before = [answer for row, answer in answers if row.shown]
                outcome = Outcome(ranked, before, [])
                if number in items:
                    outcome = self._rules.corrector.correct(items[number], ranked, key)
                yield Worked(number, key, stored[number], before, outcome)

    def update(self, numbers: Collection[int], renumbered: Collection[int] = ()) -> None:
        """Bring documents into line, with the scope locked. In the `renumbered` only NIL ids can differ."""
        decided = {*renumbered} - {*numbers}
        merged = nil_ids.merged_by(self._connection, self._job.scope, self._rules.naming_ids)
        worked = self.work_out(sorted({*numbers, *renumbered}), decided)
        while page := list(islice(worked, _DOCUMENTS_A_READ)):
            self._store(page, decided, merged)

    def _store(self, page: list[Worked], decided: set[int], merged: dict[int, int]) -> None:
        connection, job, numbers = self._connection, self._job, [each.number for each in page]
        old_ids = nil_ids.numbers_in(connection, job.key, self._generation, numbers)
        old_uses = corrections.uses_in(connection, job.key, numbers)
        own = self._own_numbers(page, old_ids)
        new_rows, new_ids, new_uses = {}, {}, {}
        for number, _, stored, before, (ranked, shown, uses) in page:
            if shown != before:
                new_rows[number] = stored, rows.as_rows(job, number, ranked, shown)
            if (ids := _numbered(old_ids[number], own[number], merged)) != old_ids[number]:
                new_ids[number] = ids
            used = dict(old_uses[number] if number in decided else corrections.counted(uses))
            if (counts := Counter(used | self._merge_uses(own[number].values()))) != old_uses[number]:
                new_uses[number] = counts
        rows.replace_shown(connection, job.key, self._generation, new_rows)
        nil_ids.replace_numbers(connection, job.key, self._generation, new_ids)
        corrections.put_uses(connection, job.key, new_uses, replacing=new_uses)
        if self._generation == job.shown_generation and (changed := {*new_rows, *new_ids}):
            self._announce(changed, {number: old_ids[number] for number in new_ids}, new_ids)

    def _announce(self, changed: set[int], old: dict[int, Numbered], new: dict[int, Numbered]) -> None:
        """To the sizes of the clusters, the entity index and the change feed."""
        connection, job = self._connection, self._job

        def resize(scope: int, numbers: Collection[int]) -> None:
            more, fewer = (nil_ids.shown_numbers(ids[n] for n in numbers if n in ids) for ids in (new, old))
            nil_ids.resize(connection, scope, more, fewer)

        note_edition(connection, job.key, changed, add_to(connection, job.key, edition=len(changed)))
        if job.complete_generation:
            resize(job.key, changed)
        if job.collection:
            current = versions.current_among(connection, job.scope, [(job.key, each) for each in changed])
            resize(job.scope, [number for _, number in current])
            versions.note_changes(connection, job.scope, current.values())

    def _own_numbers(self, page: list[Worked], ids: dict[int, Numbered]) -> dict[int, dict[int, int]]:
        """For each document, its NIL answers' numbers before any merge, by position."""
        found: dict[int, dict[int, int]] = {each.number: {} for each in page}
        labels = {}
        for number, key, _, _, (ranked, shown, _) in page:
            its = ids[number]
            clustered = {(a.query_id, a.nil): its[a.position].ranked for a in ranked if a.position in its}
            for answer in (each for each in shown if each.link is None):
                if known := nil_number(answer.nil_cluster or "") or clustered.get(
                    (answer.query_id, answer.nil)
                ):
                    found[number][answer.position] = known
                else:
                    # 0.2.0 did not cluster a NIL of the ranker's that a correction had replaced.
                    labels[number, answer.position] = label_of(answer, key) or named_label(answer)
        numbers = self._labelled(list(dict.fromkeys(labels.values())))
        for (number, position), label in labels.items():
            found[number][position] = numbers[label]
        return found

    def _labelled(self, labels: list[str]) -> dict[str, int]:
        """A new label takes the number of the ranker's first NIL of its name, or else the next free one."""
        connection, scope = self._connection, self._job.scope
        known = nil_ids.labelled(connection, scope, labels)
        if not (unknown := [label for label in labels if label not in known]):
            return known
        last = read_scope(connection, scope).last_number
        free = free_numbers(self._rules.naming_ids, last)
        new = {label: self._of_namesake(label) or (last := next(free)) for label in unknown}
        nil_ids.add_labels(connection, scope, new)
        change_scope(connection, scope, last_number=last)
        if scope < 0:
            add_to(connection, scope, version=1)
        return known | new

    def _of_namesake(self, label: str) -> int | None:
        if not label.startswith(NAMED):
            return None
        connection, job = self._connection, self._job
        generations = {
            key: each.shown_generation for key, each in jobs_in_view(connection, job.scope).items()
        }
        for key, generation in reversed((generations | {job.key: self._generation}).items()):
            for answer, number in rows.ranked_nils(connection, key, generation, written_as(label)):
                if bears(answer, label):
                    return nil_ids.without_aliases(connection, job.scope, [number])[number]
        return None

    def _merge_uses(self, numbers: Collection[int]) -> Uses:
        uses: Uses = Counter()
        for number, mentions in Counter(numbers).items() if self._rules.merges else ():
            passed = set()
            while number not in passed and (row := self._rules.merges.get(number)):
                passed.add(number)
                uses[corrections.rule(row)] += mentions
                number = nil_number(row.link) or 0
        return uses


def _numbered(old: Numbered, own: dict[int, int], merged: dict[int, int]) -> Numbered:
    ranked = {position: each.ranked for position, each in old.items() if each.ranked is not None}
    shown = {position: merged.get(number, number) for position, number in own.items()}
    return {position: Numbers(ranked.get(position), shown.get(position)) for position in {*ranked, *shown}}
