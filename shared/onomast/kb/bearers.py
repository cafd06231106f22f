"""Wikipedia's people whose titles have more of a name than a text does, as Charles Darwin for "C. Darwin"."""

from collections.abc import Sequence

import numpy as np

from onomast.arrays import numbered
from onomast.kb import layout
from onomast.kb.base import KnowledgeBase
from onomast.kb.titles import bare_title
from onomast.names.people import PersonName, fits, person_name

_OPENING = 3
"""So many letters of a given name must start the title, before it is taken apart."""


def fitting_titles(kb: KnowledgeBase, names: Sequence[PersonName], most: int) -> list[list[str]]:
    """For each name, those that fit it among the `most` best known bearers of its surname."""
    surnames, slot = numbered(kb.name_keys([name.surname for name in names]))
    senses = kb.senses(surnames, most).rows
    senses = senses.where(senses.data["sources"] & layout.SURNAME > 0)
    titles, ptr = kb.titles(senses.data["entity"].astype(np.int64)), senses.ptr.tolist()
    found = []
    for name, at in zip(names, slot.tolist(), strict=True):
        openings = (name.in_order[: min(len(name.given[0]), _OPENING)].title(), f"{name.in_order[0]}.")
        likely = [bare_title(title) for title in titles[ptr[at] : ptr[at + 1]] if title.startswith(openings)]
        found.append([title for title in likely if (known := person_name(title)) and fits(name, known)])
    return found
