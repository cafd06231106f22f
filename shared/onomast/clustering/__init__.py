"""NIL clustering: which of the names that have no link mean the same unknown entity."""

from onomast.clustering.answers import cluster_answers, nil_id
from onomast.clustering.blocks import Cluster, cluster_block, partition
from onomast.clustering.mentions import NilInput, describe
from onomast.clustering.reanalysis import analysis_digest, reanalysed
from onomast.clustering.vocabulary import Vocabulary

__all__ = [
    "Cluster",
    "NilInput",
    "Vocabulary",
    "analysis_digest",
    "cluster_answers",
    "cluster_block",
    "describe",
    "nil_id",
    "partition",
    "reanalysed",
]
