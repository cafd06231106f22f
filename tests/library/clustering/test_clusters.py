import math
import random

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from onomast.clustering import (
    NilInput,
    agglomeration,
    cluster_answers,
    cluster_block,
    describe,
    partition,
    profiles,
)
from onomast.clustering.contexts import ENTRY, LEVELS, WORDS, mean_context
from onomast.errors import InputError
from onomast.languages.folding import name_keys
from onomast.records import Answer, NilMention, Query
from tests.library.clustering.stories import Words, mention, mentions_in, numbers, profile_of, story


def test_the_name_clusterer_joins_equal_query_strings_and_nothing_else():
    names = ["Quill", "quill", "Quill", "Ann Quill"]
    found = [mention(name, story(f"t{n}x", n), "name", full_name="Ann Quill") for n, name in enumerate(names)]
    assert numbers(*found) == [1, 2, 1, 3]


def test_ids_count_up_by_position_and_each_failed_answer_stands_alone():
    quill, vex = mention("Quill", "", "name"), mention("Vexmoor", "", "name")
    answers = [
        Answer("a", "d", "Quill", 0, 5, 7, 0.5, nil=quill),
        Answer.failed(Query("b", "Quill", "d", position=3), "lost"),
        Answer("c", "d", "Paris", 0, 5, 0, 0.5, link="Paris"),
        Answer("d", "d", "Vexmoor", 0, 7, 2, 0.5, nil=vex),
        Answer.failed(Query("e", "Quill", "d", position=4), "lost"),
        Answer("f", "d", "Quill", 0, 5, 1, 0.5, nil=quill),
    ]
    ids = [answer.nil_cluster for answer in cluster_answers(answers)]
    assert ids == ["NIL0001", "NIL0003", None, "NIL0002", "NIL0004", "NIL0001"]


def test_one_title_is_one_cluster_whatever_the_names_and_contexts():
    assert numbers(
        mention("München", story("beer", 1), title="Munich"),
        mention("MUC", story("flight", 2), title="Munich", type="PER"),
    ) == [1, 1]


def test_two_titles_stay_apart_even_when_a_third_mention_is_like_both():
    text = story("orbit", 1)
    planet, element, other = numbers(
        mention("Mercury", text, title="Mercury (planet)"),
        mention("Mercury", text, title="Mercury (element)"),
        mention("Mercury", story("orbit", 2)),
    )
    assert planet != element
    assert other in (planet, element)


def test_a_chain_is_one_cluster_and_follows_the_title_of_any_of_its_mentions():
    text = f"Ann {story('sail', 1, 900)} Smith"
    first, last = mentions_in(
        text,
        NilInput("Ann", "Ann Smith", 0, 3, type="PER"),
        NilInput("Smith", "Ann Smith", len(text) - 5, len(text), title="Ann Smith (sailor)"),
    )
    assert numbers(first, last, mention("A. Smith", story("tax", 2), title="Ann Smith (sailor)")) == [1, 1, 1]


@pytest.mark.parametrize(("name", "kind"), [("Mercury", "UKN"), ("John Smith", "PER")])
def test_namesakes_are_split_by_context(name, kind):
    topics = ["orbit", "metal", "orbit", "metal", "song", "orbit"]
    found = [mention(name, story(topic, n), type=kind) for n, topic in enumerate(topics)]
    assert numbers(*found) == [1, 2, 1, 2, 3, 1]


def test_a_faint_similarity_joins_two_mentions_unless_each_has_closer_company():
    def mercury(topic, seed):
        return mention("Mercury", f"{story(topic, 0, 3)} news {story(topic, seed)}")

    assert numbers(mercury("orbit", 1), mercury("metal", 1)) == [1, 1]
    assert numbers(*(mercury(topic, n) for n in range(3) for topic in ("orbit", "metal"))) == [1, 2] * 3


def test_two_mentions_are_not_merged_for_being_unlike_all_the_others():
    topics = ["orbit"] * 8 + ["metal", "song"]
    assert numbers(*(mention("Mercury", story(each, n)) for n, each in enumerate(topics))) == [1] * 8 + [2, 3]


