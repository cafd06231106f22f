"""Whether what is learnt holds as the dump grows: KBs with the links of only some of its pages."""

import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

from onomast import Linker
from onomast.kb.build import build_kb
from onomast.linking.rankers import DEFAULT
from onomast.training.retrain import retrain
from ops.bench import accuracy, inputs
from ops.bench.figures import Bench, Figure

_TEXT = re.compile(r"(<text[^>/]*>)([^<]*)")
_LINK = re.compile(r"\[\[(?![^\]|]*:)(?:[^\[\]|]*\|)?([^\[\]]*)\]\]")
"""Not a category or a picture."""


def _thinned(dump: str, share: float) -> str:
    """The other pages keep their text, so that every KB has the same entities and the gold still holds."""

    def text(page: re.Match[str]) -> str:
        keeps = zlib.crc32(page[2].encode()) < share * 2**32 or page[2].lstrip()[:9].upper() == "#REDIRECT"
        return page[0] if keeps else page[1] + _LINK.sub(r"\1", page[2])

    return _TEXT.sub(text, dump)


def _kb(bench: Bench, share: float, scratch: Path) -> Path:
    if share == 1:
        return inputs.kb(bench)
    shards = [scratch / shard.name for shard in inputs.plain_dump(bench)]
    for shard, thin in zip(inputs.plain_dump(bench), shards, strict=True):
        thin.write_text(_thinned(shard.read_text("utf-8"), share), "utf-8")
    build_kb(shards, scratch / "kb")
    retrain(scratch / "kb", names=[DEFAULT])
    return scratch / "kb"


def smaller_dumps(bench: Bench) -> Iterator[Figure]:
    gains = []
    for share in (0.25, 0.5, 1):
        with bench.scratch() as scratch:
            kb = _kb(bench, share, scratch)
            ours, plain = (Linker(kb, ranker, ids="wikipedia") for ranker in (DEFAULT, "dict"))
            forest, error = mean(accuracy.accuracies(bench, ours)), accuracy.miscalibration(bench, ours)
            gains.append(forest - mean(accuracy.accuracies(bench, plain)))
        detail = f"dev accuracy {forest:.1f}, expected calibration error {error:.3f}"
        yield Figure(f"gain over dict, links of {share:.0%} of the pages", gains[-1], "points", detail=detail)
    yield Figure("gain with all over that with a quarter", gains[-1] - gains[0], "points", at_least=0)
