"""The clusters of one block: certain merges first, then mentions of one name, then its variants."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import product
from typing import TypeVar

from msgspec import Struct

from onomast.clustering import agglomeration, variants
from onomast.clustering.contexts import top_words
from onomast.clustering.mentions import BY_NAME
from onomast.clustering.profiles import EITHER_SEX, FEMALE, MALE, Profile, decode, encode, merged
from onomast.clustering.similarity import minhash_order, similarities
from onomast.clustering.thresholds import TUNED, Thresholds

_Item = TypeVar("_Item")

_WINDOW = 96
"""So many groups of one name are compared each with each."""
_IDLE_PASSES = 4
_INDEXED_WORDS, _LEADERS_PER_KEY = 6, 8
"""In a large block, a leader is found through its context's top words, and each word lists only so many."""
_ANY_WORD = -1
"""Every leader is listed under it, until that list is full."""


class Cluster(Struct, frozen=True):
    members: list[int]
    """Indexes of the block's signatures."""
    known: list[int]
    """Indexes of the collection's clusters that this one continues. Several are a merge."""
    profile: bytes


class _Group(Struct, frozen=True, gc=False):
    members: list[int]
    known: list[int]
    profile: Profile


def cluster_block(
    block: str, signatures: Sequence[bytes], known: Sequence[bytes] = (), thresholds: Thresholds = TUNED
) -> list[Cluster]:
    """The clusters that hold a signature. They depend on the order of neither argument."""
    if not signatures:
        return []
    if block.startswith(BY_NAME) or (len(signatures) == 1 and not known):
        return [Cluster(list(range(len(signatures))), list(range(len(known))), signatures[0])]
    old = [_Group([], [index], decode(known[index])) for index in _in_order(known)]
    new = [_Group([index], [], decode(signatures[index])) for index in _in_order(signatures)]
    certain = _by_title_and_chain(old + new)
    namesakes = _grouped(certain, [group.profile.name.plain for group in certain])
    groups = [group for same_name in namesakes for group in _by_context(same_name, thresholds)]
    if len(namesakes) > 1:
        groups = _by_variant(groups, thresholds)
    return [Cluster(sorted(g.members), sorted(g.known), encode(g.profile)) for g in groups if g.members]


def _in_order(stored: Sequence[bytes]) -> list[int]:
    return sorted(range(len(stored)), key=stored.__getitem__)


def _grouped(items: Iterable[_Item], keys: Iterable[Hashable]) -> list[list[_Item]]:
    groups = defaultdict(list)
    for item, key in zip(items, keys, strict=True):
        groups[key].append(item)
    return list(groups.values())


def _joined(groups: Sequence[_Group]) -> _Group:
    if len(groups) == 1:
        return groups[0]
    return _Group(
        [index for group in groups for index in group.members],
        [index for group in groups for index in group.known],
        merged([group.profile for group in groups]),
    )


def _by_title_and_chain(groups: Sequence[_Group]) -> list[_Group]:
    """A chain follows a title that the ranker gave any of its mentions, but two titles stay apart."""
    owners: dict[int, str | int] = {}
    for number, group in sorted(enumerate(groups), key=lambda pair: not pair[1].profile.title):
        for chain in group.profile.chains:
            owners.setdefault(chain, group.profile.title or number)
    keys = [group.profile.title or owners[group.profile.chains[0]] for group in groups]
    return [_joined(part) for same in _grouped(groups, keys) for part in _by_sex(same)]


def _by_sex(chain: list[_Group]) -> list[list[_Group]]:
    """One story's "Mr Quill" and "Mrs Quill" are two people. Its plain "Quill" is the one named most."""
    if len(chain) == 1:
        return [chain]
    sexes = [group.profile.traits & EITHER_SEX for group in chain]
    if MALE not in sexes or FEMALE not in sexes or any(group.profile.title for group in chain):
        return [chain]
    usual = max((MALE, FEMALE), key=sexes.count)
    return _grouped(chain, [sex or usual for sex in sexes])


def _by_context(groups: list[_Group], thresholds: Thresholds) -> list[_Group]:
    """Where one window cannot hold them, each pass sorts similar groups into the same windows.

    A pass either halves the groups or counts as idle, so all passes together take linear time.
    """
    if not any(group.members for group in groups):
        return groups
    seed = idle = 0
    while len(groups) > _WINDOW and idle < _IDLE_PASSES:
        order = minhash_order([group.profile.context for group in groups], seed)
        windows = ([groups[i] for i in order[at : at + _WINDOW]] for at in range(0, len(order), _WINDOW))
        groups = [group for window in windows for group in _agglomerated(window, thresholds)]
        seed, idle = seed + 1, idle + (2 * len(groups) > len(order))
    groups.sort(key=lambda group: -group.profile.weight)
    return _agglomerated(groups[:_WINDOW], thresholds) + groups[_WINDOW:]


def _agglomerated(groups: list[_Group], thresholds: Thresholds) -> list[_Group]:
    if len(groups) == 1 or not any(group.members for group in groups):
        return groups
    profiles = [group.profile for group in groups]
    labels = agglomeration.agglomerate(profiles, [bool(group.known) for group in groups], thresholds)
    return [_joined(same) for same in _grouped(groups, labels)]


def _by_variant(groups: Sequence[_Group], thresholds: Thresholds) -> list[_Group]:
    """Leader clustering. From the fullest name down, a group joins the most similar leader whose name it is
    a variant of, or else leads a new cluster.

    A group is compared with leaders alone, so "Quill" cannot tie "Ann Quill" to "Tom Quill".
    """
    clusters: list[list[_Group]] = []  # The leader of each is its first group.
    titled: set[int] = set()
    sexes: dict[int, int] = defaultdict(int)
    index: dict[tuple[str, int], list[int]] = defaultdict(list)
    for group in sorted(groups, key=lambda x: (variants.fullness(x.profile.name.plain), -x.profile.weight)):
        profile = group.profile
        words = [_ANY_WORD]
        if len(groups) > _LEADERS_PER_KEY:
            words += top_words(profile.context, _INDEXED_WORDS)
        search_key = variants.search_key(profile.name.plain)
        nearby = {number for word in words for number in index.get((search_key, word), ())}
        leaders = {
            number: clusters[number][0].profile
            for number in sorted(nearby)
            if (group.members or clusters[number][0].members)
            and not (profile.title and number in titled)
            and (sexes[number] | profile.traits) & EITHER_SEX != EITHER_SEX
        }
        number = _best_leader(profile, leaders, thresholds)
        if number is None:
            number = len(clusters)
            clusters.append([])
            for key in product(variants.index_keys(profile.name.plain), words):
                if len(index[key]) < _LEADERS_PER_KEY:
                    index[key].append(number)
        clusters[number].append(group)
        sexes[number] |= profile.traits & EITHER_SEX
        if profile.title:
            titled.add(number)
    return [_joined(cluster) for cluster in clusters]


def _best_leader(profile: Profile, leaders: dict[int, Profile], thresholds: Thresholds) -> int | None:
    fitting = {
        number: leader
        for number, leader in leaders.items()
        if leader.name.plain != profile.name.plain
        and variants.is_variant(profile.name, leader.name)
        and agglomeration.type_clash(profile, leader) <= thresholds.type_clash
    }
    if not fitting:
        return None
    values = similarities(profile.context, [leader.context for leader in fitting.values()])
    margins = {
        number: value - thresholds.of_variant(profile, leader)
        for (number, leader), value in zip(fitting.items(), values, strict=True)
    }
    best = max(margins, key=margins.__getitem__)
    return best if margins[best] >= 0 else None