def test_a_rare_full_name_is_one_entity_in_any_context_and_a_rare_surname_is_not():
    def twice(name):
        return numbers(*(mention(name, story(topic, 1), type="PER") for topic in ("sail", "tax")))

    assert twice("Ottilie Vexmoor") == [1, 1]
    assert twice("Vexmoor") == [1, 2]


def test_one_line_is_too_little_evidence_to_split_a_name():
    assert numbers(mention("Mercury", "opens a depot"), mention("mercury", "hires drivers")) == [1, 1]


@pytest.mark.parametrize(
    "name", ["ottilie  vexmoor", "Ottilie Vexmoor's", "Senator Ottilie Vexmoor", "OTTILIE\nVEXMÖOR"]
)
def test_case_spacing_accents_and_jobs_make_no_other_name(name):
    assert numbers(mention("Ottilie Vexmoor", "sails"), mention(name, "votes")) == [1, 1]


@pytest.mark.parametrize(
    ("full", "variant"),
    [
        ("Ottilie Vexmoor", "Vexmoor"),
        ("Ottilie Vexmoor", "Dr. Vexmoor"),
        ("Ottilie Vexmoor", "O. Vexmoor"),
        ("Ottilie Vexmoor", "Otilie Vexmor"),
        ("Ottilie Jane Vexmoor", "Ottilie Vexmoor"),
        ("Office for Harbour Safety and Tides", "OHST"),
        ("Vexmoor Harbour Corporation", "V.H.C."),
        ("Vexmoor Foundation", "Vexmoor"),
    ],
)
def test_a_variant_joins_the_full_name_in_a_like_context_only(full, variant):
    leader = mention(full, story("sail", 1), type="PER" if full.startswith("Ottilie") else "ORG")
    like, unlike = mention(variant, story("sail", 2)), mention(variant, story("tax", 3))
    assert numbers(leader, like) == [1, 1]
    assert numbers(leader, unlike) == [1, 2]


@pytest.mark.parametrize(
    ("name", "other"),
    [
        ("Ann Vexmoor", "Tom Vexmoor"),
        ("Dan Vexmoor", "Don Vexmoor"),
        ("Mr Vexmoor", "Mrs Vexmoor"),
        ("Tom Vexmoor", "Tom Vexmoor Jr."),
        ("Tom A. Vexmoor", "Tom B. Vexmoor"),
        ("Southeast Vexmoor", "Southwest Vexmoor"),
        ("Terminal 2", "Terminal 3"),
        ("Vexmoor Museum", "Vexmoor Police"),
        ("Office of Harbour Safety", "Office of Home Schools"),
    ],
)
def test_names_that_conflict_stay_apart_in_the_same_context(name, other):
    assert numbers(mention(name, story("sail", 1)), mention(other, story("sail", 1))) == [1, 2]


def test_a_surname_goes_to_the_likest_full_name_and_does_not_tie_two_together():
    assert numbers(
        mention("Ann Vexmoor", story("sail", 1)),
        mention("Tom Vexmoor", story("sail", 2)),
        mention("Vexmoor", story("sail", 2), type="PER"),
    ) == [1, 2, 2]


def test_a_surname_finds_its_bearer_among_hundreds():
    given_names = ["".join(random.Random(n).choices("bdfgklmnprt", k=9)) for n in range(300)]
    full = [mention(f"{name} Smith", story(name, 1, 8)) for name in given_names]
    short = [
        mention("Smith", story(name, 1, 8) + " " + story(f"{name}x", 1), type="PER") for name in given_names
    ]
    assert numbers(*full, *short) == [*range(1, 301)] * 2


def test_one_name_with_more_mentions_than_a_window_is_still_split_by_topic():
    found = [mention("Mercury", story(f"t{n % 7}x", n)) for n in range(1500)]
    assert numbers(*found) == [n % 7 + 1 for n in range(1500)]


