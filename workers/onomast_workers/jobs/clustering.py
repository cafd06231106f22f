"""From a block of NIL mentions to a job's clusters, alone or as part of a collection."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from onomast.clustering import cluster_block
from onomast.formats.entities import OwnEntity
from onomast_workers.store.clusters import Block, Group, Mention
from onomast_workers.store.collections import Change, Collection, Known, Sighting, Summary, UnknownEntity

_NAMES_KEPT = 20
_SIGHTINGS_KEPT = 3


def groups_of(block: Block) -> Iterator[Group]:
    answered = [mention for mention in block.mentions if mention.nil]
    yield from (Group([mention]) for mention in block.mentions if not mention.nil)
    if len(answered) == 1:
        yield Group(answered)
    elif answered:
        for cluster in cluster_block(block.key, _signatures(answered)):
            yield Group([answered[index] for index in cluster.members])


class Extension:
    """Gathers what some blocks of one job add to a collection."""

    def __init__(self, collection: Collection, job: int) -> None:
        self.change = Change(collection)
        self._job = job

    def add(self, block: Block, known: Sequence[Known], exported: Mapping[int, int]) -> list[Group]:
        """A mention that has been exported keeps its id, and is not counted again."""
        numbered: dict[int, list[Mention]] = defaultdict(list)
        new = []
        for mention in block.mentions:
            if mention.position in exported:
                numbered[exported[mention.position]].append(mention)
            elif mention.nil:
                new.append(mention)
            else:
                numbered[self._next_number()].append(mention)
        clusters = cluster_block(block.key, _signatures(new), [each.profile for each in known]) if new else []
        for cluster in sorted(clusters, key=lambda cluster: min(cluster.members)):
            members = [new[index] for index in sorted(cluster.members)]
            continued = [known[index] for index in sorted(cluster.known)]
            numbered[self._join(block.key, cluster.profile, members, continued)] += members
        return [Group(mentions, number) for number, mentions in numbered.items()]

    def _join(
        self, block: str, profile: bytes, members: Sequence[Mention], continued: Sequence[Known]
    ) -> int:
        """The oldest of the clusters that are continued keeps its id, and the others become its aliases."""
        number = min(each.number for each in continued) if continued else self._next_number()
        self.change.merged.update({each.number: number for each in continued if each.number != number})
        size = len(members) + sum(each.size for each in continued)
        self.change.clusters.append(Known(number, block, profile, size, self._summary(members, continued)))
        self.change.collection.clusters += 1 - len(continued)
        self.change.collection.mentions += len(members)
        return number

    def _summary(self, members: Sequence[Mention], continued: Sequence[Known]) -> Summary:
        names = Counter(" ".join(mention.name.split()) for mention in members)
        one_a_document = {mention.document: mention for mention in reversed(members)}
        # The newest first, since they are the last to lose their text.
        sightings = [
            Sighting(self._job, each.document, each.doc_id, each.name, each.start, each.end)
            for each in list(one_a_document.values())[:_SIGHTINGS_KEPT]
        ]
        for each in continued:
            names.update(each.summary.names)
            sightings += each.summary.sightings
        usual = sorted(names.items(), key=lambda pair: (-pair[1], -len(pair[0]), pair[0]))
        return Summary(dict(usual[:_NAMES_KEPT]), sightings[:_SIGHTINGS_KEPT])

    def _next_number(self) -> int:
        self.change.collection.last_number += 1
        return self.change.collection.last_number


def as_own_entity(collection: str, unknown: UnknownEntity) -> OwnEntity:
    """Named by its longest frequent name, and described by the words around its example mentions."""
    name = max(unknown.names[:3], key=len)
    others = tuple(each for each in unknown.names if each != name)
    description = " … ".join(example.context for example in unknown.examples if example.context)
    return OwnEntity(f"{collection}-{unknown.id}", name, others, description)


def _signatures(mentions: Sequence[Mention]) -> list[bytes]:
    return [mention.nil.signature for mention in mentions if mention.nil]
