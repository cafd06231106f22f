"""NIL clustering: which of the names that have no link mean the same unknown entity."""

from onomast.clustering.answers import cluster_answers, nil_id
from onomast.clustering.blocks import Cluster, cluster_block
from onomast.clustering.mentions import NilInput, describe

__all__ = ["Cluster", "NilInput", "cluster_answers", "cluster_block", "describe", "nil_id"]
