"""NIL clustering: which of the names that have no link mean the same unknown entity."""

from onomast.linking.nil.answers import cluster_answers, nil_id
from onomast.linking.nil.blocks import Cluster, cluster_block
from onomast.linking.nil.mentions import NilInput, describe

__all__ = ["Cluster", "NilInput", "cluster_answers", "cluster_block", "describe", "nil_id"]
