"""The first stage: analyse each document once, and tie every name to the longest one that it stands for."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from onomast.arrays import (
    Array,
    Counts,
    Flags,
    Indexes,
    Keys,
    Mask,
    Offsets,
    Scores,
    TermIds,
    distinct,
    numbered,
    pick,
)
from onomast.errors import TooManyNames, quoted
from onomast.formats.limits import MOST_QUERIES_IN_A_DOCUMENT
from onomast.kb.base import KnowledgeBase
from onomast.kb.types import PERSON, UNTYPED, FineType
from onomast.linking.mentions import pooling
from onomast.linking.mentions.analysis import Analysis
from onomast.linking.mentions.chains import Spans, find_heads
from onomast.linking.mentions.cleaning import plain, prose, unwrapped
from onomast.linking.mentions.coreference import LAST_FIRM, Relation
from onomast.linking.mentions.cues import DATELINE, addressed_sexes, cues_of, occupations
from onomast.linking.mentions.detection import Detected, Detector
from onomast.linking.mentions.linear import chances
from onomast.linking.mentions.places import qualified_names
from onomast.linking.mentions.shapes import Shapes, cores_of, shapes_of
from onomast.linking.mentions.spotting import spot
from onomast.linking.mentions.types import ByType, Sexes, Typer, context_cues
from onomast.records import Answer, Item, Query
from onomast.text.markup import readable
from onomast.text.spans import locate_queries

_MAY_BE_PERSON, _SURELY_PERSON = 0.2, 0.7


@dataclass(frozen=True)
class Expansion:
    """What a ranker wants of this stage."""

    context: bool = False
    """Whether the document's other names are looked up too."""
    coreference: bool = True
    pooling: bool = False
    """Whether a document's queries of one name are ranked once, as one mention."""
    by_rules: bool = False
    """Whether names are found by the rules, though the KB has a trained detector."""


class Mentions(Struct, frozen=True, kw_only=True):
    """The queries, and each passage's distinct names as their context. They are ordered by passage."""

    names: list[str]
    keys: Keys
    document: Indexes
    passage: Indexes
    first: Indexes
    last: Indexes
    """Tokens, with `last` exclusive."""
    asked: Mask
    """Some query takes its answer."""
    is_context: Mask
    """The other names' candidates are weighed against its own. In raw text, a mention can be both."""
    proper: Mask
    expansions: list[str]
    """The longest name that each stands for, or ""."""
    relation: Array
    """The `Relation` of each to that name."""
    head: Indexes
    """The context mention where that name first stands in the document, or -1."""
    enclosed: Mask
    """The mention is part of a longer name at that place."""
    qualified: list[str]
    """The name with its region, as in "Paris, Texas", or ""."""
    cues: Flags
    shapes: Shapes
    repeats: Counts
    """How many spans it stands for."""
    name_types: ByType
    """The log-odds of each type, by the words of its longest name."""
    context_types: ByType
    """What the words around its spans add to those."""
    sport: Scores
    """And what they add to the log-odds that it is a team, if it is an organisation."""
    sex: Sexes
    """By a title such as "Mrs"."""
    occupation: TermIds
    """What the text says that it is, as in "Ann Quill, our dentist". Negative if nothing."""

    def __len__(self) -> int:
        return len(self.names)

    @property
    def is_firmly_tied(self) -> Mask:
        """To a longer name that nearly always means the same entity."""
        return cast(Mask, (self.relation > Relation.SAME) & (self.relation <= LAST_FIRM))


class Expanded(Struct, frozen=True, kw_only=True):
    texts: list[str]
    raw: list[str]
    """The ids of the documents whose names were found, and not given."""
    queries: list[Query]
    mention_of: Indexes
    chances: Scores
    """By query: its mention, and the chance that it is a name."""
    failed: list[Answer]
    mentions: Mentions
    bounds: Offsets
    """Each document's first token, and then the number of tokens."""
    passages: Offsets
    """The same for passages."""
    terms: TermIds
    word_keys: Keys
    word_powers: Keys
    """These three are by token."""


