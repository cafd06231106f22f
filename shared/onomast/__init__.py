"""Onomast links names in documents to Wikipedia entities, or to clusters of unknown ones."""

from typing import TYPE_CHECKING, Any

from onomast.errors import InputError
from onomast.records import Answer, Document, Item, Query

if TYPE_CHECKING:
    from onomast.linker import Linker

__all__ = ["Answer", "Document", "InputError", "Item", "Linker", "Query"]


def __getattr__(name: str) -> Any:
    """`Linker` brings numba with it, which commands that link nothing should not wait for."""
    if name != "Linker":
        raise AttributeError(f"module 'onomast' has no attribute {name!r}")
    from onomast.linker import Linker

    return Linker
