"""Libraries that are too large to install for everyone."""

from importlib import import_module
from typing import Any

from onomast.errors import InputError


def optional(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise InputError(
            f"this format needs the package {module.partition('.')[0]}. "
            f"Install it, or install Onomast with its [{extra}] extra."
        ) from None