def _in_natural_order(kb: KnowledgeBase, name: str) -> str:
    """ "Darwin, Charles" is Charles Darwin, if the KB knows that person and no place of the first name."""
    if turned := kb.language.inverted(name):
        written, person = (kb.senses(kb.name_keys(form), 1).rows.data["entity"] for form in ([name], turned))
        if not len(written) and np.isin(kb.types(person), (PERSON, UNTYPED)).any():
            return turned[0]
    return name


def _query_spans(text: Analysis, whole: Sequence[str], documents: Indexes, queries: Sequence[Query]) -> Spans:
    starts, ends = np.array([(query.start, query.end) for query in queries], np.int64).reshape(-1, 2).T
    names = [
        plain(whole[at][query.start : query.end])
        for at, query in zip(documents.tolist(), queries, strict=True)
    ]
    return Spans(names, documents, *text.tokens_of(documents, starts, ends))


class _Names:
    """A batch's spans: the `count` that the detector found, and then the queries that it did not."""

    def __init__(
        self,
        kb: KnowledgeBase,
        text: Analysis,
        found: Detected,
        spans: Spans,
        typer: Typer | None,
        wanted: Expansion,
    ) -> None:
        self._kb, self._text, self._found, self._spans, self._wanted = kb, text, found, spans, wanted
        self._count = count = len(found.first)
        number = {name: index for index, name in enumerate(dict.fromkeys(spans.names))}
        cores = cores_of(kb, list(number))
        name = np.array([number[name] for name in spans.names], np.int64)
        self._cores = [cores[index] for index in name.tolist()]
        types, by_given_name = (
            np.zeros((len(cores), len(FineType)), np.float32),
            np.zeros(len(cores), np.int8),
        )
        if typer:
            types, by_given_name = typer.of_names(kb, cores)
        self._shapes, self._name_types = shapes_of(kb, cores, typer, types).take(name), types[name]
        self._keys = kb.name_keys(list(number))[name]
        self._proper = np.append(found.proper, np.ones(len(name) - count, bool))
        passages, first_passages = text.passages, text.first_passages
        passage = np.searchsorted(passages, spans.first, "right") - 1
        self._passage = np.clip(
            passage, first_passages[spans.document], first_passages[spans.document + 1] - 1
        )
        self._in_document = pooling.mixed(self._keys, spans.document)
        # A query that the detector missed is in no group, so that it changes no other query's answer.
        self._alone = np.maximum(np.arange(len(name)) - count + 1, 0)
        self._cues, self._qualified = cues_of(text, spans), qualified_names(kb, text, found, spans)
        self._occupation = np.maximum(occupations(text, spans), -1)
        self._sex = addressed_sexes(text, spans, self._cues, self._cores)
        self._context_types, self._sport = np.zeros_like(self._name_types), np.zeros(len(name), np.float32)
        if typer:
            cues = context_cues(text, typer.leanings, spans.document, spans.first, spans.last)
            self._context_types, self._sport = typer.of_contexts(cues)
            self._shapes = replace(self._shapes, person=self._shapes.person | self._people_by_context())
        sexes = np.where(self._sex, self._sex, by_given_name[name] * self._shapes.person)
        self._head, self._relation, self._enclosed = self._chains(sexes)

    def _people_by_context(self) -> Mask:
        """Two words that are in doubt by themselves, but whose last is used of a person in the document."""
        spans, shapes = self._spans, self._shapes
        in_doubt: Mask = (shapes.word_count == 2) & ~shapes.person & ~shapes.famous
        in_doubt &= chances(self._name_types)[:, PERSON] > _MAY_BE_PERSON
        if not in_doubt.any():
            return in_doubt
        endings = pooling.mixed(pick(self._text.tokens.key, spans.last - 1), spans.document, self._alone)
        evidence = pooling.pooled_types(self._context_types, pooling.representatives(endings))[0]
        return cast(Mask, in_doubt & (chances(self._name_types + evidence)[:, PERSON] > _SURELY_PERSON))

    def _chains(self, sexes: Sexes) -> tuple[Indexes, Array, Mask]:
        """Each span's head, its `Relation` to that, and whether it lies inside a longer name."""
        found, spans, same = self._found, self._spans, pooling.representatives(self._in_document)
        around = np.searchsorted(found.first, spans.first, "right") - 1
        enclosed = (pick(found.last, around) >= spans.last) & (spans.last > spans.first)
        enclosed &= pick(found.proper, around, False)
        enclosed &= pick(found.last - found.first, around) > spans.last - spans.first
        if not self._wanted.coreference:
            return np.full(len(same), -1), np.zeros(len(same), np.uint8), enclosed
        in_dateline = self._cues & DATELINE > 0
        head, relation = find_heads(
            self._text, spans, self._count, self._cores, self._shapes, sexes, self._proper, in_dateline, same
        )
        inside = enclosed & ((relation == Relation.NONE) | (relation >= Relation.REORDERED))
        relation[inside & (pick(same, head, -1) != pick(same, around, -1))] = Relation.INSIDE
        return pick(same, np.where(inside, around, head), -1), relation, enclosed

    @cached_property
    def _groups(self) -> Keys:
        """By span."""
        name = pooling.mixed(self._in_document, self._alone)
        if not self._wanted.pooling:
            return name
        is_firm = (self._relation > Relation.SAME) & (self._relation <= LAST_FIRM)
        regions = np.zeros(len(name), np.uint64)
        regions[list(self._qualified)] = self._kb.name_keys(list(self._qualified.values()))
        name = pooling.mixed(
            name,
            np.where(self._kb.is_code(self._keys), self._capitals, self._capitals == 0),
            self._cues & DATELINE,
        )
        clear = pooling.clear_types(self._context_types, self._shapes.word_count == 1)
        traits = pooling.inherited(name, self._head * is_firm + is_firm, regions, self._sex, clear)
        hints = pooling.hints_before(self._kb, self._text, self._spans.first, self._keys, name)
        return pooling.mixed(name, *traits, hints)

    @cached_property
    def _capitals(self) -> Counts:
        """By span: 0 in lower case, 1 in upper case, and 2 in mixed case, which tells most."""
        return np.array([2 - name.isupper() - 2 * name.islower() for name in self._spans.names], np.int64)

    def _chosen(self, groups: Keys) -> Indexes:
        if not self._wanted.pooling:
            return pooling.representatives(groups)
        preferred = self._capitals + 3 * (self._relation > Relation.NONE) + 6 * (self._sex != 0)
        preferred[list(self._qualified)] += 12
        return pooling.representatives(groups, preferred)

    def mentions(self, queries: Indexes, raw: Mask) -> tuple[Mentions, Indexes]:
        """The mentions, and that of each query. `queries` are spans, and `raw` is by document."""
        spans, chosen = self._spans, self._chosen(self._groups)
        context = distinct(self._chosen(pooling.mixed(self._groups, self._passage))[: self._count])
        context = context if self._wanted.context else context[:0]
        asked, is_shared = queries, np.zeros(len(queries), bool)
        slot = np.arange(len(queries))
        if self._wanted.pooling:
            asked, slot = numbered(chosen[queries])
            # A given query has a mention of its own, so that the context is the same whatever is asked.
            is_shared = raw[spans.document[asked]] & self._wanted.context
        kept = np.append(context, asked[~is_shared])
        order = np.argsort(self._passage[kept], kind="stable")
        place, kept = np.argsort(order), kept[order]
        of_context = np.full(len(chosen), -1)
        of_context[context] = place[: len(context)]
        of_asked = of_context[asked]
        of_asked[~is_shared] = place[len(context) :]
        head, relation = self._head[kept], self._relation[kept]
        longer = np.where(relation > Relation.SAME, head, -1).tolist()
        is_firm = (relation > Relation.SAME) & (relation <= LAST_FIRM)
        # "Acme" takes its type from "Acme Inc", and half of it from "Acme Tools Inc".
        trust = (is_firm + 0.5 * (relation == Relation.OPENING)).astype(np.float32)[:, None]
        evidence, repeats = pooling.pooled_types(np.column_stack([self._context_types, self._sport]), chosen)
        mentions = Mentions(
            names=[spans.names[index] for index in kept.tolist()],
            keys=self._keys[kept],
            document=spans.document[kept],
            passage=self._passage[kept],
            first=spans.first[kept],
            last=spans.last[kept],
            asked=np.bincount(of_asked, minlength=len(kept)) > 0,
            is_context=order < len(context),
            proper=self._proper[kept],
            expansions=[spans.names[index] if index >= 0 else "" for index in longer],
            relation=relation,
            head=pick(of_context, pick(chosen, head, -1), -1),
            enclosed=self._enclosed[kept],
            qualified=[self._qualified.get(index, "") for index in kept.tolist()],
            cues=self._cues[kept],
            shapes=self._shapes.take(kept),
            repeats=repeats[kept],
            name_types=self._name_types[kept] + trust * (self._name_types[head] - self._name_types[kept]),
            context_types=evidence[kept, :-1],
            sport=evidence[kept, -1],
            sex=self._sex[kept],
            occupation=pooling.inherited(chosen, self._occupation + 1)[0][kept] - 1,
        )
        return mentions, of_asked[slot]


