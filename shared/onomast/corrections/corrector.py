"""What a document shows: the ranker's answers under a list of corrections. No other document matters."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from onomast.corrections.answers import decided, regrouped
from onomast.corrections.matching import DocumentRows, Matcher, specificity
from onomast.corrections.names import WORD, Span, name_key
from onomast.corrections.rows import DOUBTFUL, IGNORE, LABEL, Correction
from onomast.linking.answers.confidence import confident
from onomast.linking.pipeline import Pipeline
from onomast.records import Answer, Item, Query, Settings
from onomast.text.markup import FILLER, readable


class Use(NamedTuple):
    """A row has decided this mention."""

    row: Correction
    query_id: str
    name: str
    carried: bool = False
    """By way of another mention of its chain."""


class Outcome(NamedTuple):
    """One document's answers, in order."""

    ranked: list[Answer]
    shown: list[Answer]
    """An answer that is given a NIL id has its `nil_cluster`. The other NILs have yet to get theirs."""
    uses: list[Use]


@dataclass
class _Mention:
    span: Span
    name: str
    answer: Answer | None
    """None where only a correction says that there is a name."""
    row: Correction | None
    chain: int | None = None
    doubtful: bool = False
    carried: Correction | None = None
    """The row of another mention of its chain."""
    full_name: str | None = None

    @property
    def length(self) -> int:
        return self.span[1] - self.span[0]

    @property
    def is_linked(self) -> bool:
        return self.answer is not None and self.answer.link is not None


