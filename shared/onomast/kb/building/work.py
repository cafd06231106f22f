"""A build's working folder: what its phases hand to each other."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import numpy as np
from msgspec import Struct

from onomast.arrays import Array, Counts
from onomast.kb import layout
from onomast.kb.building.dump import Site
from onomast.kb.layout import Folder
from onomast.languages.analysis import TextAnalysis


def by_view(counts: Counts) -> tuple[Counts, Counts]:
    """From counts by id * 2 + held out to each view's counts."""
    return counts[0::2] + counts[1::2], counts[0::2]


class Totals(Struct, frozen=True):
    """What reading the dump found."""

    site: Site
    blocks: int
    words: int
    block_words: int
    """The sum of each block's distinct words."""
    links: int
    analysis: TextAnalysis
    frequent_words: list[str]
    """Those that may be stop words, in order."""


class Numbered(Struct, frozen=True):
    """What numbering the entities and the words found."""

    reference_entities: int
    analysis: TextAnalysis
    """With its stop words."""


@dataclass(frozen=True)
class Work:
    path: Path

    @property
    def kb(self) -> Path:
        """The KB in the making, renamed into place at the end."""
        return self.path / "kb"

    @property
    def tables(self) -> Folder:
        return Folder(self.kb / layout.TABLES)

    @property
    def views(self) -> list[Folder]:
        """With the training articles, then without them."""
        return [Folder(self.kb / view) for view in layout.VIEWS]

    @property
    def scratch(self) -> Folder:
        return Folder(self.path / "scratch")

    @property
    def spills(self) -> Path:
        return self.path / "spill"

    @property
    def replaced(self) -> Path:
        """Where an earlier KB goes to make way."""
        return self.path / "replaced"

    @property
    def blocks(self) -> Path:
        return self.path / "blocks"

    @property
    def so_far(self) -> Path:
        """How far the first pass has come."""
        return self.path / "read.part"

    def block_file(self, block: int) -> Path:
        return self.blocks / f"{block}.npz"

    def block(self, block: int) -> Mapping[str, Array]:
        return cast(Mapping[str, Array], np.load(self.block_file(block), allow_pickle=False))

    def column(self, name: str, blocks: int) -> list[Array]:
        return [self.block(block)[name] for block in range(blocks)]
