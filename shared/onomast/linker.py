"""The linker in one process."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from onomast.corrections.clusters import with_nil_ids, without_merges
from onomast.corrections.corrector import Corrector
from onomast.corrections.entities import checked
from onomast.corrections.explaining import explain
from onomast.corrections.rows import read_corrections
from onomast.errors import InputError
from onomast.garbage import without_cycle_collection
from onomast.kb.base import KnowledgeBase
from onomast.linking.model import read_model_file
from onomast.linking.pipeline import Pipeline
from onomast.notebook import Answers
from onomast.records import (
    LISTED_CANDIDATES,
    MOST_CANDIDATES,
    Answer,
    Clusterer,
    Document,
    Explanation,
    Ids,
    Item,
    Settings,
)

_BATCH_CHARACTERS = 400_000
_BATCH_QUERIES = 4_000


def in_batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    batch: list[Item] = []
    characters = queries = 0
    for item in items:
        batch.append(item)
        characters, queries = characters + len(item.document.text), queries + len(item.queries or ())
        if characters >= _BATCH_CHARACTERS or queries >= _BATCH_QUERIES:
            yield batch
            batch, characters, queries = [], 0, 0
    if batch:
        yield batch


def _numbered(items: list[Item]) -> list[Item]:
    """A corpus gives each query its place in the user's file. Other records keep the order they come in."""
    places = [query.position for item in items for query in item.queries or ()]
    places += [item.query_position(0) for item in items if item.queries is None]
    if len(set(places)) == len(places):
        return items
    numbered = []
    for position, given in enumerate(items):
        item = replace(given, position=position)
        queries = item.queries and tuple(
            replace(query, position=item.query_position(index)) for index, query in enumerate(item.queries)
        )
        numbered.append(replace(item, queries=queries))
    return numbered


@without_cycle_collection()
def link_all(corrector: Corrector, items: Iterable[Item]) -> list[Answer]:
    batches = in_batches(_numbered(list(items)))
    return with_nil_ids([each for batch in batches for each in corrector.link(batch)], corrector.rows)


class Linker:
    """It gives the answers that `onomast link` gives with the same options and no `--contact`."""

    def __init__(
        self,
        kb: Path | str,
        ranker: str | None = None,
        model: Path | str | None = None,
        clusterer: Clusterer = "context",
        ids: Ids | None = None,
        corrections: Path | str | None = None,
        min_confidence: float = 0.0,
        only_own: bool = False,
        candidates: int = LISTED_CANDIDATES,
    ) -> None:
        if not 0 <= min_confidence <= 1:
            raise InputError(f"min_confidence is {min_confidence}. Give a number from 0 to 1.")
        if not 0 <= candidates <= MOST_CANDIDATES:
            raise InputError(f"candidates is {candidates}. Give a number from 0 to {MOST_CANDIDATES}.")
        content = None if model is None else read_model_file(Path(model))
        settings = Settings(ranker, clusterer, ids, min_confidence, only_own, candidates)
        self.pipeline = Pipeline(KnowledgeBase(kb), settings, content)
        rows = () if corrections is None else checked(self.pipeline, read_corrections(Path(corrections)))
        self._corrector = Corrector.of(self.pipeline, without_merges(rows))

    def link(self, items: Iterable[Item]) -> Answers:
        """An answer for each query, in order. NIL mentions are clustered over the whole call."""
        items = list(items)
        return Answers(link_all(self._corrector, items), [item.document for item in items])

    def link_text(self, text: str, doc_id: str = "text") -> Answers:
        """Find the names in a text, and link them."""
        return self.link([Item(Document(doc_id, text))])

    def explain(self, item: Item, query_id: str) -> Explanation:
        return explain(self._corrector, item, query_id)
