"""The default ranker: two passes over the candidates, a NIL decision, and a calibrated confidence."""

from onomast.linking.candidates import variants
from onomast.linking.candidates.generation import Limits
from onomast.linking.features.coherence import OTHER_NAMES, SECOND_PASS
from onomast.linking.mentions.expansion import Expansion
from onomast.linking.rankers.base import Ranker
from onomast.linking.rankers.forest.deciding import decide
from onomast.linking.rankers.forest.fitting import fit
from onomast.linking.rankers.forest.passes import MARGINS, VERDICT

_OF_NAME = (
    "words", "case", "given_name", "surname", "least_capitalised", "rarest_word", "has_head_word",
    "looks_human", "written_links", "written_senses", "repeats", "enclosed", "before_word", "relation",
    "after_kind", "passage_words", "likely_person", "likely_organisation", "likely_place",
)  # fmt: skip
_OF_CANDIDATE = (
    "origin", "links", "prior", "name_link_probability", "source_strength", "is_alias", "same_letters",
    "contained", "common_prefix", "name_words_missed", "entity_links", "entity_names", "is_own",
    "context_size", "passage_cosine", "text_cosine", "type_fit", "context_type_fit", "fine_type", "sex_fit",
    "sport_fit", "occupation_fit", "dateline_town", "region_fit", "own_possessive", "cased_link_share",
    "hint_evidence",
)  # fmt: skip
_AMONG_RIVALS = (
    "prior_lead", "cased_prior", "entity_link_probability", "name_links", "name_senses", "is_surname",
    "qualified", "entity_links_lead", "share_of_entity_links", "linking_pages", "linking_pages_lead",
    "own_rival", "expansion_prior", "expansion_rival", "firm_expansion", "as_written", "bigram_dice",
    "title_words_missed", "window_cosine", "window_cosine_lead", "passage_cosine_lead", "text_cosine_lead",
    "context_type_lead", "prior_by_type", "fame_by_type", "terrain_fit",
)  # fmt: skip
"""These tell a name's candidates apart. The NIL decision, which sees only the best one, does without them."""

_COSTLY = (
    "same_letters", "contained", "common_prefix", "name_words_missed", "title_words_missed", "bigram_dice",
    "context_size", "passage_cosine", "passage_cosine_lead", "window_cosine", "window_cosine_lead",
    "hint_evidence",
)  # fmt: skip
"""These read titles or long rows of terms. The first pass, which sees every candidate, does without them."""

_LOCAL = (*_OF_NAME, *_OF_CANDIDATE, *_AMONG_RIVALS)
_CHEAP = tuple(name for name in _LOCAL if name not in _COSTLY)
_TRAITS = (*MARGINS, *_OF_NAME, *_OF_CANDIDATE, "neighbours", *OTHER_NAMES)

RANKERS = (
    Ranker(
        "forest",
        variants.every_form,
        _CHEAP,
        decide,
        fit,
        {
            "first": _CHEAP,
            "second": (*_LOCAL, *SECOND_PASS),
            "nil": _TRAITS,
            "calibrator": (*_TRAITS, *VERDICT),
        },
        own_features=frozenset({*SECOND_PASS, *MARGINS, *VERDICT}),
        limits=Limits(query=12, context=4, other_form=3, guesses=True, famous=6),
        expansion=Expansion(context=True, pooling=True),
        sieve="first",
    ),
)
