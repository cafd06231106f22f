"""What the detector knows of a span. Nothing here is of one language, though its word lists count."""

from collections.abc import Iterator
from typing import NamedTuple, cast

import numpy as np

from onomast.arrays import Counts, Indexes, Mask, Matrix, Scores, first_match, numbered, pick
from onomast.kb import layout
from onomast.kb.base import KnowledgeBase
from onomast.kb.types import PERSON
from onomast.kernels import kernel
from onomast.languages.language import (
    AND,
    DATE,
    FOR,
    HEAD,
    KIND,
    OF,
    PARTICLE,
    ROLE,
    SPEECH,
    STOPWORD,
    SUFFIX,
)
from onomast.linking.mentions.analysis import Analysis, following, previous
from onomast.linking.mentions.learned.spans import LONGEST, Spans, after_quotes, possible_names, total_of
from onomast.linking.mentions.learned.titles import LEARNT_TRAITS, TRAITS, TitleWords
from onomast.text.tokens import (
    ALL_CAPITALS,
    APOSTROPHE,
    BRACKET,
    CAPITAL,
    COMMA,
    DOT,
    HYPHEN,
    LINE,
    NUMBER,
    OTHER,
    SPACE,
    STOP,
)
from onomast.trees.columns import Columns

PLACES = ("before", "first", "last", "after")
"""The tokens whose features a span has."""
_ROWS_AT_ONCE = 1024
"""So many fit the processor's cache, between being put together and being scored."""
_CLASS_CODES = (
    (SPEECH, -5), (DATE, -4), (ROLE, -3), (OF | FOR, -1), (STOPWORD, -2), (PARTICLE, 1),
    (SUFFIX, 3), (HEAD, 2),
)  # fmt: skip
"""The likelier a class of words is to be part of a name, the higher."""
_PASSAGE_SALT = np.uint64(0xD6E8FEB86659FD93)


class _Rivals(NamedTuple):
    """By span, the best of the dictionary's other names that touch it: one more than its links, or 0."""

    around: Scores
    over_start: Scores
    over_end: Scores
    opening: Scores
    """The longest that opens it, and so on for the one that closes it."""
    opening_words: Counts
    closing: Scores
    closing_words: Counts
    closing_person: Scores
    before: Scores
    after: Scores


@kernel
def _find_rivals(first: Indexes, last: Indexes, weight: Scores, person: Mask, out: _Rivals) -> None:
    """Fill `out`. `weight` is 0 for a span that the dictionary lacks."""
    low = 0
    for known in range(len(first)):
        if not weight[known]:
            continue
        start, end, links = first[known], last[known], weight[known]
        while first[low] < start - LONGEST:
            low += 1
        for span in range(low, len(first)):
            if first[span] > end:
                break
            if span == known or last[span] < start:
                continue
            if last[span] == start:
                out.after[span] = max(out.after[span], links)
            elif first[span] == end:
                out.before[span] = max(out.before[span], links)
            elif start <= first[span] and last[span] <= end:
                out.around[span] = max(out.around[span], links)
            elif start < first[span]:
                out.over_start[span] = max(out.over_start[span], links)
            elif last[span] < end:
                out.over_end[span] = max(out.over_end[span], links)
            elif start == first[span]:
                out.opening[span], out.opening_words[span] = links, end - start
            elif end == last[span] and not out.closing[span]:
                out.closing[span], out.closing_words[span] = links, end - start
                out.closing_person[span] = person[known]


