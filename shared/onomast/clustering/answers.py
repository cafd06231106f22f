"""NIL ids for answers that are all in memory."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count

from msgspec.structs import replace

from onomast.clustering.blocks import partition
from onomast.records import Answer


def nil_id(number: int) -> str:
    return f"NIL{number:04d}"


def cluster_answers(answers: Sequence[Answer]) -> list[Answer]:
    """The answers in the same order, with NIL ids that count up by each cluster's first position."""
    nils = [index for index, answer in enumerate(answers) if answer.nil or answer.link is None]
    nils.sort(key=lambda index: answers[index].position)
    blocks: dict[str, dict[int, bytes]] = defaultdict(dict)
    for index in nils:
        if nil := answers[index].nil:
            blocks[nil.block][index] = nil.signature
    firsts = {}
    for block, signatures in blocks.items():
        if len(indexes := list(signatures)) > 1:
            for cluster in partition(block, list(signatures.values())):
                for member in cluster:
                    firsts[indexes[member]] = indexes[cluster[0]]
    ids: dict[int, str] = defaultdict(map(nil_id, count(1)).__next__)
    numbered = list(answers)
    for index in nils:
        numbered[index] = replace(answers[index], nil_cluster=ids[firsts.get(index, index)])
    return numbered
