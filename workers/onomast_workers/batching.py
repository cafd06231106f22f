"""Cutting a run of documents into batches."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

BATCH_QUERIES = 3000
BATCH_CHARACTERS = 500_000
_CHARACTERS_A_NAME = 60

_T = TypeVar("_T")


class Size(NamedTuple):
    number: int
    """The document's, within its job."""
    queries: int
    """0 where the names are yet to be found."""
    characters: int


def pack(
    documents: Iterable[_T], size_of: Callable[[_T], Size], most_queries: int = BATCH_QUERIES
) -> Iterator[list[_T]]:
    """Whole documents, in order. One that is over a cap by itself stands alone."""
    batch: list[_T] = []
    queries = characters = 0
    for document in documents:
        size = size_of(document)
        expected = size.queries or size.characters // _CHARACTERS_A_NAME + 1
        if batch and (queries + expected > most_queries or characters + size.characters > BATCH_CHARACTERS):
            yield batch
            batch, queries, characters = [], 0, 0
        batch.append(document)
        queries += expected
        characters += size.characters
    if batch:
        yield batch
