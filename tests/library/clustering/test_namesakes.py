"""What keeps two bearers of one name, or of two similar names, apart."""

import numpy as np
import pytest

from onomast import Linker
from onomast.clustering import NilInput, cluster_block
from onomast.formats.corpus import Corpus
from onomast.formats.gold import read_gold
from onomast.languages.folding import name_keys
from tests.library.clustering.stories import Words, mention, mentions_in, numbers, profile_of, story


def named(name, before="Yesterday ", after=" spoke at the hearing.", words=None, **fields):
    found = NilInput(name, name, len(before), len(before + name), **fields)
    return mentions_in(before + name + after, found, words=words)[0]


@pytest.mark.parametrize(
    ("name", "other"),
    [
        ("Paolo Verdigli", "Paola Verdigli"),
        ("Gabriel Korvath", "Gabriela Korvath"),
        ("Michel Drouvet", "Michele Drouvet"),
        ("A. Smelkov", "A. Smelkova"),
        ("Ms Korvath", "Mr. Korvath"),
        ("Lord Korvath", "Lady Korvath"),
        ("Mr Ian Korvath", "Mrs Ian Korvath"),
        ("Ian Korvath Junior", "Ian Korvath Snr"),
        ("Ian Korvath II", "Ian Korvath III"),
        ("Ian P. Korvath", "Ian R. Korvath"),
        ("Korvath Growth Fund VII", "Korvath Growth Fund VIII"),
        ("Korvath Partners 2019 LP", "Korvath Partners 2018 LP"),
        ("Korvath Trust A", "Korvath Trust B"),
        ("Korvath (UK) Ltd", "Korvath (Ireland) Ltd"),
    ],
)
def test_names_that_differ_in_sex_generation_or_number_are_two_entities(name, other):
    assert numbers(named(name), named(other), named(name), named(other)) == [1, 2, 1, 2]


@pytest.mark.parametrize(
    ("name", "other"),
    [
        ("Katherine Korvath", "Catherine Korvath"),
        ("Mikhail Korvath", "Mihkail Korvath"),
        ("Ian Korvath Jr", "Ian Korvath Junior"),
        ("Korvath Holdings II", "Korvath Holdings 2"),
        ("Mr Korvath", "Sir Ian Korvath"),
        ("Mrs Korvath", "Dr Korvath"),
        ("Korvath Harbour Trust (KHT)", "Korvath Harbour Trust"),
    ],
)
def test_other_spellings_of_one_name_are_still_one_entity(name, other):
    assert numbers(named(name, type="PER"), named(other, type="PER")) == [1, 1]


def test_two_given_names_that_the_kb_knows_well_are_no_slips_for_each_other():
    class KnownNames(Words):
        def counts(self, keys):
            return np.where(np.isin(keys, name_keys(["devin", "devon"])), 200, 0)

    names = ["Devin Korvath", "Devon Korvath"]
    assert numbers(*(named(name, words=KnownNames()) for name in names)) == [1, 2]
    assert numbers(*map(named, names)) == [1, 1]


def test_a_role_counts_when_it_stands_before_the_span_but_not_across_a_sentence():
    assert numbers(named("Korvath", "Then Mr. "), named("Korvath", "Then Mrs ")) == [1, 2]
    assert numbers(named("Korvath", "Ask the king. "), named("Korvath", "Then Mrs ")) == [1, 1]


def test_a_man_and_his_wife_in_one_story_are_two_and_the_bare_surname_is_the_one_named_most():
    names = ["Mr Korvath", "Mrs Korvath", "Korvath", "Mrs Korvath"]
    text = " and then ".join(each.ljust(20) for each in names)
    found = [NilInput(name, "Korvath", 30 * n, 30 * n + len(name)) for n, name in enumerate(names)]
    assert numbers(*mentions_in(text, *found)) == [1, 2, 2, 2]


def test_a_mention_without_a_sex_does_not_tie_a_man_to_a_woman():
    man, either, woman = numbers(named("Mr Korvath"), named("Korvath"), named("Mrs Korvath"))
    assert man != woman and either in (man, woman)


@pytest.mark.parametrize(
    ("kind", "other", "expected"),
    [("PER", "ORG", [1, 2]), ("WORK", "GPE", [1, 2]), ("PER", "UKN", [1, 1]), ("GPE", "LOC", [1, 1])],
)
def test_clashing_types_part_two_bearers_of_a_rare_name(kind, other, expected):
    pairs = [(kind, "sail"), (other, "tax")]
    assert numbers(*(mention("Ottilie Vexmoor", story(topic, 1), type=x) for x, topic in pairs)) == expected


@pytest.mark.parametrize(
    ("before", "after"),
    [("We met the chemist ", " "), ("", ", a chemist, "), ("", ", 43, who "), ("A chemist from Ulm, ", ", ")],
)
def test_a_rare_name_is_two_people_if_both_are_introduced_and_share_no_word(before, after):
    def chemist(topic):
        return named("Ottilie Vexmoor", before, after + story(topic, 1, 40), type="PER")

    fiddler = named("Ottilie Vexmoor", "", ", a fiddler, " + story("folk", 2, 40), type="PER")
    assert numbers(chemist("acid"), fiddler) == [1, 2]
    assert numbers(chemist("folk"), fiddler) == [1, 1]
    assert numbers(named("Ottilie Vexmoor", "", " " + story("acid", 1, 40), type="PER"), fiddler) == [1, 1]


def test_a_collection_gives_each_of_a_couple_their_own_cluster_again():
    couple = [named("Mr Korvath"), named("Mrs Korvath")]
    new = [named(name, after=" left the hearing.").signature for name in ("Mrs Korvath", "Mr Korvath")]
    clusters = cluster_block(couple[0].block, new, [profile_of(each) for each in couple])
    assert sorted((each.members, each.known) for each in clusters) == [([0], [1]), ([1], [0])]


def test_the_examples_unknown_entities_are_clustered_as_its_gold_has_them(example, example_kb):
    with Corpus.read(example.queries, example.docs) as corpus:
        answers = Linker(example_kb).link(corpus.items())
    gold = read_gold(example.gold)
    unknown = [each for each in answers if gold[each.query_id].startswith("NIL")]
    assert [each.name for each in unknown].count("Maya Dunmore") == 2
    pairs = {(gold[each.query_id], each.nil_cluster) for each in unknown}
    assert len(pairs) == len(dict(pairs)) == len({ours for _, ours in pairs if ours})


def test_every_pair_of_the_cases_is_two_entities(data, example_kb):
    with Corpus.read(None, data / "cases" / "different-people.jsonl") as corpus:
        answers = Linker(example_kb).link(corpus.items())
    assert len({each.nil_cluster for each in answers} - {None}) == len(answers) >= 14