def test_the_comparisons_for_one_name_grow_linearly(monkeypatch):
    agglomerate, pairs = agglomeration.agglomerate, []

    def counting(found, *columns):
        pairs.append(len(found) ** 2)
        return agglomerate(found, *columns)

    def work(count):
        pairs.clear()
        assert len(set(numbers(*unrelated[:count]))) > 0.9 * count
        return sum(pairs)

    monkeypatch.setattr(agglomeration, "agglomerate", counting)
    unrelated = [mention("Smith", story(f"t{n}x", n), type="PER") for n in range(1600)]
    assert work(1600) < 5 * work(400)


def test_a_mention_continues_the_known_cluster_of_its_topic_and_others_are_not_returned():
    known = [profile_of(*(mention("Mercury", story(t, n)) for n in range(3))) for t in ("orbit", "metal")]
    new = [mention("Mercury", story(topic, 9)) for topic in ("metal", "song")]
    clusters = cluster_block(new[0].block, [each.signature for each in new], known)
    assert sorted((each.members, each.known) for each in clusters) == [([0], [1]), ([1], [])]


def test_a_full_name_merges_the_known_clusters_of_its_variants():
    known = [profile_of(mention(name, story("sail", n))) for n, name in enumerate(["O. Vexmoor", "Vexmoor"])]
    new = mention("Ottilie Vexmoor", story("sail", 5))
    assert [(each.members, each.known) for each in cluster_block(new.block, [new.signature], known)] == [
        ([0], [0, 1])
    ]


def test_a_known_cluster_keeps_its_title():
    known = profile_of(
        mention("Mercury", story("orbit", 1)), mention("Mercury", story("orbit", 2), title="Mercury")
    )
    new = [
        mention("Mercury", story("tax", 3), title="Mercury"),
        mention("Mercury", story("orbit", 1), title="Mercury (god)"),
    ]
    clusters = cluster_block(new[0].block, [each.signature for each in new], [known])
    assert sorted((each.members, each.known) for each in clusters) == [([0], [0]), ([1], [])]


def test_a_profile_stays_small_however_long_its_cluster_grows():
    known = []
    for day in range(60):
        new = mention("Ottilie Vexmoor", story(f"day{day}x", day))
        (cluster,) = cluster_block(new.block, [new.signature], known)
        assert cluster.known == list(range(len(known)))
        known = [cluster.profile]
    assert profiles.decode(known[0]).weight == 60
    assert len(known[0]) < 700


def test_a_profile_of_another_format_is_refused():
    new = mention("Vexmoor", "sails")
    with pytest.raises(InputError, match="format 9"):
        cluster_block(new.block, [new.signature], [b"\x09" + new.signature[1:]])


def test_a_context_weighs_words_by_rarity_and_nearness_and_leaves_out_the_name():
    entries = np.frombuffer(
        profiles.decode(mention("Quill", "the mercury depot quill").signature).context, "<u4"
    )
    mercury, depot = (r * math.sqrt(0.01 + 1 / (1 + distance / 10) ** 2) for r, distance in [(3, 2), (5, 3)])
    hashes = (name_keys(["mercury", "depot"]) >> np.uint64(40)).tolist()
    expected = dict(zip(hashes, np.array([mercury, depot]) / math.hypot(mercury, depot), strict=True))
    assert {entry >> 8: ((entry & 255) / 255) ** 2 for entry in entries.tolist()} == pytest.approx(
        expected, abs=0.005
    )


def test_a_signature_outlives_the_kb_that_weighed_it():
    class OtherWords(Words):
        def rarity(self, keys):
            return super().rarity(keys) * (0.5 + keys % np.uint64(7) / 10)

    known = [profile_of(mention("Mercury", story(topic, 1))) for topic in ("orbit", "metal")]
    [[new]] = describe(
        "context", [(f"Mercury {story('metal', 2)}", [NilInput("Mercury", "Mercury", 0, 7)])], OtherWords()
    )
    assert cluster_block(new.block, [new.signature], known)[0].known == [1]


