"""A trained ranker, with what it adds to the detector and the typer, and its file."""

from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from onomast import wire
from onomast.errors import InputError
from onomast.linking import features
from onomast.linking.mentions.detection import Detector
from onomast.linking.mentions.learned.detector import LearnedDetector
from onomast.linking.mentions.types import Typer, TypeWeights
from onomast.trees.boosted import Boosted
from onomast.trees.forest import Forest
from onomast.versions import MODEL_FORMAT

_Stored = TypeVar("_Stored")

LARGEST = 256 << 20
"""Bytes. A real one is far smaller."""


class Model(Struct, frozen=True):
    format: int
    feature_version: int
    ranker: str
    trained_on: str
    forests: dict[str, Forest]
    constants: dict[str, float]
    boosted: dict[str, Boosted] = {}
    spans: Boosted | None = None
    types: TypeWeights | None = None
    """What the user's labels add to the KB's detector and typer."""

    def adjusted(self, detector: Detector, typer: Typer | None) -> tuple[Detector, Typer | None]:
        if self.spans and isinstance(detector, LearnedDetector):
            detector = replace(detector, trees=detector.trees + self.spans)
        if self.types and typer:
            by_name, by_context = typer.by_name + self.types.by_name, typer.by_context + self.types.by_context
            typer = replace(typer, by_name=by_name, by_context=by_context)
        return detector, typer

    @property
    def trees(self) -> dict[str, Forest | Boosted]:
        return {**self.forests, **self.boosted}

    @property
    def features(self) -> set[str]:
        return {name for trees in self.trees.values() for name in trees.features}


class _Format(Struct):
    format: int


def read_model_file(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(LARGEST + 1)
    except OSError as error:
        raise InputError(f"Cannot read the model {path}: {error.strerror}. Check --model.") from None
    if len(content) > LARGEST:
        raise InputError(f"{path} is larger than {LARGEST >> 20} MB, the limit for a model. Check --model.")
    return content


def decoded(content: bytes | memoryview, kind: type[_Stored], remedy: str) -> _Stored:
    """A ranker's model, or any other that a KB holds."""
    try:
        version = msgspec.msgpack.decode(content, type=_Format).format
        if not 0 < version <= MODEL_FORMAT:
            raise InputError(
                f"The model is of format {version}, and this Onomast reads format {MODEL_FORMAT}. Upgrade it."
            )
        return wire.decode(content, kind)
    except (msgspec.DecodeError, ValueError, TypeError, RecursionError):
        raise InputError(f"The model is damaged, or is no Onomast model. {remedy}") from None


def load_model(content: bytes | memoryview, remedy: str) -> Model:
    model = decoded(content, Model, remedy)
    if model.feature_version != features.VERSION:
        raise InputError(
            f"The model was trained on features of version {model.feature_version}, "
            f"and this Onomast has version {features.VERSION}. {remedy}"
        )
    if not all(part.is_sound() for part in (*model.trees.values(), model.spans, model.types) if part):
        raise InputError(f"The model's trees are damaged. {remedy}")
    return model
