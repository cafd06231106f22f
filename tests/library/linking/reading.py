"""Marked text in, the linker's view of it out."""

import re

import numpy as np

from onomast import Linker
from onomast.linking.features import table_of
from onomast.records import Document, Item, Query
from tests.library.kb.wikis import built

_MARK = re.compile(r"\[([^\]]*)\]")


def item(marked, id="d", position=0):
    """Each [name] is a query."""
    queries = []
    for number, mark in enumerate(_MARK.finditer(marked)):
        start = mark.start() - 2 * number
        queries.append(Query(f"{id}-{number}", mark[1], id, start, start + len(mark[1]), position + number))
    return Item(Document(id, _MARK.sub(r"\1", marked)), tuple(queries))


def titles(linker, marked):
    return [answer.title for answer in linker.link([item(marked)])]


def wiki(folder, pages, **options):
    return built(folder, pages, **options).path


def table(kb, marked, ranker):
    """A ranker's candidates, with every feature at hand, though the KB has no model for it."""
    from onomast.linking.mentions.rules import recognise
    from onomast.linking.pipeline import Stages
    from onomast.linking.rankers import RANKERS

    base = Linker(kb, "dict").pipeline.kb
    stages = Stages(base, RANKERS[ranker], recognise, None, None, base.manifest.has_reference, ())
    return table_of(base, stages.generate(stages.expand([item(marked)]), {}))


def feature(t, name, query=0):
    """By the candidate's title, with None for NIL."""
    rows = np.flatnonzero(t.mention == t.text.mention_of[query])
    return {None if t.is_nil[row] else t.titles[t.slot[row]]: t[name][row].item() for row in rows}