def _same_spans(found: Detected, seen: Spans, given: Spans) -> Indexes:
    """For each given span, the found one that has its place and its letters, or -1."""
    at = np.searchsorted(found.first, given.first, "right") - 1
    is_same = (pick(found.first, at, -1) == given.first) & (pick(found.last, at, -1) == given.last)
    is_same &= pick(found.proper, at, False)
    pairs = zip(at.tolist(), is_same.tolist(), given.names, strict=True)
    return np.array(
        [span if same and seen.names[span] == name.rstrip(".") else -1 for span, same, name in pairs],
        np.int64,
    )


def expand(
    kb: KnowledgeBase, items: Sequence[Item], detector: Detector, typer: Typer | None, wanted: Expansion
) -> Expanded:
    located = [locate_queries(item) for item in items]
    texts = [readable(item.document) for item in items]
    whole = [unwrapped(kb, each) for each in texts]
    text = Analysis.of(kb, [prose(kb, each) for each in whole])
    found = detector(kb, text)
    counts = np.diff(np.searchsorted(found.first[found.chance > 0], text.bounds))
    for at in np.flatnonzero(counts > MOST_QUERIES_IN_A_DOCUMENT).tolist():
        if items[at].queries is None:
            raise TooManyNames(
                f"Document {quoted(items[at].document.id)} has {counts[at]:,} names, and the limit is "
                f"{MOST_QUERIES_IN_A_DOCUMENT:,}. Split it into several."
            )
    names = [plain(name) for name in text.spans(found.first, found.last)]
    seen = Spans(names, np.searchsorted(text.bounds, found.first, "right") - 1, found.first, found.last)
    raw = np.array([item.queries is None for item in items], bool)
    spotted = np.flatnonzero(raw[seen.document] & (found.chance > 0))

    by_item = [each.item.queries or () for each in located]
    queries = [query for some in by_item for query in some]
    documents = np.repeat(np.arange(len(items)), [len(some) for some in by_item])
    spans, span_of = seen, np.empty(0, np.int64)
    if queries:
        given = _query_spans(text, whole, documents, queries)
        if wanted.pooling:
            given.names[:] = [_in_natural_order(kb, name) if "," in name else name for name in given.names]
        span_of = _same_spans(found, seen, given)
        missed = np.flatnonzero(span_of < 0)
        span_of[missed] = len(names) + np.arange(len(missed))
        spans += given.take(missed)

    batch = _Names(kb, text, found, spans, typer, wanted)
    mentions, mention_of = batch.mentions(np.append(span_of, spotted), raw)
    order = np.argsort(np.append(documents, seen.document[spotted]), kind="stable")
    queries += spot(text, seen, spotted, items)
    return Expanded(
        texts=texts,
        raw=[item.document.id for item in items if item.queries is None],
        queries=[queries[index] for index in order.tolist()],
        mention_of=mention_of[order],
        chances=np.append(np.ones(len(span_of), np.float32), found.chance[spotted])[order],
        failed=[Answer.failed(r.query, r.reason) for each in located for r in each.rejected if r.query],
        mentions=mentions,
        bounds=text.bounds,
        passages=text.passages,
        terms=text.words.term,
        word_keys=text.tokens.key,
        word_powers=text.tokens.power,
    )
