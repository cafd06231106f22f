"""A KB's files are checked before they are trusted, and a user's own files are left alone."""

import shutil

import pytest

from onomast import Linker
from onomast.errors import InputError
from onomast.lists.changes import add_entities
from onomast.records import OwnEntity
from onomast.training.retrain import retrain
from tests.library.linking.reading import item


@pytest.fixture
def kb(example_kb, tmp_path):
    return shutil.copytree(example_kb, tmp_path / "kb")


@pytest.mark.parametrize("used_before", [False, True])
def test_a_table_whose_second_half_is_zeros_is_refused(kb, used_before):
    if used_before:
        Linker(kb)
    table = kb / "statistics" / "senses.data.npy"
    whole = table.read_bytes()
    table.write_bytes(whole[: len(whole) // 2].ljust(len(whole), b"\0"))
    with pytest.raises(InputError, match=r"senses\.data"):
        Linker(kb)
    table.write_bytes(whole)
    assert Linker(kb).link_text("Helen Ashby spoke.")[0].title == "Helen Ashby"


def test_a_change_deletes_only_what_onomast_wrote(kb):
    mine = [kb / "own" / "sources" / "master.csv", kb / "models" / "mine.model"]
    for file in mine:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("mine")
    add_entities(kb, [OwnEntity("C1", "Voltara Cells")])
    retrain(kb, names=["jvn1"])
    assert [file.read_text() for file in mine] == ["mine", "mine"]


def test_an_own_id_that_is_also_a_title_keeps_the_two_apart(kb):
    add_entities(kb, [OwnEntity("Kelmouth", "Voltara Cells", description="It makes batteries.")])
    ours, town = Linker(kb).link([item("[Voltara Cells] makes batteries in the city of [Kelmouth].")])
    assert (ours.title, ours.link, town.title) == ("Voltara Cells", "Kelmouth", "Kelmouth")
    assert town.link not in (None, ours.link)
