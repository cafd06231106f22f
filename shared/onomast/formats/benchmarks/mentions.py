"""What NIF and CoNLL files both hold: texts with their labelled mentions."""

from typing import Any, NamedTuple


class Mention(NamedTuple):
    start: int
    end: int
    """Exclusive, in characters."""
    name: str
    entities: tuple[str, ...]
    """The addresses that the file gives for its entity. One that is no wiki's says NIL."""
    types: tuple[str, ...]
    nodes: tuple[Any, ...] = ()
    """In NIF, the nodes that stand for it."""


class Annotated(NamedTuple):
    id: str
    text: str
    mentions: list[Mention]
    place: str
    node: Any = None
