"""Compiling NIL clustering's kernels before they are needed."""

from onomast.clustering.blocks import partition
from onomast.clustering.mentions import NilInput, describe
from onomast.clustering.vocabulary import Vocabulary


def warm_up(vocabulary: Vocabulary) -> None:
    """Cluster a few invented mentions, which between them take every path."""
    people = [NilInput(name, name, 0, len(name), type="PER") for name in ("Ann Quill", "Ann Quill", "Quill")]
    found = [*people, NilInput("Quill", "Quill", 0, 5, type="ORG")]
    documents = [
        (f"{each.name}, a chemist, made {number} vats.", [each]) for number, each in enumerate(found)
    ]
    mentions = [mention for [mention] in describe("context", documents, vocabulary)]
    partition(mentions[0].block, [mention.signature for mention in mentions])
