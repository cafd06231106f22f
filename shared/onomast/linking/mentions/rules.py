"""Rule-based name recognition: runs of capitalised words, cut and extended by the dictionary."""

import re
from dataclasses import dataclass

import numpy as np

from onomast.arrays import Indexes, Keys, Mask, pick
from onomast.kb.base import KnowledgeBase
from onomast.kb.types import PERSON
from onomast.languages.language import (
    ABBREVIATION,
    AND,
    BODY,
    DATE,
    FOR,
    HEAD,
    OF,
    PARTICLE,
    POSSESSIVE,
    ROLE,
    STOPWORD,
    THE,
)
from onomast.linking.mentions.analysis import Analysis, following, previous
from onomast.linking.mentions.cleaning import plain
from onomast.linking.mentions.detection import Detected
from onomast.text.spans import LONGEST_NAME
from onomast.text.tokens import (
    ALL_CAPITALS,
    APOSTROPHE,
    CAPITAL,
    DOT,
    HYPHEN,
    LINE,
    NUMBER,
    OTHER,
    SINGLE,
    SPACE,
)

LONGEST_MATCH = 8
_LONGEST_LOWER_CASE_MATCH = 3
_LONGEST_UNKNOWN = 7
_LINKED_OFTEN = 0.08
"""The link probability at which a phrase in lower case is worth reading as context."""
_VOUCHED = 0.1
"""The link probability that vouches for a name whose capitals do not."""
_MARK = re.compile(r'[:/"–+]')


@dataclass(frozen=True)
class _Cues:
    """What each token's spelling says."""

    capital: Mask
    """Has a capital and is no function word."""
    namelike: Mask
    """Has a capital that its place in the sentence does not explain, or usually has one."""
    plain: Mask
    """A content word in lower case."""

    @classmethod
    def of(cls, text: Analysis) -> "_Cues":
        shape, gap, usual = text.tokens.shape, text.tokens.gap, text.words.capitalised
        upper = shape & ALL_CAPITALS > 0
        shouted = upper & text.tight & previous(upper) | upper & following(upper & text.tight)
        initial = (shape & (SINGLE | CAPITAL) == SINGLE | CAPITAL) & (following(gap) & DOT > 0)
        function = (text.classes & STOPWORD > 0) & ~(upper & ~shouted) & ~initial
        capital = (shape & CAPITAL > 0) & ~function
        explained = (text.opening & ~upper & ~initial) | shouted
        namelike = capital & ~(explained & (usual < 0.5) & (text.classes & ROLE == 0))
        plain = (shape & (CAPITAL | NUMBER | SINGLE) == 0) & ~function
        return cls(capital, namelike, plain)


def _run_ends(text: Analysis, namelike: Mask) -> Indexes:
    """For each token, the end of the run of namelike words that goes on from it."""
    tokens, classes = text.tokens, text.classes
    joined = text.tight & (tokens.gap & LINE == 0)
    next_is_name = following(namelike & joined)
    ampersand = (classes & AND > 0) & (tokens.end - tokens.start != len("and"))
    of = (classes & OF > 0) & previous(classes & HEAD > 0)
    of |= (classes & FOR > 0) & previous(classes & BODY > 0)
    particle = classes & PARTICLE > 0
    the = (classes & THE > 0) & previous(of) | particle & previous(particle)
    bridge = (ampersand & (tokens.gap == SPACE) | of | particle) & previous(namelike) & joined
    second = the & previous(bridge) & joined & next_is_name
    # "Wai-ching" is one name, and "London-based" is not.
    tail = (tokens.gap == HYPHEN) & previous(namelike) & ~namelike & (tokens.shape & NUMBER == 0)
    tail &= (tokens.shape & SINGLE > 0) | (text.words.capitalised > 0.5) & (text.words.count > 0)
    member = namelike | tail | (bridge & (next_is_name | following(second))) | second
    starts_anew = ~(member & previous(member) & joined)
    ends: Indexes = np.append(np.flatnonzero(starts_anew), len(tokens))[np.cumsum(starts_anew)]
    return ends