class SpanFeatures:
    """A batch's possible names, with their features."""

    def __init__(self, kb: KnowledgeBase, text: Analysis, titles: TitleWords) -> None:
        self._kb, self._text = kb, text
        self._traits, self._quoted = titles.of_words(text.tokens.key), after_quotes(text)
        self.spans: Spans = possible_names(kb, text, self._traits, self._quoted)
        shape, passages = text.tokens.shape, text.passages
        self._capital = shape & CAPITAL > 0
        self._passage = np.repeat(np.arange(len(passages) - 1), np.diff(passages))
        self._salt = self._passage.astype(np.uint64) * _PASSAGE_SALT
        self._word = numbered(text.tokens.key + self._salt)[1]
        self._content = (text.classes & STOPWORD == 0) & (shape & NUMBER == 0)
        self._sentence = np.cumsum(text.opening & (text.tokens.gap & ~SPACE != OTHER)) + self._passage
        self._plain_words = np.bincount(self._sentence, self._content & ~self._capital)[self._sentence]

        first, last = self.spans.first, self.spans.last
        document = np.searchsorted(text.bounds, first, "right") - 1
        self._start, self._end = text.bounds[document], text.bounds[document + 1]
        before, after = np.where(first > self._start, first - 1, -1), np.where(last < self._end, last, -1)
        places, needed = np.array([before, first, last - 1, after]), np.zeros(len(shape) + 1, bool)
        needed[places] = needed[-1] = True
        # The last one stands for no token.
        tokens, self._places = np.flatnonzero(needed), needed.cumsum()[places] - 1
        tokens[-1] = len(shape) - 1
        of_tokens, of_spans = self._of_tokens(tokens[tokens >= 0]), self._of_spans()
        self.names = (*(f"{place}.{name}" for name in of_tokens for place in PLACES), *of_spans)
        self._tokens: Matrix = np.array(list(of_tokens.values()), np.float32)
        self._spans: Matrix = np.array(list(of_spans.values()), np.float32)
        self._tokens[:, -1:] = -1

    def parts(self) -> Iterator[Columns]:
        """Its instances are the spans."""
        for start in range(0, max(len(self.spans), 1), _ROWS_AT_ONCE):
            places, of_spans = (x[:, start : start + _ROWS_AT_ONCE] for x in (self._places, self._spans))
            by_name = np.empty((len(self.names), places.shape[1]), np.float32)
            around: Matrix = by_name[: -len(of_spans)].reshape(len(self._tokens), *places.shape)
            self._tokens.take(places, 1, out=around, mode="clip")
            by_name[-len(of_spans) :] = of_spans
            yield Columns(self.names, by_name)

    def values(self) -> Matrix:
        """A row for each span and a column for each of `names`."""
        return np.concatenate([part.by_name.T for part in self.parts()])

    def _of_tokens(self, at: Indexes) -> dict[str, Scores]:
        text, words = self._text, self._text.words
        shape, gap, classes = text.tokens.shape[at], text.tokens.gap[at], text.classes[at]
        alone = self._kb.senses(text.tokens.key[at], 0)
        # A capital shows a name only inside a sentence whose other words have none.
        telling = self._capital & ~text.opening & (self._plain_words > 0)
        return {
            "case": (shape & CAPITAL > 0) * 1 + (shape & ALL_CAPITALS > 0) - (shape & NUMBER > 0),
            "letters": text.tokens.end[at] - text.tokens.start[at],
            "usually_capitalised": words.capitalised[at],
            "count": words.count[at],
            "given_name": words.given_name[at],
            "surname": words.surname[at],
            "link_probability": (alone.links + 0.1) / (words.count[at] + 2),
            **dict(zip(TRAITS + LEARNT_TRAITS, self._traits[at].T, strict=False)),
            "word_class": first_match(0, *((classes & bits > 0, code) for bits, code in _CLASS_CODES)),
            "in_lower_case_nearby": self._elsewhere(~self._capital, at),
            "capitalised_nearby": self._elsewhere(telling, at),
            "gap": first_match(
                5,
                (gap == SPACE, 0),
                (gap == HYPHEN, -2),
                (gap == APOSTROPHE, -1),
                (text.tight[at] & (gap & LINE == 0), 1),
                (~text.opening[at], 2),
                (gap & (STOP | LINE | DOT) == 0, 3),
                (gap & (STOP | LINE) == 0, 4),
            ),
        }

    def _elsewhere(self, counted: Mask, at: Indexes) -> Counts:
        """How many of the passage's other tokens with the same word are `counted`."""
        return cast(Counts, np.bincount(self._word, counted)[self._word[at]] - counted[at])

    def _share(self, counted: Mask, part: Indexes) -> Scores:
        """By token: the share that is `counted` of the content words in its sentence or passage."""
        content = self._content & ~self._text.opening
        return cast(
            Scores, ((np.bincount(part, counted & content) + 0.1) / (np.bincount(part, content) + 0.5))[part]
        )

    def _of_spans(self) -> dict[str, Scores]:
        text, first, last = self._text, self.spans.first, self.spans.last
        shape, gap, capital = text.tokens.shape, text.tokens.gap, self._capital

        # Only the tokens inside some span are summed, which are a fifth of all.
        is_inside = np.bincount(first, minlength=len(shape) + 1) - np.bincount(last, minlength=len(shape) + 1)
        inside = np.flatnonzero(is_inside.cumsum())
        lows = np.searchsorted(inside, first)
        highs = lows + last - first

        def total(values: Counts, start: int = 0) -> Counts:
            return total_of(values[inside], lows + start, highs)

        def is_capital(tokens: Indexes) -> Mask:
            return pick(
                capital & self._content, np.where((tokens >= self._start) & (tokens < self._end), tokens, -1)
            )

        takes_connector = self._traits[:, TRAITS.index("before_connector")] * capital
        goes_on = gap & STOP == 0  # Never into another document.
        is_suffix, is_and = (
            (text.classes & SUFFIX > 0) & capital & goes_on,
            (text.classes & AND > 0) & goes_on,
        )
        usual, capitals = text.words.capitalised, total(capital)
        is_proper = capital & (usual > 0.3)
        is_stressed = (
            capital & ~is_proper & ~previous(is_proper) & ~following(is_proper & goes_on) & ~text.opening
        )
        return {
            "words": last - first,
            "lower_case_words": last - first - capitals,
            "lower_case_content": total(~capital & self._content),
            "common_words": total(capital & (usual < 0.3)),
            "proper_words": total(usual > 0.8),
            "mean_capitalised": total(np.round(usual * capital * 100).astype(np.int64))
            / np.maximum(capitals, 1),
            "rare_words": total(text.words.count < 2e-7 * text.total_words),
            "shouted_words": total(shape & ALL_CAPITALS > 0),
            "head_words": total(text.classes & HEAD > 0),
            "role_words": total(text.classes & ROLE > 0),
            "dates": total(text.classes & DATE > 0),
            "conjunctions": total(text.classes & AND > 0),
            "particles": total((text.classes & PARTICLE > 0) & ~capital),
            "usual_joints": total(np.round(100 * previous(takes_connector) * ~capital).astype(np.int64), 1),
            "hyphens": total(gap == HYPHEN, 1),
            "apostrophes": total(gap == APOSTROPHE, 1),
            "commas": total(gap & COMMA > 0, 1),
            "loose_gaps": total(~text.tight, 1),
            "line_ends": total(gap & LINE > 0, 1),
            "quotes": self._quoted[first] * 1 + self._quoted[last] * 2,
            "after_kind": (previous((text.classes & KIND > 0) & ~capital) & (gap == SPACE))[first],
            "before_suffix": (following(is_suffix) | following(following(is_suffix) & is_and))[last - 1],
            "ends_in_suffix": is_suffix[last - 1] * total(is_suffix),
            "in_brackets": (gap[first] & BRACKET > 0) & (first > self._start),
            "before_bracket": pick(gap & BRACKET > 0, np.where(last < self._end, last, -1)),
            "capital_two_before": is_capital(first - 2),
            "capital_two_after": is_capital(last + 1),
            "capital_three_after": is_capital(last + 2),
            "sentence_capitals": self._share(capital, self._sentence)[first],
            "sentence_shouting": self._share(shape & ALL_CAPITALS > 0, self._sentence)[first],
            "sentence_plain_words": self._plain_words[first] - total(~capital & self._content),
            "sentence_words": np.bincount(self._sentence, self._content)[self._sentence[first]],
            "sentence_numbers": (
                np.bincount(self._sentence, shape & NUMBER > 0) / np.maximum(np.bincount(self._sentence), 1)
            )[self._sentence[first]],
            "passage_capitals": self._share(capital, self._passage)[first],
            "passage_stress": self._share(is_stressed, self._passage)[first],
            **self._in_dictionary(),
            **self._in_passage(),
        }

    def _in_dictionary(self) -> dict[str, Scores]:
        senses, first, last = self.spans.senses, self.spans.first, self.spans.last
        top = np.where(senses.rows.lengths, senses.rows.ptr[:-1], -1)
        links, lower, upper, sources = (
            pick(senses.rows.data[field], top) for field in ("links", "lower", "upper", "sources")
        )
        entity = pick(senses.rows.data["entity"], top, -1)
        kinds, is_own = self._kb.types(entity), self._kb.is_own(entity)
        is_firm = (senses.links > 0) | (sources & (layout.TITLE | layout.REDIRECT) > 0)
        weight = np.where(is_firm & (top >= 0), senses.links + 1.0, 0)
        rivals = _Rivals(*np.zeros((len(_Rivals._fields), len(first))))
        _find_rivals(first, last, weight, kinds == PERSON, rivals)
        # A name in the next document is no neighbour.
        rivals.before[first == self._start], rivals.after[last == self._end] = 0, 0
        return {
            "senses": senses.count,
            "links": weight,
            "link_probability": np.where(top >= 0, (senses.links + 0.1) / (senses.occurrences + 0.5), -1),
            "source": first_match(
                0,
                (sources & layout.TITLE > 0, 4),
                (sources & layout.REDIRECT > 0, 3),
                (links > 0, 2),
                (top >= 0, 1),
            ),
            "linked_in_lower_case": np.where(links > 0, lower / (links + 0.5), -1),
            "linked_in_capitals": np.where(links > 0, upper / (links + 0.5), -1),
            "entity_links": self._kb.links(entity),
            "entity_type": np.where(top >= 0, kinds.astype(np.int64), -1),
            "is_own": is_own,
            **{f"rival_{name}": values for name, values in rivals._asdict().items()},
            "links_over_part": (weight + 0.5) / (np.maximum(rivals.opening, rivals.closing) + 0.5),
            "links_over_whole": (weight + 0.5) / (rivals.around + 0.5),
            "words_outside_rivals": last - first - rivals.opening_words - rivals.closing_words,
        }

    def _in_passage(self) -> dict[str, Scores]:
        text, first, last = self._text, self.spans.first, self.spans.last
        name = numbered(self.spans.keys + self._salt[first])[1]
        glued = self._capital & previous(self._capital & self._content & ~text.opening) & text.tight
        goes_on = following(self._capital & text.tight)
        is_free = ~glued[first] & ~goes_on[last - 1] & self._capital[first]
        repeats, uses = np.bincount(name)[name], np.bincount(self._word)
        lone = self._capital & ~glued & ~goes_on
        ends_a_name = glued & ~goes_on
        return {
            "repeats": repeats,
            "free_elsewhere": np.bincount(name, is_free)[name] - is_free,
            "share_of_first_word": repeats / uses[self._word[first]],
            "share_of_last_word": repeats / uses[self._word[last - 1]],
            "first_word_alone": self._elsewhere(lone, first),
            "last_word_alone": self._elsewhere(lone, last - 1),
            "last_word_ends_a_name": self._elsewhere(ends_a_name, last - 1),
        }
