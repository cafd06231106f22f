"""The release, and the version of everything that Onomast stores."""

from functools import cache
from importlib.metadata import version

BEHAVIOUR = 3
"""Raise it when the same input, KB and model can get other answers. Jobs and their queues go by it."""

STORE_FORMAT = 3
KB_FORMAT = 3
MODEL_FORMAT = 3
"""Each earlier format is the same without some fields, which have defaults."""
NIL_PROFILE_FORMAT = 2


@cache
def release() -> str:
    return version("onomast")


def code_version() -> str:
    """The release and its behaviour, since two installs from git can share a release number."""
    return f"{release()}+{BEHAVIOUR}"
