"""The rankers, by name."""

from onomast.errors import InputError, quoted
from onomast.linking.rankers import forest, jvn1, jvn2, ubc
from onomast.linking.rankers.base import Ranker

DEFAULT, UNTRAINED_DEFAULT = "forest", "dict"
RANKERS = {each.name: each for each in (*ubc.RANKERS, *jvn1.RANKERS, *jvn2.RANKERS, *forest.RANKERS)}


def ranker_named(name: str) -> Ranker:
    if name not in RANKERS:
        raise InputError(f"There is no ranker {quoted(name)}. Choose one of {', '.join(RANKERS)}.")
    return RANKERS[name]
