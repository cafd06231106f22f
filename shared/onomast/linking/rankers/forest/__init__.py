"""The default ranker: two passes over the candidates, a NIL decision, and a calibrated confidence."""

from collections.abc import Sequence

from onomast.linking.candidates import variants
from onomast.linking.candidates.generation import Limits
from onomast.linking.features import CATALOGUE
from onomast.linking.features.coherence import OTHER_NAMES, SECOND_PASS
from onomast.linking.features.context import LEAD_NEAR
from onomast.linking.features.generative import GENERATIVE
from onomast.linking.features.phrases import TITLE_IN_DOCUMENT
from onomast.linking.features.relatedness import RELATEDNESS
from onomast.linking.features.shared_names import SHARED_NAMES
from onomast.linking.features.walk import WALK
from onomast.linking.mentions.expansion import Expansion
from onomast.linking.rankers.base import Ranker
from onomast.linking.rankers.forest.deciding import decide
from onomast.linking.rankers.forest.fitting import fit
from onomast.linking.rankers.forest.passes import MARGINS, VERDICT

_TRAITS = (
    "is_nil", "words", "case", "given_name", "surname", "least_capitalised", "rarest_word", "looks_human",
    "origin", "links", "prior", "entity_links", "name_link_probability", "written_links", "written_senses",
    "source_strength", "enclosed", "passage_words", "has_head_word", "is_person", "is_own", "relation",
    "after_the", "text_size", "text_cosine", "passage_cosine", "type_fit", "likely_person",
    "likely_organisation", "likely_place", "repeats", "title_uses", "window_topic", "passage_topic",
    "names_topic", "occupation_fit", "same_letters", "contained", "is_alias", "entity_names", "neighbours",
    "before_word", "name_words_missed", *OTHER_NAMES,
)  # fmt: skip
"""What the NIL decision knows of the mention, its document and its best candidate."""


_LEFT_OUT = (*GENERATIVE, *WALK, *RELATEDNESS, *SHARED_NAMES, *TITLE_IN_DOCUMENT, *LEAD_NEAR, "name_in_text")
"""They cost time and add nothing beside the others. The papers' rankers and models of format 1 use them."""


def ranker(without: Sequence[str] = (), *, expansion: bool = True) -> Ranker:
    local = tuple(name for name in CATALOGUE if name not in (*_LEFT_OUT, *without))
    traits = tuple(name for name in _TRAITS if name not in without)
    forests = {
        "first": tuple(name for name in local if name != "is_nil"),
        "second": tuple(name for name in (*local, *SECOND_PASS) if name not in ("is_nil", *without)),
        "nil": (*MARGINS, *traits),
        "calibrator": (*MARGINS, *traits, *VERDICT),
    }
    return Ranker(
        "forest",
        variants.every_form,
        local,
        decide,
        fit,
        forests,
        own_features=frozenset({*SECOND_PASS, *MARGINS, *VERDICT}),
        limits=Limits(query=12, context=4, other_form=3, guesses=True),
        expansion=Expansion(context=True, coreference=expansion, pooling=True),
    )


RANKERS = (ranker(),)