class Corrector:
    def __init__(
        self, rows: Sequence[Correction], settings: Settings, pipeline: Callable[[], Pipeline]
    ) -> None:
        """A row that names an entity applies once it has its `target`, as from `entities.checked`.

        The pipeline is asked for only where a row adds a name that the detector missed.
        """
        self.rows, self._settings, self._pipeline = rows, settings, pipeline
        rows = [row for row in rows if row.merge is None and (row.target or not row.names_an_entity)]
        self._matcher = Matcher(row for row in rows if row.only != "NIL")
        self._groups = Matcher(row for row in rows if row.only == "NIL")

    @classmethod
    def of(cls, pipeline: Pipeline, rows: Sequence[Correction]) -> "Corrector":
        return cls(rows, pipeline.settings, lambda: pipeline)

    @property
    def pipeline(self) -> Pipeline:
        return self._pipeline()

    def link(self, items: Sequence[Item]) -> list[Outcome]:
        """An outcome for each item."""
        ranked = self.pipeline.link(items)
        # By position, since a caller of the library may give two documents one id.
        owners = {query.position: index for index, item in enumerate(items) for query in item.queries or ()}
        raw = {item.position: index for index, item in enumerate(items) if item.queries is None}
        by_item = defaultdict(list)
        for answer in sorted(ranked, key=lambda answer: answer.position):
            position = answer.position
            by_item[owners[position] if position in owners else raw[position >> 32]].append(answer)
        return [self.correct(item, by_item[index]) for index, item in enumerate(items)]

    def correct(self, item: Item, ranked: list[Answer], doc_key: int | None = None) -> Outcome:
        """`ranked` are in order, and nothing has been cut from them."""
        answers, uses = self._decided(item, ranked, doc_key)
        answers = self._cut(item, answers)
        if places := self._groups.places(item.document, doc_key):
            spans = {index: span for index, a in enumerate(answers) if (span := _span(a))}
            named = [(answers[index].name, span) for index, span in spans.items()]
            rows = DocumentRows(self._groups, places, item.document, readable(item.document), named)
            for index, span in spans.items():
                if (answer := answers[index]).link is None and (row := rows.best(answer.name, span)):
                    answers[index] = regrouped(answer, row)
                    uses.append(Use(row, answer.query_id, answer.name))
        return Outcome(ranked, answers, uses)

    def may_change(self, item: Item) -> bool:
        """A test that costs far less than linking."""
        places = self._matcher.places(item.document, None)
        keys = (key for place in places if place is not None for key in self._matcher.keys[place])
        return any(keys) or (bool(places) and any(self._matcher.names_in(readable(item.document))))

    def _cut(self, item: Item, answers: list[Answer]) -> list[Answer]:
        raw = [item.document.id] if item.queries is None else []
        answers = confident(answers, raw, self._settings.min_confidence)
        return [each for each in answers if each.own_id] if self._settings.only_own else list(answers)

    def _decided(
        self, item: Item, ranked: list[Answer], doc_key: int | None
    ) -> tuple[list[Answer], list[Use]]:
        if not (places := self._matcher.places(item.document, doc_key)):
            return ranked, []
        text = readable(item.document)
        located = [(answer, span) for answer in ranked if (span := _span(answer))]
        rows = DocumentRows(
            self._matcher, places, item.document, text, [(a.name, span) for a, span in located]
        )
        doubts = {each.query_id for each in self._cut(item, ranked) if each.confidence < DOUBTFUL}
        mentions = []
        for answer, span in located:
            doubtful = answer.query_id in doubts
            row = rows.best(answer.name, span, doubtful=doubtful)
            mentions.append(_Mention(span, answer.name, answer, row, answer.chain, doubtful))
        if missed := _missed(rows, text, mentions):
            mentions = self._with_missed(item, text, mentions, missed)
        if added := [mention for mention in mentions if mention.answer is None]:
            self._find_chains(item, mentions)
            # From now on they count as found, so that a choice on the dashboard reaches them.
            rows = DocumentRows(
                self._matcher, places, item.document, text, [(m.name, m.span) for m in mentions]
            )
            for mention in added:
                mention.row = rows.best(mention.name, mention.span) or mention.row
        if not any(mention.row for mention in mentions):
            return ranked, []
        _carry(mentions)
        answers, uses = self._answers(item, mentions)
        answers += (answer for answer in ranked if not _span(answer))
        return sorted(answers, key=lambda answer: answer.position), uses

    def _with_missed(
        self, item: Item, text: str, found: list[_Mention], missed: list[_Mention]
    ) -> list[_Mention]:
        """Missed names take the place of the found names that they overlap, but not of a longer name.

        A query is never taken away, so there a missed name serves only to carry its row along its chain.
        """
        mentions = found + missed
        holder = np.full(len(text) + 1, -1, np.int32)
        """For each character, the mention that it is part of."""
        for index in sorted(range(len(found)), key=lambda index: found[index].length):
            holder[slice(*found[index].span)] = index
        kept, placed = set(range(len(found))), {mention.row for mention in found}
        order = sorted(range(len(found), len(mentions)), key=lambda index: _precedence(mentions[index]))
        # A row for one document whose name stands only inside longer names must mean those places.
        for insisting in (False, True):
            unplaced = [index for index in order if mentions[index].row not in placed]
            for index in unplaced if insisting else order:
                mention = mentions[index]
                assert mention.row is not None
                overlapped = set(holder[slice(*mention.span)].tolist()) & kept
                insists = mention.row.start is not None or (insisting and mention.row.place is not None)
                if all(self._yields(mentions[other], mention, text, insists) for other in overlapped):
                    kept -= overlapped if item.queries is None else set()
                    kept.add(index)
                    placed.add(mention.row)
                    holder[slice(*mention.span)] = index
        in_order = sorted(kept, key=lambda index: mentions[index].span if item.queries is None else index)
        return [mentions[index] for index in in_order]

    def _yields(self, other: _Mention, missed: _Mention, text: str, insists: bool) -> bool:
        assert missed.row is not None
        if other.row and (other.answer is None or _precedence(other) <= _precedence(missed)):
            return False
        (start, end), (other_start, other_end) = missed.span, other.span
        if insists or start < other_start or other_end < end:
            return True
        # "Yesterday Ann Quill" is a name that was cut too long, and "Ann Quill Foundation" is another name.
        if other.is_linked or other_end != end or len(WORD.findall(missed.name)) < 2:
            return False
        kb = self._pipeline().kb
        before = kb.words(kb.name_keys(WORD.findall(text, other_start, start)))
        return bool((before.capitalised < 0.5).all())

    def _find_chains(self, item: Item, mentions: list[_Mention]) -> None:
        """Link the document again with the names as they now stand, for the sake of their chains alone."""
        queries = tuple(
            Query(str(index), mention.name, item.document.id, *mention.span, index)
            for index, mention in enumerate(mentions)
        )
        for answer in self._pipeline().link([replace(item, queries=queries)]):
            mentions[answer.position].chain = answer.chain

    def _answers(self, item: Item, mentions: list[_Mention]) -> tuple[list[Answer], list[Use]]:
        raw, doc_id = item.queries is None, item.document.id
        answers, uses = list[Answer](), list[Use]()
        for mention in mentions:
            row, (start, end) = mention.row or mention.carried, mention.span
            if not raw and mention.answer is None:
                continue
            answer = mention.answer or Answer(
                f"{doc_id}:{start}-{end}", doc_id, mention.name, start, end, 0, 1.0, chain=mention.chain
            )
            if row:
                uses.append(Use(row, answer.query_id, answer.name, carried=mention.row is None))
                answer = decided(answer, row, mention.full_name or mention.name, self._settings.ids)
            if not (raw and row and row.link == IGNORE):
                answers.append(answer)
        if raw and any(mention.answer is None for mention in mentions):
            answers = [replace(answer, position=item.query_position(n)) for n, answer in enumerate(answers)]
        return answers, uses


