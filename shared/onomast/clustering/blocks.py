"""The clusters of one block: certain merges first, then mentions of one name, then its variants."""

from collections import Counter, defaultdict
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


class _Group:
    """A cluster in the making. Its profile is dear to merge, so that waits until it is needed."""

    __slots__ = ("_source", "known", "members")

    def __init__(self, members: list[int], known: list[int], source: "Profile | Sequence[_Group]") -> None:
        self.members, self.known, self._source = members, known, source

    @property
    def profile(self) -> Profile:
        if not isinstance(self._source, Profile):
            self._source = merged([part.profile for part in self._source])
        return self._source


def partition(block: str, signatures: Sequence[bytes], thresholds: Thresholds = TUNED) -> list[list[int]]:
    """The members of `cluster_block`'s clusters, for a job that is in no collection and needs no profiles."""
    if _is_one_cluster(block, signatures, ()):
        return [list(range(len(signatures)))]
    return [sorted(group.members) for group in _clustered(signatures, (), thresholds)]


def cluster_block(block: str, signatures: Sequence[bytes], known: Sequence[bytes] = ()) -> list[Cluster]:
    """The clusters that hold a signature. They depend on the order of neither argument."""
    if _is_one_cluster(block, signatures, known):
        return [Cluster(list(range(len(signatures))), list(range(len(known))), signatures[0])]
    groups = _clustered(signatures, known, TUNED)
    return [Cluster(sorted(g.members), sorted(g.known), encode(g.profile)) for g in groups if g.members]


def _is_one_cluster(block: str, signatures: Sequence[bytes], known: Sequence[bytes]) -> bool:
    return bool(signatures) and (block.startswith(BY_NAME) or (not known and len(set(signatures)) == 1))


def _clustered(signatures: Sequence[bytes], known: Sequence[bytes], thresholds: Thresholds) -> list[_Group]:
    # A chain's mentions share one signature. Sorting makes the outcome the same for any order.
    chains = sorted(_grouped(range(len(signatures)), signatures), key=lambda same: signatures[same[0]])
    old = [
        _Group([], [index], decode(known[index]))
        for index in sorted(range(len(known)), key=known.__getitem__)
    ]
    new = [_Group(same, [], decode(signatures[same[0]])) for same in chains]
    certain = _by_title_and_chain(old + new)
    if len(certain) == 1:
        return certain
    namesakes = _grouped(certain, [group.profile.name.plain for group in certain])
    groups = [group for same_name in namesakes for group in _by_context(same_name, thresholds)]
    return _by_variant(groups, thresholds) if len(namesakes) > 1 else groups


def _grouped(items: Iterable[_Item], keys: Iterable[Hashable]) -> list[list[_Item]]:
    groups = defaultdict(list)
    for item, key in zip(items, keys, strict=True):
        groups[key].append(item)
    return list(groups.values())


def _joined(groups: Sequence[_Group]) -> _Group:
    if len(groups) == 1:
        return groups[0]
    joined = _Group([], [], groups)
    for group in groups:
        joined.members += group.members
        joined.known += group.known
    return joined


def _by_title_and_chain(groups: Sequence[_Group]) -> list[_Group]:
    """A chain follows a title that the ranker gave any of its mentions, but two titles stay apart."""
    profiles = [group.profile for group in groups]
    chains = [chain for profile in profiles for chain in profile.chains]
    if len(set(chains)) == len(chains) and not any(profile.title for profile in profiles):
        return list(groups)
    owners: dict[int, str | int] = {}
    for number, profile in sorted(enumerate(profiles), key=lambda pair: not pair[1].title):
        for chain in profile.chains:
            owners.setdefault(chain, profile.title or number)
    keys = [profile.title or owners[profile.chains[0]] for profile in profiles]
    return [_joined(part) for same in _grouped(groups, keys) for part in _by_sex(same)]


def _by_sex(chain: list[_Group]) -> list[list[_Group]]:
    """One story's "Mr Quill" and "Mrs Quill" are two people. Its plain "Quill" is the one named most."""
    if len(chain) == 1:
        return [chain]
    sexes = [group.profile.traits & EITHER_SEX for group in chain]
    if MALE not in sexes or FEMALE not in sexes or any(group.profile.title for group in chain):
        return [chain]
    mentions = Counter(sex for sex, group in zip(sexes, chain, strict=True) for _ in group.members)
    usual = max((MALE, FEMALE), key=mentions.__getitem__)
    return _grouped(chain, [sex or usual for sex in sexes])


def _by_context(groups: list[_Group], thresholds: Thresholds) -> list[_Group]:
    """Where one window cannot hold them, each pass sorts similar groups into the same windows.

    A pass either halves the groups or counts as idle, so all passes together take linear time.
    """
    if len(groups) == 1 or not any(group.members for group in groups):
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
