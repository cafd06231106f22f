"""What NIL clustering is told of the mentions that have no link."""

from collections import defaultdict
from collections.abc import Mapping

from onomast import clustering
from onomast.arrays import Mask
from onomast.kb.types import PERSON
from onomast.linking.features.table import ByMention, Table
from onomast.linking.mentions.cleaning import plain
from onomast.linking.mentions.coreference import LAST_FIRM, Relation
from onomast.records import Clusterer, NilMention


def firmly_chained(t: Table) -> Mask:
    """A looser tie, as of "Salford" to "Salford City Council", is wrong too often to make one cluster."""
    relation = t.mentions.relation
    opens_the_longer_name = t.mentions.enclosed & (relation == Relation.GIVEN_NAME)
    firm: Mask = (relation > Relation.SAME) & (relation <= LAST_FIRM) & ~opens_the_longer_name
    return firm


def nil_mentions(
    t: Table, titles: Mapping[int, str | None], types: ByMention, clusterer: Clusterer
) -> dict[int, NilMention]:
    """By mention. `titles` has the mentions without a link, and the entity outside the ids that each got."""
    mentions, chained = t.mentions, firmly_chained(t)
    by_document: dict[int, dict[int, clustering.NilInput]] = defaultdict(dict)
    for mention, title in titles.items():
        query, name = t.text.queries[mentions.query[mention]], mentions.names[mention]
        by_document[mentions.document[mention]][mention] = clustering.NilInput(
            name=name if clusterer == "context" else plain(query.name),
            full_name=mentions.expansions[mention] if chained[mention] else name,
            start=query.start or 0,
            end=query.end or 0,
            title=title,
            type="PER" if types[mention] == PERSON else "UKN",
        )
    documents = [(t.text.texts[document], list(some.values())) for document, some in by_document.items()]
    described = clustering.describe(clusterer, documents, clustering.Vocabulary(t.kb))
    return {
        mention: signature
        for some, signatures in zip(by_document.values(), described, strict=True)
        for mention, signature in zip(some, signatures, strict=True)
    }