def _matches(kb: KnowledgeBase, text: Analysis, cues: _Cues) -> tuple[Indexes, Mask, Mask]:
    """Where the longest dictionary name at each token ends (or 0), and whether it is a person or concept."""
    tokens, count = text.tokens, len(text.tokens)
    article = (text.classes & THE > 0) & (tokens.shape & CAPITAL > 0) & ~text.opening
    first = np.flatnonzero(cues.capital | cues.plain | article)
    keys = np.zeros(len(first), np.uint64)
    # Only a known title goes on over a colon or a slash, as in "AC/DC".
    marked = (tokens.gap & ~SPACE == OTHER) & (tokens.shape & CAPITAL > 0) & previous(cues.capital)
    hits: list[tuple[Indexes, Indexes, Keys]] = []
    for length in range(1, LONGEST_MATCH + 1):
        last = first + length - 1
        going = last < count
        if length > 1:
            going[going] = text.tight[last[going]] | marked[last[going]]
            going &= (length <= _LONGEST_LOWER_CASE_MATCH) | ~cues.plain[first]
        first, last = first[going], last[going]
        keys = keys[going] * tokens.power[last] + tokens.key[last]
        may_end = cues.capital[last] | cues.plain[last]
        if length > 1:
            may_end |= ~cues.plain[first] & (
                (tokens.shape[last] & NUMBER > 0) | (tokens.gap[last] == APOSTROPHE)
            )
        found = np.flatnonzero(may_end)
        found = found[kb.may_know(keys[found])]
        hits.append((first[found], last[found], keys[found]))
    first, last, keys = (np.concatenate(column) for column in zip(*hits, strict=True))
    senses = kb.senses(keys, 1)
    known = senses.rows.lengths > 0
    top = pick(senses.rows.data["entity"], np.where(known, senses.rows.ptr[:-1], -1), -1)
    marks = np.cumsum(marked)
    crossing = np.flatnonzero(known & (marks[last] > marks[first]))
    known[crossing] = [_MARK.search(title) is not None for title in kb.titles(top[crossing])]
    named = ~cues.plain[first] & ~cues.plain[last] & (cues.namelike[first] | (last > first))
    # "McDonald's" is a name and "Obama's" is not, by which form Wikipedia links more.
    possessive = np.flatnonzero((text.classes[last] & POSSESSIVE > 0) & (last > first))
    bare = (
        kb.senses(kb.name_keys(text.spans(first[possessive], last[possessive])), 1).links
        if len(possessive)
        else 0
    )
    named[possessive] &= senses.links[possessive] > bare
    linked = (
        (senses.links > 1)
        & (senses.links > _LINKED_OFTEN * senses.occurrences)
        & (cues.plain | cues.capital)[last]
    )
    usually_capital = np.minimum(text.words.capitalised[first], text.words.capitalised[last]) > 0.9
    lower = cues.plain[first] & cues.plain[last] & (tokens.gap[first] & DOT != tokens.gap[first])
    lower_name = lower & usually_capital & (text.words.count[first] > 0) & (senses.links > 0)
    ends, person, concept = np.zeros(count, np.int64), np.zeros(count, bool), np.zeros(count, bool)
    kept = np.flatnonzero(known & (named | lower_name | linked))
    # Hits come shortest first, so the last one of a token is its longest.
    kept = kept[len(kept) - 1 - np.unique(first[kept][::-1], return_index=True)[1]]
    ends[first[kept]] = last[kept] + 1
    person[first[kept]] = kb.types(top[kept]) == PERSON
    concept[first[kept]] = ~(named | lower_name)[kept]
    return ends, person, concept


