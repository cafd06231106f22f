"""Words that have a capital and are no part of a name: "Wow", "Tue, 4 Mar", and the "PhD" after a person."""

from typing import cast

import numpy as np

from onomast.arrays import Flags, Indexes, pick
from onomast.languages.language import DEGREE, INTERJECTION, SHORT_DATE, THE
from onomast.text.tokens import CAPITAL, COMMA, DOT, HYPHEN, NUMBER, SPACE, Tokens


def asides(tokens: Tokens, classes: Flags) -> Indexes:
    """Each such word is a name or part of one elsewhere, so its neighbours decide."""
    at = np.flatnonzero(classes & (DEGREE | INTERJECTION | SHORT_DATE))
    if not len(at):
        return at
    after = np.where(at + 1 < len(tokens), at + 1, -1)
    # A neighbour counts only across a gap that a phrase can have.
    before = np.where(tokens.gap[at] & ~(SPACE | COMMA | HYPHEN), -1, at - 1)
    after = np.where(pick(tokens.gap, after) & ~(SPACE | COMMA | HYPHEN | DOT), -1, after)
    own, (left, right) = classes[at], (pick(classes, each) for each in (before, after))
    shape_left, shape_right = (pick(tokens.shape, each) for each in (before, after))
    in_date = ((shape_left | shape_right) & NUMBER) | ((left | right) & SHORT_DATE) > 0
    is_aside = (own & INTERJECTION > 0) | ((own & SHORT_DATE > 0) & in_date)
    # But "Hello Kitty" and "the IMO" are names.
    opens_name = (shape_right & CAPITAL > 0) & (pick(tokens.gap, after) == SPACE)
    is_aside &= ~(opens_name & (right & (INTERJECTION | SHORT_DATE) == 0)) & (left & THE == 0)
    return cast(Indexes, at[is_aside | ((own & DEGREE > 0) & (shape_left & CAPITAL > 0))])
