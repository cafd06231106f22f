"""From a block of NIL mentions to a job's clusters, alone or as part of a collection."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from onomast.clustering import cluster_block, partition
from onomast.corrections.answers import named_label
from onomast_workers.store.collections.profiles import Change, Known
from onomast_workers.store.jobs.blocks import Block, Group, Mention
from onomast_workers.store.sql import short_hash


def groups_of(block: Block, earlier: Mapping[int, int]) -> Iterator[Group]:
    """Outside a collection. A mention keeps its `earlier` number, and a new one takes that of its cluster."""
    answered = [mention for mention in block.mentions if mention.nil]
    clusters = [[mention] for mention in block.mentions if not mention.nil]
    if len(answered) > 1:
        clusters += (
            [answered[index] for index in each] for each in partition(block.key, _signatures(answered))
        )
    elif answered:
        clusters.append(answered)
    for members in clusters:
        if numbers := [earlier[each.position] for each in members if each.position in earlier]:
            [(usual, _)] = Counter(numbers).most_common(1)
            yield from (Group([each], earlier.get(each.position, usual)) for each in members)
        else:
            yield Group(members)


def extension(change: Change, block: Block, earlier: Mapping[int, int]) -> list[Group]:
    """In a collection, whose `change` gains the block's new mentions. Others keep `earlier` numbers."""
    numbered: dict[int, list[Mention]] = defaultdict(list)
    new, known = [], change.known.get(block.key, [])
    for mention in block.mentions:
        if mention.position in earlier:
            numbered[earlier[mention.position]].append(mention)
        elif mention.nil:
            new.append(mention)
        else:
            numbered[_next_number(change)].append(mention)
    clusters = cluster_block(block.key, _signatures(new), [each.profile for each in known]) if new else []
    for cluster in sorted(clusters, key=lambda cluster: min(cluster.members)):
        members = [new[index] for index in sorted(cluster.members)]
        continued = [known[index] for index in sorted(cluster.known)]
        # The oldest of the clusters that are continued keeps its id, and the others become its aliases.
        number = continued[0].number if continued else _labelled(change, members) or _next_number(change)
        change.merged.update({each.number: number for each in continued[1:]})
        written = Counter(" ".join(mention.name.split()) for mention in members)
        names = [name for each in continued for name in each.names] + [
            name for name, _ in written.most_common()
        ]
        change.clusters.append(Known(number, block.key, cluster.profile, list(dict.fromkeys(names))))
        numbered[number] += members
    return [Group(mentions, number) for number, mentions in numbered.items()]


def _labelled(change: Change, members: Sequence[Mention]) -> int | None:
    """The number that corrections have given a name of these, before the ranker ever left it NIL."""
    labels = (short_hash(named_label(each)) for each in members) if change.unprofiled else ()
    return next((change.unprofiled.pop(label) for label in labels if label in change.unprofiled), None)


def _next_number(change: Change) -> int:
    change.collection.last_number += 1
    return change.collection.last_number


def _signatures(mentions: Sequence[Mention]) -> list[bytes]:
    return [mention.nil.signature for mention in mentions if mention.nil]
