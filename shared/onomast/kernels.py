"""Compiling numeric loops with numba, and keeping the compiled code between runs."""

import hashlib
import os
import stat
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile on first use. Bounds stay checked, since most kernels follow indexes read from files."""
    return _compiled(function, boundscheck=True)


def unchecked_kernel(function: _Function) -> _Function:
    """For the few hottest loops, whose callers have shown that every index is within its array."""
    return _compiled(function, boundscheck=False)


def _compiled(function: _Function, *, boundscheck: bool) -> _Function:
    """Cache it where that is possible.

    numba freezes the globals that a function reads into its machine code, and notices changes to the
    function's own file only. It names its cache after the function, so the name gets a digest of them.
    """
    options = {"nogil": True, "boundscheck": boundscheck, "error_model": "numpy", "no_cfunc_wrapper": True}
    digest = hashlib.sha256(function.__code__.co_code)
    for value in _globals_read(function.__code__, function.__globals__):
        digest.update(_frozen_form(value))
    function.__qualname__ += f"_{digest.hexdigest()[:10]}"
    with suppress(RuntimeError):  # numba can write neither beside the package nor in the user's home.
        return cast(_Function, numba.njit(cache=True, **options)(function))
    with suppress(RuntimeError, OSError):
        numba.config.CACHE_DIR = str(_private_folder())
        return cast(_Function, numba.njit(cache=True, **options)(function))
    return cast(_Function, numba.njit(**options)(function))


def _globals_read(code: CodeType, namespace: dict[str, Any]) -> Iterator[object]:
    """The values that the code names, directly or as attributes of our own modules and classes."""
    for value in (namespace[name] for name in code.co_names if name in namespace):
        if not isinstance(value, ModuleType | type):
            yield value
        elif not getattr(value, "__module__", value.__name__).startswith("numpy"):
            yield from (getattr(value, name) for name in code.co_names if hasattr(value, name))
    yield from (each for each in code.co_consts if not isinstance(each, CodeType))


def _frozen_form(value: object) -> bytes:
    if isinstance(value, np.ndarray):
        return value.tobytes()
    if isinstance(value, int | float | str | tuple | np.generic):
        return repr(value).encode()
    return getattr(value, "__qualname__", "").encode()  # Another kernel's name holds its own digest.


def _private_folder() -> Path:
    """Cached kernels are run as code, so nobody else may be able to write there."""
    folder = Path(tempfile.gettempdir(), f"onomast-kernels-{os.geteuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.geteuid() or found.st_mode & 0o077:
        raise PermissionError(f"{folder} is not private")
    return folder
