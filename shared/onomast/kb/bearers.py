"""Wikipedia's people whose titles fit a name that the dictionary lacks, such as "C. Darwin"."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from onomast.kb import layout
from onomast.kb.base import KnowledgeBase
from onomast.kb.titles import bare_title
from onomast.names import people
from onomast.names.people import PersonName, person_name


@lru_cache(1 << 16)
def _filed_under(title: str) -> set[str]:
    person = person_name(bare_title(title))
    return people.filed_under(person) if person else set()


def fitting_titles(kb: KnowledgeBase, names: Sequence[PersonName], most: int) -> list[list[str]]:
    """For each name, those that fit it among the `most` best known bearers of its surname."""
    surnames = list(dict.fromkeys(name.surname for name in names))
    senses = kb.senses(kb.name_keys(surnames), most).rows
    senses = senses.where(senses.data["sources"] & layout.SURNAME > 0)
    filed: dict[tuple[str, str], list[str]] = defaultdict(list)
    for owner, title in zip(
        senses.owners.tolist(), kb.titles(senses.data["entity"].astype(np.int64)), strict=True
    ):
        for key in _filed_under(title):
            filed[surnames[owner], key].append(bare_title(title))
    found = (
        dict.fromkeys(
            title for key in people.sought_under(name) for title in filed.get((name.surname, key), ())
        )
        for name in names
    )
    return [
        [title for title in titles if (known := person_name(title)) and people.fits(name, known)]
        for name, titles in zip(names, found, strict=True)
    ]