def _are_names(kb: KnowledgeBase, text: Analysis, first: Indexes, last: Indexes) -> Mask:
    """The rules also gather context, so they let through dates, labels and sentences' first words."""
    tokens, names = text.tokens, [plain(name) for name in text.spans(first, last)]
    senses = kb.senses(kb.name_keys(names), 1)
    vouched = senses.links > _VOUCHED * senses.occurrences
    has_capital = tokens.shape & CAPITAL > 0
    document = np.searchsorted(text.bounds, np.arange(len(tokens)), "right").astype(np.uint64)
    word = tokens.key + document
    capitalised_inside = np.isin(word[first], word[has_capital & ~text.opening])
    also_lower = np.isin(word[first], word[~has_capital])
    # An interjection is followed by punctuation, and a sentence's subject by more words.
    goes_on = pick(text.tight, np.where(last < len(tokens), last, -1), False)
    opener = (last - first == 1) & text.opening[first] & (tokens.shape[first] & ALL_CAPITALS == 0)
    is_rare = text.words.count[first] < 3
    is_known = (senses.count > 0) & (text.words.capitalised[first] > 0.9)
    doubtful = opener & ~capitalised_inside & (also_lower | ~(is_known | is_rare & goes_on))
    numbered = (last - first == 2) & (tokens.shape[last - 1] & NUMBER > 0)
    doubtful |= ~has_capital[first] | numbered & (text.words.capitalised[first] < 0.5)
    words = np.append(0, np.cumsum((text.classes & DATE == 0) & (tokens.shape & NUMBER == 0)))
    # Encoded data, such as a mail's attachment, looks like one long word with capitals.
    fits = np.array([len(name) < LONGEST_NAME for name in names], bool)
    wanted: Mask = (vouched | ~doubtful) & (words[last] > words[first]) & fits
    return wanted


def recognise(kb: KnowledgeBase, text: Analysis) -> Detected:
    cues = _Cues.of(text)
    match_ends, person, concept = _matches(kb, text, cues)
    run_ends = np.where(cues.namelike, _run_ends(text, cues.namelike), 0)
    # A concept never breaks into a name: "near New York" holds no "near New".
    match_ends[concept & (cues.namelike[match_ends - 1] | cues.namelike & (run_ends > match_ends))] = 0
    classes, words = text.classes, text.words
    role, head = classes & ROLE > 0, classes & HEAD > 0
    single = text.tokens.shape & SINGLE > 0
    common = (words.capitalised < 0.15) & cues.capital & ~head & ~single
    slight = (classes & (ROLE | DATE | ABBREVIATION) > 0) | single
    spans: list[tuple[int, int, bool]] = []

    def unknown_run(first: int, last: int) -> int:
        """Where the first name ends in a run that the dictionary lacks."""
        for token in range(last - 2, first - 1, -1):
            is_post = role[token] and (token == first or cues.namelike[token - 1])
            if is_post and cues.namelike[token + 1] and not head[token + 1 : last].any():
                return token + 1 if token == first or role[first] else token
        for token in range(first + 1, last - 1):
            if match_ends[token] >= last and person[token] and words.given_name[token - 1] < 0.5:
                return token
        is_person = words.given_name[first] > 0.5 and last - first <= 3
        headline = common[first:last].any() and not head[first:last].any() and not is_person
        if last - first > _LONGEST_UNKNOWN or (headline and last - first > 2):
            return max(first + 1, int(match_ends[first]))
        return last

    done = 0
    starts = np.flatnonzero(match_ends | run_ends)
    for first, matched, run in zip(
        starts.tolist(), match_ends[starts].tolist(), run_ends[starts].tolist(), strict=True
    ):
        if first < done:
            continue
        if matched >= run:
            done, proper = matched, not concept[first]
        else:
            done, proper = unknown_run(first, min(run, first + 2 * _LONGEST_UNKNOWN)), True
            if role[done - 1] or (done == first + 1 and common[first]):
                continue
        if done > first + 1 or not slight[first]:
            spans.append((first, done, proper))
    first_tokens, last_tokens, is_proper = np.array(spans, np.int64).reshape(-1, 3).T
    wanted = (is_proper > 0) & _are_names(kb, text, first_tokens, last_tokens)
    return Detected(first_tokens.copy(), last_tokens.copy(), is_proper > 0, wanted.astype(np.float32))
