"""The ranker of a KB that holds a list alone. It says NIL, and `deciding.settled` does the rest."""

import numpy as np

from onomast.linking.candidates import variants
from onomast.linking.features import Features
from onomast.linking.features.table import Table
from onomast.linking.listed.deciding import CONTEXT
from onomast.linking.mentions.expansion import Expansion
from onomast.linking.model import Model
from onomast.linking.rankers.base import Decision, Ranker

_NIL_CONFIDENCE = 0.9


def _all_nil(t: Table, _features: Features, _model: Model | None) -> Decision:
    return Decision(_NIL_CONFIDENCE * t.is_nil, t.nil_rows, np.full(len(t.mentions), _NIL_CONFIDENCE))


LIST_RANKER = Ranker(
    "list", variants.as_written, (CONTEXT,), _all_nil, expansion=Expansion(context=True, pooling=True)
)
