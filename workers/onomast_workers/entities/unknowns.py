"""A collection's largest clusters, as users see them: the entities that the KB still lacks."""

from collections import Counter
from pathlib import Path

import numpy as np
from msgspec import Struct

from onomast.arrays import Indexes, run_starts
from onomast.clustering import nil_id
from onomast.lists.files import as_exported
from onomast.records import OwnEntity
from onomast.text.markup import FILLER, readable
from onomast_workers.entities.scopes import Scopes, View
from onomast_workers.store.answers import nil_ids
from onomast_workers.store.collections.adoptions import adopted_numbers, largest
from onomast_workers.store.collections.profiles import NAMES_KEPT, profiles_of, usual_name
from onomast_workers.store.collections.records import get_collection
from onomast_workers.store.database import Store

_EXAMPLES = 3
_AROUND = 120
"""Characters on each side of an example."""


class Example(Struct, frozen=True):
    doc_id: str
    name: str
    start: int | None
    end: int | None
    context: str
    """The words around it."""


class UnknownEntity(Struct, frozen=True):
    id: str
    size: int
    names: list[str]
    examples: list[Example]
    aliases: list[str]
    """Ids of the clusters that were merged into it."""


def largest_clusters(
    store: Store, name: str, limit: int, kb: Path | None = None, scopes: Scopes | None = None
) -> list[UnknownEntity]:
    """But for those that have become entities of the KB, by default the one of the collection's last job."""
    with store.read() as connection:
        collection = get_collection(connection, name)
    with (scopes or Scopes(store)).view(scope := collection.scope) as view:
        connection, census = view.connection, view.census
        merged, adopted = nil_ids.merged_by(connection, scope), adopted_numbers(connection, collection, kb)
        parts = largest(connection, scope, limit + len(adopted) + len(merged))
        sizes: Counter[int] = Counter()
        for number, size in (
            parts | nil_ids.sizes_of(connection, scope, [*merged, *merged.values()])
        ).items():
            sizes[merged.get(number, number)] += size
        numbers = sorted(sizes.keys() - adopted, key=lambda number: (-sizes[number], number))[:limit]
        cells = census.cells(np.flatnonzero(np.isin(census.found.entity, np.negative(numbers))))
        shown = {
            row.link: (row, start)
            for row, start in zip(census.table(cells), cells.start.tolist(), strict=True)
        }
        profiles, aliases = profiles_of(connection, scope, [*numbers, *merged]), dict[int, list[str]]()
        for gone, kept in sorted((nil_ids.aliases_of(connection, scope, numbers) | merged).items()):
            aliases.setdefault(kept, []).append(nil_id(gone))
        found = []
        for number in numbers:
            if (id := nil_id(number)) in shown:
                row, start = shown[id]
                names, examples = list(row.names), _examples(view, cells.rows[start : start + row.mentions])
            else:
                # Its mentions are all from jobs that an earlier release deleted.
                names, examples = profiles[number].names if number in profiles else [id], []
            found.append(
                UnknownEntity(id, sizes[number], names[:NAMES_KEPT], examples, aliases.get(number, []))
            )
        return found


def as_own_entity(collection: str, unknown: UnknownEntity) -> OwnEntity:
    """Named by its longest frequent name, and described by the words around its example mentions."""
    name = usual_name(unknown.names)
    others = tuple(each for each in unknown.names if each != name)
    description = " … ".join(example.context for example in unknown.examples)
    return as_exported(OwnEntity(f"{collection}-{unknown.id}", name, others, description))


def _examples(view: View, rows: Indexes) -> list[Example]:
    """From the newest documents."""
    found = []
    for row in rows[run_starts(view.census.found.document[rows])][: -_EXAMPLES - 1 : -1]:
        *_, document, [answer] = view.source([row])
        text, start, end = (
            readable(document),
            max((answer.start or 0) - _AROUND, 0),
            (answer.end or 0) + _AROUND,
        )
        words = text[start:end].replace(FILLER, "").split()
        # Less a word that is cut at either edge.
        context = " ".join(words[start > 0 : len(words) - (end < len(text))])
        found.append(Example(answer.doc_id, answer.name, answer.start, answer.end, context))
    return found
