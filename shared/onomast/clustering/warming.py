"""Compiling NIL clustering's kernels before they are needed."""

from onomast.clustering.blocks import partition
from onomast.clustering.mentions import NilInput, describe
from onomast.clustering.vocabulary import Vocabulary


def warm_up(vocabulary: Vocabulary) -> None:
    """Cluster a few invented mentions, which between them take every path."""
    names = ("Ann Quill", "Ann Quill", "Quill", "Quill")
    documents = [
        (f"{name}, a chemist, made {number} vats.", [NilInput(name, name, 0, len(name), type=kind)])
        for number, (name, kind) in enumerate(zip(names, ("PER", "PER", "PER", "ORG"), strict=True))
    ]
    mentions = [mention for [mention] in describe("context", documents, vocabulary)]
    partition(mentions[0].block, [mention.signature for mention in mentions])
