"""Libraries that are too large to install for everyone."""

from importlib import import_module
from typing import Any

from onomast.formats.faults import Fault, FileError


def optional(module: str, extra: str, label: str = "-o") -> Any:
    """`label` is the file that needs it."""
    try:
        return import_module(module)
    except ImportError:
        package = module.partition(".")[0]
        reason = f"its format needs Onomast's [{extra}] extra. Add that with `pip install {package}`."
        raise FileError(Fault(label, "extra", reason)) from None