NAMES = ["Smith", "Smyth", "Mr Smith", "John Smith", "J. Smith", "Ann Smith", "Smith Foundation"]
smiths = st.builds(
    lambda name, topic, seed, words, title, kind: mention(
        name, story(topic, seed, words), title=title, type=kind
    ),
    st.sampled_from(NAMES),
    st.sampled_from(["sail", "tax"]),
    st.integers(0, 3),
    st.sampled_from([0, 5, 150]),
    st.sampled_from([None, None, None, "John Smith", "Smith (band)"]),
    st.sampled_from(["PER", "PER", "ORG", "UKN"]),
)


@given(st.lists(smiths, min_size=1, max_size=14), st.lists(smiths, max_size=6), st.randoms())
def test_clusters_partition_the_mentions_and_depend_on_no_order(new, old, generator):
    def clusters(signatures, known):
        found = cluster_block(new[0].block, signatures, known)
        assert sorted(index for each in found for index in each.members) == list(range(len(signatures)))
        continued = [index for each in found for index in each.known]
        assert len(continued) == len(set(continued))
        return sorted(
            (sorted(signatures[i] for i in each.members), sorted(known[i] for i in each.known), each.profile)
            for each in found
        )

    signatures = [each.signature for each in new]
    known = [each.profile for each in cluster_block(new[0].block, [each.signature for each in old])]
    shuffled = [generator.sample(each, len(each)) for each in (signatures, known)]
    assert clusters(signatures, known) == clusters(*shuffled)
    assert partition(new[0].block, signatures) == [x.members for x in cluster_block(new[0].block, signatures)]


@given(st.lists(smiths, min_size=1, max_size=14))
def test_a_cluster_holds_every_mention_of_its_title_and_no_other_title(found):
    titles = [profiles.decode(each.signature).title for each in found]
    pairs = {(title, number) for title, number in zip(titles, numbers(*found), strict=True) if title}
    assert len(pairs) == len(dict(pairs)) == len({number for _, number in pairs})


@st.composite
def documents(draw):
    text = draw(st.text(min_size=1, max_size=60) | st.builds(story, st.just("sail"), st.integers(0, 9)))
    starts = draw(st.lists(st.integers(0, len(text) - 1), max_size=3))
    spans = [(start, draw(st.integers(start + 1, len(text)))) for start in starts]
    return text, [NilInput(text[start:end], text[start:end], start, end) for start, end in spans]


@given(st.lists(documents(), max_size=4), st.sampled_from(["context", "name"]))
def test_any_document_is_described_alike_alone_and_in_a_batch(batch, clusterer):
    alone = [describe(clusterer, [document], Words())[0] for document in batch]
    assert describe(clusterer, batch, Words()) == alone
    mentions = [each for found in alone for each in found]
    assert all(len(each.block) <= 100 and each.block.isprintable() for each in mentions)
    assert len(
        numbers(*msgspec.msgpack.decode(msgspec.msgpack.encode(mentions), type=list[NilMention]))
    ) == len(mentions)


@given(st.lists(st.integers(0, 2 * WORDS), min_size=1, max_size=4), st.randoms())
def test_a_mean_context_keeps_the_heaviest_words_of_the_weighted_mean(sizes, generator):
    draws = random.Random(generator.random())
    contexts = [{word: draws.randint(1, 20) for word in draws.sample(range(3 * WORDS), n)} for n in sizes]
    shares = [1 / len(sizes)] * len(sizes)
    sums = {}
    for context, share in zip(contexts, shares, strict=True):
        for word, level in context.items():
            sums[word] = sums.get(word, 0) + share * level**2
    packed = [np.array(sorted(w << 8 | level for w, level in c.items()), ENTRY).tobytes() for c in contexts]
    entries = np.frombuffer(mean_context(packed, shares), ENTRY).tolist()
    mean = {entry >> 8: entry & LEVELS for entry in entries}
    assert entries == sorted(entries) and len(mean) == min(len(sums), WORDS)
    assert all(abs(level - math.sqrt(sums[word])) < 0.501 for word, level in mean.items())
    assert all(sums[lost] < sums[kept] + 1e-3 for lost in sums.keys() - mean for kept in mean)
