"""A collection's clusters under another release's word lists, and in the first format."""

from contextlib import contextmanager

import msgspec
import pytest

from onomast.clustering import analysis_digest, cluster_block, names, profiles, reanalysed
from onomast.languages.english import English
from tests.library.clustering.stories import mention, profile_of, story


@contextmanager
def one_more_word(attribute, word):
    def forget():
        analysis_digest.cache_clear()
        for cached in (names.analyse, English.core, English.without_role):
            cached.cache_clear()

    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(English, attribute, getattr(English, attribute) | {word})
            forget()
            yield
    finally:
        forget()


def in_first_format(plain, like):
    new = profiles.decode(like.signature)
    fields = [plain, None, [7], 3, new.surprise, new.personal, new.evidence, new.context]
    return b"\x01" + msgspec.msgpack.encode(fields)


def continued(new, *known):
    """Which of the known clusters a new mention joins. Like the store, it looks in its own block alone."""
    found = [each for each in known if each.block == new.block]
    [cluster] = cluster_block(new.block, [new.signature], [each.signature for each in found])
    return [known.index(found[index]) for index in cluster.known]


@pytest.mark.parametrize(
    ("attribute", "word", "name"),
    [
        ("organisations", "brewery", "Vexmoor Brewery"),
        ("legal_forms", "oyj", "Vexmoor Oyj"),
        ("roles", "alderman", "Alderman Ottilie Vexmoor"),
        ("official_adjectives", "imperial", "Imperial Vexmoor Tramways"),
    ],
)
def test_a_changed_word_list_is_noticed_and_the_cluster_is_found_again(attribute, word, name):
    old, digest = mention(name, story("sail", 1)), analysis_digest()
    with one_more_word(attribute, word):
        new = mention(name, story("tax", 2))
        assert analysis_digest() != digest
        assert continued(new, old) == []
        assert continued(new, reanalysed(old.block, profile_of(old))) == [0]
    assert analysis_digest() == digest


def test_under_the_same_analysis_nothing_moves():
    old = mention("The Vexmoor Fund II (VF2)", story("sail", 1))
    assert reanalysed(old.block, old.signature) == old


@pytest.mark.parametrize(
    ("name", "plain", "block", "spellings"),
    [
        ("Ottilie Vexmoor", "ottilie vexmoor", "fxmr", []),
        ("Vexmoor Holdings II", "vexmoor holdings ii", "ldng", []),
        ("Vexmoor, Ohio", "vexmoor ohio", "fxmr", []),
        ("Сергій Войтко", "сергіи воитко", "воитко", ["Войтко", "Сергій Войтко"]),
    ],
)
def test_a_cluster_in_the_first_format_is_continued(name, plain, block, spellings):
    stored = in_first_format(plain, mention(name, story("sail", 1)))
    assert continued(mention(name, story("sail", 2)), reanalysed(f"context:{block}", stored, spellings)) == [
        0
    ]


def test_a_cluster_in_the_first_format_gets_its_sex_from_its_names():
    stored = in_first_format("vexmoor", mention("Vexmoor", story("sail", 1)))
    known = reanalysed("context:fxmr", stored, ["Vexmoor", "Mr Vexmoor"])
    assert continued(mention("Mr. Vexmoor", story("sail", 2)), known) == [0]
    assert continued(mention("Mrs Vexmoor", story("sail", 2)), known) == []
