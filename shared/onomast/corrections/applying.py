"""Corrections applied to ranked answers. A document's outcome depends on no other document."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from onomast.corrections.answering import Answerer, Change
from onomast.corrections.matching import Matcher, specificity
from onomast.corrections.names import WORD, Span, name_key
from onomast.corrections.rows import IGNORE, LABEL, Correction
from onomast.linking.pipeline import Pipeline
from onomast.records import Answer, Item, Query
from onomast.text.markup import FILLER, readable


class Outcome(Struct, frozen=True):
    """What corrections did to one document."""

    doc_id: str
    uncorrected: list[Answer]
    answers: list[Answer]
    names: set[str]
    """The keys of the names whose rows were used."""


@dataclass
class _Mention:
    span: Span
    name: str
    answer: Answer | None
    """None where only a correction says that there is a name."""
    row: Correction | None
    chain: int | None = None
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
    """A pipeline's corrections. An answer that is given a NIL id has its `nil_cluster`, and no `nil`."""

    def __init__(self, pipeline: Pipeline, rows: Sequence[Correction]) -> None:
        """The rows have lasting links, as `entities.checked` gives them."""
        self.pipeline, self.rows = pipeline, rows
        rows = [row for row in rows if row.merge is None]
        self._matcher = Matcher(rows)
        self._answerer = Answerer(pipeline, {row.link for row in rows if row.names_an_entity})

    def link(self, items: Sequence[Item]) -> list[Answer]:
        if not self.rows:
            return self.pipeline.link(items)
        return self.correct(items, self.pipeline.link(items, cut=False))[0]

    def correct(self, items: Sequence[Item], ranked: Sequence[Answer]) -> tuple[list[Answer], list[Outcome]]:
        """The final answers, from those that no `min_confidence` has cut, and the documents that changed."""
        # By position, since a caller of the library may give two documents one id.
        owners = {query.position: index for index, item in enumerate(items) for query in item.queries or ()}
        raw = {item.position: index for index, item in enumerate(items) if item.queries is None}
        by_item = defaultdict(list)
        for answer in sorted(ranked, key=lambda answer: answer.position):
            position = answer.position
            by_item[owners[position] if position in owners else raw[position >> 32]].append(answer)
        answers, outcomes = [], []
        for index, item in enumerate(items):
            if outcome := self._document(item, by_item[index]):
                outcomes.append(outcome)
            answers += self.pipeline.confident([item], outcome.answers if outcome else by_item[index])
        return answers, outcomes

    def may_change(self, item: Item) -> bool:
        """A test that costs far less than linking."""
        return bool(self._matcher.occurrences(item.document, readable(item.document)))

    def _document(self, item: Item, answers: list[Answer]) -> Outcome | None:
        document = item.document
        if not self._matcher.concerns(document):
            return None
        text, mentions, failed = readable(document), [], []
        for answer in answers:
            if answer.error or answer.start is None or answer.end is None:
                failed.append(answer)
            else:
                span = (answer.start, answer.end)
                row = self._matcher.best(document, text, answer.name, span, found=True)
                mentions.append(_Mention(span, answer.name, answer, row, answer.chain))
        if missed := self._missed(item, text, mentions):
            mentions = self._with_missed(item, text, mentions, missed)
        names = {name_key(mention.row.name) for mention in mentions if mention.row}
        if not names:
            return None
        if any(mention.chain is None for mention in mentions):
            self._find_chains(item, mentions)
        _carry(mentions)
        corrected = self._answers(item, text, mentions) + failed
        return None if corrected == answers else Outcome(document.id, answers, corrected, names)

    def _missed(self, item: Item, text: str, mentions: list[_Mention]) -> list[_Mention]:
        """Occurrences of the rows' names that have no answer."""
        missed = []
        for start, end in self._matcher.occurrences(item.document, text) - {each.span for each in mentions}:
            if row := self._matcher.best(item.document, text, text[start:end], (start, end), found=False):
                end += row.name.endswith(".") and text.startswith(".", end)
                name = " ".join(text[start:end].replace(FILLER, "").split())
                missed.append(_Mention((start, end), name, None, row))
        return missed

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
                insists = mention.row.start is not None or (insisting and mention.row.doc_id is not None)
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
        kb = self.pipeline.kb
        before = kb.words(kb.name_keys(WORD.findall(text, other_start, start)))
        return bool((before.capitalised < 0.5).all())

    def _find_chains(self, item: Item, mentions: list[_Mention]) -> None:
        """Link the document again with the names as they now stand, for the sake of their chains alone."""
        queries = tuple(
            Query(str(index), mention.name, item.document.id, *mention.span, index)
            for index, mention in enumerate(mentions)
        )
        for answer in self.pipeline.link([replace(item, queries=queries)], cut=False):
            mentions[answer.position].chain = answer.chain

    def _answers(self, item: Item, text: str, mentions: list[_Mention]) -> list[Answer]:
        raw, doc_id = item.queries is None, item.document.id
        answers, changes = list[Answer](), dict[int, Change]()
        for mention in mentions:
            row, (start, end) = mention.row or mention.carried, mention.span
            if (raw and row and row.link == IGNORE) or (not raw and mention.answer is None):
                continue
            answer = mention.answer or Answer(
                f"{doc_id}:{start}-{end}", doc_id, mention.name, start, end, 0, 1.0, chain=mention.chain
            )
            if row:
                changes[len(answers)] = Change(answer, row.link, mention.full_name or mention.name)
            answers.append(answer)
        for index, answer in zip(changes, self._answerer.answers(text, list(changes.values())), strict=True):
            answers[index] = answer
        if raw and any(mention.answer is None for mention in mentions):
            return [replace(answer, position=item.query_position(n)) for n, answer in enumerate(answers)]
        return answers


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
    is_head = len(source.name) == len(longest.name)
    if row.link == IGNORE:
        # That "May" is no name says nothing of "Theresa May", nor of the next "May".
        return is_head and len(mention.name) < len(source.name)
    # What "Jordan" means in general is no evidence against "Michael Jordan".
    return is_head or row.doc_id is not None or not longest.is_linked
