"""From a block of NIL mentions to a job's clusters, alone or as part of a collection."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence

from onomast.clustering import cluster_block, partition
from onomast.clustering.profiles import decode
from onomast.lists.files import as_exported
from onomast.records import OwnEntity
from onomast_workers.store.clusters import Block, Group, Mention
from onomast_workers.store.collections import (
    Change,
    Collection,
    Counted,
    Known,
    Sighting,
    Summary,
    by_frequency,
    usual_name,
)
from onomast_workers.store.sql import storable
from onomast_workers.store.unknowns import UnknownEntity

_SIGHTINGS_KEPT = 3


def groups_of(block: Block) -> Iterator[Group]:
    answered = [mention for mention in block.mentions if mention.nil]
    yield from (Group([mention]) for mention in block.mentions if not mention.nil)
    if len(answered) == 1:
        yield Group(answered)
    elif answered:
        for members in partition(block.key, _signatures(answered)):
            yield Group([answered[index] for index in members])


class Extension:
    """Gathers what some blocks of one job add to a collection."""

    def __init__(self, collection: Collection, job: int, uncounted: Container[int | None] = ()) -> None:
        """The mentions of the `uncounted` documents get ids, but a later job counts them."""
        self.change = Change(collection)
        self._job = job
        self._uncounted = uncounted

    def add(
        self, block: Block, known: Sequence[Known], counted: Mapping[int, int], exported: Mapping[int, int]
    ) -> list[Group]:
        """Both mappings give NIL numbers by position, of mentions that are not counted again.

        An exported mention keeps its very id, and a counted one follows its cluster into a merge.
        """
        numbered: dict[int, list[Mention]] = defaultdict(list)
        new, old = [], []
        for mention in block.mentions:
            if mention.position in exported:
                numbered[exported[mention.position]].append(mention)
            elif mention.position in counted:
                old.append(mention)
            elif mention.nil:
                new.append(mention)
            else:
                numbered[self._next_number()].append(mention)
        clusters = cluster_block(block.key, _signatures(new), [each.profile for each in known]) if new else []
        for cluster in sorted(clusters, key=lambda cluster: min(cluster.members)):
            members = [new[index] for index in sorted(cluster.members)]
            continued = [known[index] for index in sorted(cluster.known)]
            numbered[self._join(block.key, cluster.profile, members, continued)] += members
        for mention in old:
            number = counted[mention.position]
            numbered[self.change.merged.get(number, number)].append(mention)
        return [Group(mentions, number) for number, mentions in numbered.items()]

    def _join(
        self, block: str, profile: bytes, members: Sequence[Mention], continued: Sequence[Known]
    ) -> int:
        """The oldest of the clusters that are continued keeps its id, and the others become its aliases."""
        number = min(each.number for each in continued) if continued else self._next_number()
        self.change.merged.update({each.number: number for each in continued if each.number != number})
        ours = [mention for mention in members if mention.document not in self._uncounted]
        self.change.counted += [
            Counted(self._job, each.document or 0, each.position, each.start, storable(each.name), number)
            for each in ours
        ]
        fresh = ours
        for each in continued:
            fresh = _not_among_untraced(fresh, each) if each.untraced else fresh
        size = len(fresh) + sum(each.size for each in continued)
        untraced = sum(each.untraced for each in continued) - (len(ours) - len(fresh))
        summary = self._summary(members, fresh, continued)
        self.change.clusters.append(Known(number, block, profile, size, summary, untraced))
        self.change.collection.clusters += (size > 0) - sum(each.size > 0 for each in continued)
        self.change.collection.mentions += len(fresh)
        return number

    def _summary(
        self, members: Sequence[Mention], fresh: Sequence[Mention], continued: Sequence[Known]
    ) -> Summary:
        names = Counter({" ".join(mention.name.split()): 0 for mention in members})
        names.update(" ".join(mention.name.split()) for mention in fresh)
        one_a_document = {mention.document: mention for mention in reversed(members)}
        # The newest first, since they are the last to lose their text.
        sightings = [
            Sighting(self._job, each.document, each.doc_id, each.name, each.start, each.end)
            for each in list(one_a_document.values())[:_SIGHTINGS_KEPT]
        ]
        for each in continued:
            names.update(each.summary.names)
            sightings += each.summary.sightings
        return Summary(by_frequency(names), sightings[:_SIGHTINGS_KEPT])

    def _next_number(self) -> int:
        self.change.collection.last_number += 1
        return self.change.collection.last_number


def _not_among_untraced(mentions: list[Mention], cluster: Known) -> list[Mention]:
    """Less those that the cluster counted before there was a ledger, as far as its samples tell.

    Its profile and its examples are samples of its documents. If all of one come again, so do the rest.
    """
    chains = set(_chains(cluster.profile))
    places = {(each.doc_id, each.start) for each in cluster.summary.sightings}
    theirs = {each.position: _chains(each.nil.signature) for each in mentions if each.nil}
    all_again = bool(chains) and chains <= {chain for some in theirs.values() for chain in some}
    all_again |= len(places) == _SIGHTINGS_KEPT and places <= {(each.doc_id, each.start) for each in mentions}
    # One document's mentions of an entity were counted together.
    seen = {
        each.document
        for each in mentions
        if (each.doc_id, each.start) in places or not chains.isdisjoint(theirs[each.position])
    }
    likeliest = sorted(mentions, key=lambda each: each.document not in seen)
    again = len(mentions) if all_again else sum(each.document in seen for each in mentions)
    return likeliest[min(again, cluster.untraced) :]


def _chains(profile: bytes) -> tuple[int, ...]:
    """The clusterer that goes by names alone keeps no profile."""
    return decode(profile).chains if profile else ()


def as_own_entity(collection: str, unknown: UnknownEntity) -> OwnEntity:
    """Named by its longest frequent name, and described by the words around its example mentions."""
    name = usual_name(unknown.names)
    others = tuple(each for each in unknown.names if each != name)
    description = " … ".join(example.context for example in unknown.examples if example.context)
    return as_exported(OwnEntity(f"{collection}-{unknown.id}", name, others, description))


def _signatures(mentions: Sequence[Mention]) -> list[bytes]:
    return [mention.nil.signature for mention in mentions if mention.nil]
