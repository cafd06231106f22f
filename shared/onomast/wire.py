"""Stages' outputs and models as msgpack, with arrays as bytes."""

from typing import Any, TypeVar

import msgspec
import numpy as np

from onomast.arrays import Array

_Value = TypeVar("_Value")


def _pack(value: Any) -> tuple[str, tuple[int, ...], memoryview]:
    if not isinstance(value, np.ndarray):
        raise NotImplementedError(f"{type(value)} has no wire form")
    return value.dtype.str, value.shape, np.ascontiguousarray(value).reshape(-1).view(np.uint8).data


def _unpack(_: type, packed: Any) -> Array:
    kind, shape, content = packed
    return np.frombuffer(bytearray(content), kind).reshape(shape)


def encode(value: object) -> bytes:
    return msgspec.msgpack.encode(value, enc_hook=_pack)


def decode(payload: bytes | memoryview, kind: type[_Value]) -> _Value:
    return msgspec.msgpack.decode(payload, type=kind, dec_hook=_unpack)
