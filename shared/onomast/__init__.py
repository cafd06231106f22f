"""Onomast links names in documents to Wikipedia entities, or to clusters of unknown ones."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from onomast.errors import InputError
from onomast.records import Answer, Document, Item, Query

if TYPE_CHECKING:
    from onomast.linker import Linker
    from onomast.notebook import Answers

__all__ = ["Answer", "Answers", "Document", "InputError", "Item", "Linker", "Query"]
_LATE = {"Answers": "onomast.notebook", "Linker": "onomast.linker"}


def __getattr__(name: str) -> Any:
    """`Linker` brings numba with it, which commands that link nothing should not wait for."""
    if name not in _LATE:
        raise AttributeError(f"module 'onomast' has no attribute {name!r}")
    return getattr(import_module(_LATE[name]), name)
