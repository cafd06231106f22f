"""The closed classes of English words that name recognition leans on."""

from functools import cache

import numpy as np

from onomast.arrays import Array, KeyIndex, pick
from onomast.languages.folding import name_keys


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


STOPWORDS = _words("""
    a about above after again against ah all also am among an and any are aren as at be because been before
    being below between both but by can could couldn d did didn do does doesn doing don down during each few
    for from further had hadn has hasn have haven having he her here hers herself hey him himself his how
    however i if in into is isn it its itself just ll m me might more most much must my myself no nor not
    now of off oh ok okay on once only onto or other our ours out over own re s same shall she should
    shouldn since so some such t than that the their theirs them themselves then there these they this those
    though through thus to too uh um under until up upon us ve very was wasn we were weren what when where
    whether which while who whom whose why will with within without would wouldn yeah yes yet you your yours
    yourself
""")
ROLES = _words("""
    admiral adm ambassador archbishop attorney aunt bishop brother capt captain cardinal ceo chairman
    chairwoman chancellor chief coach col colonel commander commissioner congressman congresswoman constable
    councillor councilman councilwoman dame deputy detective director doctor dr emperor empress father gen
    general gov governor imam inspector judge justice king lady leader lieutenant lord lt madam madame maj
    manager marshal mayor minister miss mme monsieur mp mr mrs ms officer pastor pope premier president
    prince princess prof professor queen rabbi rep representative rev reverend secretary sen senator
    sergeant sgt sheikh sheriff sir sister speaker spokesman spokeswoman superintendent tsar uncle vice
""")
"""Titles and jobs that stand before a person's name."""
PARTICLES = _words("al bin da das de del della den der des di dos du el ibn la le ten ter van von y")
ABBREVIATIONS = _words("adm capt col dr ft gen gov lt maj mme mr mrs ms mt prof rep rev sen sgt st")
"""A full stop after one of these ends no sentence."""
COMPANY_SUFFIXES = _words("ag co company corp corporation gmbh inc incorporated limited llc llp ltd plc")
PERSON_SUFFIXES = _words("jr sr ii iii iv")
ORGANISATIONS = COMPANY_SUFFIXES | _words("""
    academy administration agency airlines airways alliance army assembly association authority bank board
    bureau center centre church club coalition college commission committee congress council court
    department faculty federation force foundation fund government group hospital institute institution
    journal laboratory league library ministry museum network news office orchestra organisation
    organization parliament party police press school senate service society team times trust union
    university
""")
PLACES = _words("""
    airport avenue bay beach boulevard bridge building canyon castle city coast county creek desert district
    empire forest gulf hall highway hill hills island islands kingdom lake mount mountain mountains ocean
    palace park peninsula province region republic river road sea square stadium state station street temple
    town township valley village
""")
CALENDAR = _words("""
    monday tuesday wednesday thursday friday saturday sunday january february march april may june july
    august september october november december feb apr jun jul aug sep sept oct nov dec
""")

LOCATIVES = _words("across around at from in into near outside throughout")
VERBS_OF_SPEECH = _words(
    "added announced argued asked explained noted replied said says stated thought told wrote"
)

STOPWORD, ROLE, PARTICLE, ABBREVIATION, HEAD, DATE, THE, OF, POSSESSIVE, LOCATIVE, SPEECH, FOR, BODY, AND = (
    1 << bit for bit in range(14)
)
_CLASSES = {
    STOPWORD: STOPWORDS, ROLE: ROLES, PARTICLE: PARTICLES, ABBREVIATION: ABBREVIATIONS,
    HEAD: ORGANISATIONS | PLACES, DATE: CALENDAR, THE: {"the"}, OF: {"of"}, POSSESSIVE: {"s"},
    LOCATIVE: LOCATIVES, SPEECH: VERBS_OF_SPEECH, FOR: {"for"}, BODY: ORGANISATIONS, AND: {"and"},
}  # fmt: skip


@cache
def _index() -> tuple[KeyIndex, Array]:
    words = sorted(set().union(*_CLASSES.values()))
    keys = name_keys(words)
    classes = np.array(
        [sum(bit for bit, group in _CLASSES.items() if word in group) for word in words], np.int16
    )
    order = np.argsort(keys)
    return KeyIndex.of(keys[order]), classes[order]


def word_classes(keys: Array) -> Array:
    index, classes = _index()
    return pick(classes, index.find(keys))
