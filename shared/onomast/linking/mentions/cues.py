"""What the words just before and after a mention say of it."""

import numpy as np

from onomast.arrays import Flags, Indexes, pick
from onomast.languages.language import LOCATIVE, ROLE, SPEECH, STOPWORD, THE
from onomast.linking.mentions.analysis import Analysis
from onomast.linking.mentions.chains import Spans
from onomast.linking.mentions.detection import Found
from onomast.text.tokens import CAPITAL, COMMA, SPACE

AFTER_THE, AFTER_ROLE, AFTER_PLACE_WORD, AFTER_CAPITAL, BEFORE_CAPITAL, BEFORE_SPEECH = (
    1 << bit for bit in range(6)
)


def cues_of(text: Analysis, document: Indexes, first: Indexes, last: Indexes) -> Flags:
    has_words = last > first
    at = np.where(has_words, first, -1)
    before = np.where(pick(text.tight, at, False), first - 1, -1)
    after = np.where(has_words & (last < text.bounds[document + 1]), last, -1)
    after = np.where(pick(text.tight, after, False), after, -1)
    capital = (text.tokens.shape & CAPITAL > 0) & (text.classes & STOPWORD == 0)
    class_before, class_after = pick(text.classes, before), pick(text.classes, after)
    tests = {
        AFTER_THE: class_before & THE,
        AFTER_ROLE: class_before & ROLE,
        AFTER_PLACE_WORD: class_before & LOCATIVE,
        AFTER_CAPITAL: pick(capital, before, False),
        BEFORE_CAPITAL: pick(capital, after, False),
        BEFORE_SPEECH: class_after & SPEECH,
    }
    return np.asarray(sum(bit * (passed > 0) for bit, passed in tests.items()), np.int32)


def qualified_names(text: Analysis, found: Found, spans: Spans, wanted: Indexes) -> list[str]:
    last = spans.last[wanted]
    onward = np.searchsorted(found.first, last)
    onward[onward == len(found.first)] = -1
    adjoins = (pick(found.first, onward, -1) == last) & pick(found.proper, onward, False)
    adjoins[adjoins] = text.tokens.gap[last[adjoins]] == COMMA | SPACE
    pairs = zip(wanted.tolist(), np.where(adjoins, onward, -1).tolist(), strict=True)
    return [f"{spans.names[span]}, {spans.names[other]}" if other >= 0 else "" for span, other in pairs]
