"""A build's first phase: the one pass over the dump. A killed build carries on after its last whole file."""

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import msgspec
import numpy as np
from msgspec import Struct

from onomast.errors import InputError
from onomast.kb import layout
from onomast.kb.building.checkpoints import save_safely
from onomast.kb.building.dump import Site, read_blocks, read_site
from onomast.kb.building.learning import analysis_of
from onomast.kb.building.page_marks import PageMarks
from onomast.kb.building.prose import Prose
from onomast.kb.building.scan import Scanned, scan_block
from onomast.kb.building.source import Source
from onomast.kb.building.work import Totals, Work
from onomast.pool import Pool

TRAINING_ARTICLES = 2400
HELD_OUT_SHARE = 3
"""At most one linking article in this many is held out."""
SAMPLED_SHARE = 5
"""The sample has up to this many times the articles that are held out."""


class SoFar(Struct):
    """What the files that have been read hold."""

    files: int = 0
    site: Site | None = None
    blocks: int = 0
    texts: int = 0
    words: int = 0
    block_words: int = 0
    links: int = 0
    frequent_words: set[str] = set()
    sample: dict[int, Prose] = {}
    """The prose of the articles with the lowest title keys, which is a fixed sample."""
    highest_key: int = 2**64 - 1
    """That can still join the sample."""

    @classmethod
    def load(cls, work: Work) -> "SoFar":
        return msgspec.msgpack.decode(work.so_far.read_bytes(), type=cls) if work.so_far.exists() else cls()

    def add(self, scanned: Scanned) -> None:
        self.blocks += 1
        self.texts += scanned.texts
        self.words += scanned.words
        self.block_words += scanned.distinct_words
        self.links += scanned.links
        self.frequent_words.update(scanned.frequent_words)
        self.sample |= {prose.key: prose for prose in scanned.prose}
        if len(self.sample) > SAMPLED_SHARE * TRAINING_ARTICLES:
            kept = sorted(self.sample)[: SAMPLED_SHARE * TRAINING_ARTICLES]
            self.sample, self.highest_key = {key: self.sample[key] for key in kept}, kept[-1]


def read_dump(work: Work, pool: Pool, source: Source, page_props: Path | None) -> Totals:
    work.blocks.mkdir(exist_ok=True)
    read, marks = SoFar.load(work), PageMarks.write(work.scratch, page_props)
    sizes = [file.size for file in source.files]

    def tasks(path: Path) -> Iterator[Callable[[], Scanned]]:
        site, before = read_site(path), sum(sizes[: read.files])
        read.site = read.site or site
        for number, block in enumerate(read_blocks(path, site), read.blocks):
            pool.progress("Reading the dump", min(before + block.position, sum(sizes)), sum(sizes))
            yield partial(scan_block, block, work.block_file(number), read.highest_key + 1, marks)

    with closing(source.paths(read.files, pool.progress)) as paths:
        for path in paths:
            first_block = read.blocks
            for scanned in pool.stream(tasks(path)):
                read.add(scanned)
            read.files += 1
            blocks = map(work.block_file, range(first_block, read.blocks))
            save_safely(work.so_far, msgspec.msgpack.encode(read), after=blocks)
    return _totals(work, read)


def _totals(work: Work, read: SoFar) -> Totals:
    if not (read.site and read.texts):
        raise InputError("No article of the dump has any text. Use a pages-articles dump, not a stub.")
    sample = [read.sample[key] for key in sorted(read.sample)]
    count = min(len(sample) // HELD_OUT_SHARE, TRAINING_ARTICLES)
    held_out, further = sample[:count], sample[count:]
    for file, some in ((layout.ARTICLES, held_out), (layout.FURTHER_ARTICLES, further)):
        (work.path / file).write_bytes(msgspec.msgpack.encode(some))
    work.scratch.save(held_out_keys=np.array([prose.key for prose in held_out], np.uint64))
    # Endings learnt from the held-out articles would fit those better than any other text.
    analysis = analysis_of(read.site, further)
    counts = (read.blocks, read.words, read.block_words, read.links)
    return Totals(read.site, *counts, analysis, sorted(read.frequent_words))