def _span(answer: Answer) -> Span | None:
    """None for a query that failed."""
    return None if answer.error or answer.start is None or answer.end is None else (answer.start, answer.end)


def _missed(rows: DocumentRows, text: str, mentions: list[_Mention]) -> list[_Mention]:
    """Occurrences of the rows' names that have no answer."""
    missed = []
    for start, end in rows.occurrences() - {each.span for each in mentions}:
        if row := rows.best(text[start:end], (start, end), found=False):
            end += row.name.endswith(".") and text.startswith(".", end)
            name = " ".join(text[start:end].replace(FILLER, "").split())
            missed.append(_Mention((start, end), name, None, row))
    return missed


def _precedence(mention: _Mention) -> tuple[bool, int, Span]:
    """Of overlapping mentions with rows, the least stays: one whose row gives its start, or the longest."""
    assert mention.row is not None
    return mention.row.start is None, -mention.length, mention.span


def _carry(mentions: list[_Mention]) -> None:
    """Give each mention with no row of its own the most specific row of its chain."""
    chains = defaultdict(list)
    for mention in mentions:
        if mention.chain is not None:
            chains[mention.chain].append(mention)
    for chain in chains.values():
        # A name that is merely repeated may mean two things, and `start` and `near` are there to say so.
        if len({name_key(mention.name) for mention in chain}) == 1:
            continue
        longest = max(chain, key=lambda mention: len(mention.name))
        sources = {mention.row: mention for mention in chain if mention.row}
        ranked = sorted(sources, key=lambda row: (specificity(row), len(sources[row].name)), reverse=True)
        for mention in chain:
            if mention.row is None:
                mention.carried = next((r for r in ranked if _reaches(r, sources[r], mention, longest)), None)
        for mention in chain:
            if (row := mention.row or mention.carried) and row == (longest.row or longest.carried):
                mention.full_name = longest.name


def _reaches(row: Correction, source: _Mention, mention: _Mention, longest: _Mention) -> bool:
    if row.link.startswith(LABEL) and row.start is not None:
        # It moves one mention out of its cluster, which may be no more than this chain.
        return False
    if row.only == "doubtful" and not mention.doubtful:
        return False
    is_head = len(source.name) == len(longest.name)
    if row.link == IGNORE:
        # That "The Bank" is no name says nothing of a "Bank" that has a link, nor "May" of "Theresa May".
        return not row.only and not mention.is_linked and is_head and len(mention.name) < len(source.name)
    # What "Jordan" means in general is no evidence against "Michael Jordan".
    return is_head or row.place is not None or not longest.is_linked
