"""The clusters of one block."""

from collections.abc import Sequence

from msgspec import Struct


class Cluster(Struct, frozen=True):
    members: list[int]
    """Indexes of the block's signatures."""
    known: list[int]
    """Indexes of the collection's clusters that this one continues. Several are a merge."""
    profile: bytes


def cluster_block(block: str, signatures: Sequence[bytes], known: Sequence[bytes] = ()) -> list[Cluster]:
    return [Cluster(list(range(len(signatures))), list(range(len(known))), b"")] if signatures else []
