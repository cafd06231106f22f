"""The legal forms of companies, in any country: "GmbH & Co. KG", "S.A. de C.V.", "PJSC"."""

from collections.abc import Sequence

from cleanco.termdata import terms_by_country, terms_by_type

from onomast.languages.folding import words_of

_BEFORE_THE_NAME = """
    ao, cjsc, cv, jsc, llc, oao, ojsc, ooo, pao, pjsc, pt, sia, tov, uab, zao, ab, oy, joint stock company,
    closed joint stock company, open joint stock company, public joint stock company,
    limited liability company, obshchestvo s ogranichennoy otvetstvennostyu, aktsionernoe obshchestvo,
    aktiebolaget, kabushiki kaisha, koninklijke, sarl, sprl, eurl, osoo
"""
_NOT_IN_CLEANCO = """
    and company, aktiengesellschaft, aktiebolag, ag and co kg, ag and co kgaa, se and co kg, se and co kgaa,
    gmbh and co, mbh, fze, fzco, fz llc, dmcc, kk, pvt, pty, tbk, berhad, na, sa de cv,
    sab de cv, s de rl de cv, sapi de cv, sau, slu, public limited company, limited partnership
"""
_ALSO_WORDS = frozenset({"at", "ep", "eu", "gp", "is", "ok", "private", "sep", "uk", "unlimited"})
"""cleanco has these, but they more often end a name."""
_AROUND_THE_NAME = {("pt", "tbk"), ("oy", "ab"), ("ab", "oy")}
_MOST_WORDS = 9


def _joined(forms: Sequence[str]) -> frozenset[str]:
    return frozenset("".join(words_of(form)) for form in forms)


_PREFIXES = _joined(_BEFORE_THE_NAME.split(","))
_IN_CLEANCO = [form for forms in (*terms_by_type.values(), *terms_by_country.values()) for form in forms]
LEGAL_FORMS = _PREFIXES | _joined([*_IN_CLEANCO, *_NOT_IN_CLEANCO.split(",")]) - _ALSO_WORDS
"""Folded, with nothing between the words. Some are words too, such as "as" and "spa"."""


def split_legal_form(words: Sequence[str]) -> tuple[int, int]:
    """Where the name starts and stops among some folded words, without the legal forms around it."""
    start, stop = 0, len(words)
    while length := _longest(words[max(1, stop - _MOST_WORDS) : stop], at_end=True):
        stop -= length
    if stop == len(words) or (words[0], words[-1]) in _AROUND_THE_NAME:
        start = _longest(words[: min(stop - 1, _MOST_WORDS)], at_end=False)
    return start, stop


def _longest(words: Sequence[str], *, at_end: bool) -> int:
    """How many of the first or last words make the longest legal form."""
    longest, joined = 0, ""
    for length, word in enumerate(reversed(words) if at_end else words, 1):
        joined = word + joined if at_end else joined + word
        if joined in (LEGAL_FORMS if at_end else _PREFIXES):
            longest = length
    return longest
