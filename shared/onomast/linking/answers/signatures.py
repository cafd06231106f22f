"""What NIL clustering is told of the mentions that have no link."""

from collections import defaultdict
from collections.abc import Mapping

from onomast import clustering
from onomast.arrays import Mask
from onomast.linking.features.table import Table
from onomast.linking.features.types import likely_types
from onomast.linking.mentions.cleaning import plain
from onomast.linking.mentions.coreference import Relation
from onomast.records import Clusterer, EntityType, NilMention

_CLEAR_TYPE = 0.9
"""The chance from which a type may keep two bearers of a name apart."""


def firmly_chained(t: Table) -> Mask:
    """A looser tie, as of "Salford" to "Salford City Council", is wrong too often to make one cluster."""
    opens_the_longer_name = t.mentions.enclosed & (t.mentions.relation == Relation.GIVEN_NAME)
    firm: Mask = t.mentions.is_firmly_tied & ~opens_the_longer_name
    return firm


def nil_mentions(
    t: Table, titles: Mapping[int, str | None], types: Mapping[int, EntityType], clusterer: Clusterer
) -> dict[int, NilMention]:
    """By query. `titles` has those without a link, and the entity outside the ids that each got."""
    if not titles:
        return {}
    mentions, chained = t.mentions, firmly_chained(t)
    by_document: dict[int, dict[int, clustering.NilInput]] = defaultdict(dict)
    is_clear = (t.once(likely_types).max(axis=1) > _CLEAR_TYPE).tolist()
    mention_of, document_of, is_chained = (
        t.text.mention_of.tolist(),
        mentions.document.tolist(),
        chained.tolist(),
    )
    for index, title in titles.items():
        query, mention = t.text.queries[index], mention_of[index]
        name = mentions.names[mention]
        by_document[document_of[mention]][index] = clustering.NilInput(
            name=name if clusterer == "context" else plain(query.name),
            full_name=mentions.expansions[mention] if is_chained[mention] else name,
            start=query.start or 0,
            end=query.end or 0,
            title=title,
            type=types[mention] if is_clear[mention] or types[mention] == "PER" else "UKN",
        )
    documents = [(t.text.texts[document], list(some.values())) for document, some in by_document.items()]
    described = clustering.describe(clusterer, documents, clustering.Vocabulary(t.kb))
    return {
        mention: signature
        for some, signatures in zip(by_document.values(), described, strict=True)
        for mention, signature in zip(some, signatures, strict=True)
    }
