"""NIL ids for answers that are all in memory."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from onomast.clustering.blocks import partition
from onomast.records import Answer


def nil_id(number: int) -> str:
    return f"NIL{number:04d}"


def cluster_answers(answers: Sequence[Answer]) -> list[Answer]:
    """The answers in the same order, with NIL ids that count up by each cluster's first position."""
    blocks: dict[str, dict[int, bytes]] = defaultdict(dict)
    groups = []
    for index, answer in enumerate(answers):
        if answer.nil:
            blocks[answer.nil.block][index] = answer.nil.signature
        elif answer.link is None:
            groups.append([index])
    for block, signatures in blocks.items():
        indexes = list(signatures)
        clusters = partition(block, list(signatures.values()))
        groups += ([indexes[member] for member in cluster] for cluster in clusters)
    groups.sort(key=lambda group: min((answers[index].position, index) for index in group))
    numbered = list(answers)
    for number, group in enumerate(groups, 1):
        for index in group:
            numbered[index] = replace(answers[index], nil_cluster=nil_id(number))
    return numbered
