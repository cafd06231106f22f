import pytest
from hypothesis import given
from hypothesis import strategies as st

from onomast.errors import InputError
from onomast.formats.gold import is_nil, read_gold, read_run
from tests.library.formats.strategies import damaged, ids, names

GOLD = {"EL1": "E0000001", "EL2": "NIL0007"}
titles = names.map(lambda name: "_".join(name.replace("\u0301", "").split()))


@pytest.mark.parametrize(
    "content",
    [
        "EL1\tE0000001\nEL2\tNIL0007",
        "EL1 E0000001\nEL2  NIL0007\n",
        "\ufeffEL1\tE0000001\tPER\tNW\tNO\r\n\r\nEL2\tNIL0007\tORG\tWB\tNO\r\n",
        "query_id\tentity_id\tentity_type\tgenre\nEL1\tE0000001\tPER\tNW\nEL2\tNIL0007\tORG\tDF\n",
        "query_id\tnode\nEL1\tE0000001\nEL2\tNIL0007\n",
        "# Made on Monday\nEL1,E0000001,PER\nEL2,NIL0007,ORG\n,,\n",
        '"EL1"\t"E0000001"\n"EL2"\t"NIL0007"\n',
        "Link;Query ID\nE0000001;EL1\nNIL0007;EL2\n",
        '{"id": "EL1", "link": "E0000001"}\n{"id": "EL2", "link": "NIL0007"}\n',
        '<k><query id="EL1"><entity>E0000001</entity></query>'
        '<query id="EL2"><entity>NIL0007</entity></query></k>',
    ],
)
def test_gold_of_every_year_and_form_reads_alike(save, content):
    assert read_gold(save("gold", content)) == GOLD


@given(gold=st.dictionaries(ids, titles, min_size=1), rest=st.sampled_from(["", "\tPER", "\tORG\tNW\t"]))
def test_any_title_comes_back_as_it_was_written(save, gold, rest):
    assert read_gold(save("gold.tab", "".join(f"{id}\t{link}{rest}\n" for id, link in gold.items()))) == gold


@pytest.mark.parametrize(
    "gold",
    [{"Q1": "Kel", "Q2": "ID", "Q3": "Kel"}, {"#1": "Kel"}, {"[draft] a.txt:0-3": "Kel"}, {"Q1": '"Heroes"'}],
)
def test_a_line_that_looks_like_a_header_a_comment_or_json_is_still_a_label(save, gold):
    assert read_gold(save("gold.tab", "".join(f"{id}\t{link}\n" for id, link in gold.items()))) == gold


def test_a_title_may_be_typed_with_any_spaces_and_accents(save):
    assert read_gold(save("gold.tab", "Q1\tZoe\u0308 de\u00a0Kel\n")) == {"Q1": "Zoë_de_Kel"}


@given(content=damaged(b'EL1\tE0000001\tPER\nEL2\t"A""B"\tORG\n') | damaged(b"id,title\nEL1,Kel\nEL2,NIL\n"))
def test_damage_gives_labels_or_a_message_that_names_the_file(save, content):
    path = save("gold.tab", content)
    try:
        assert all(read_gold(path).values())
    except InputError as error:
        assert str(error).startswith(str(path))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Q1\tKel\nQ1\tAnn\n", 'line 2: query "Q1" is "Ann" here and "Kel" above'),
        ("Q1\tKel\nQ2\n", "line 2: the query has no link"),
        ("query_id,title,nil_cluster\nQ1,,\n", "line 2: the query has no link"),
        ('<k><query id="Q1"><name>Kel</name></query></k>', "line 1: the query has no link"),
        ("Q1\tPER\nQ2\tORG\n", "the second column holds types"),
        (b"Q1\tZo\xeb\n", "line 1: .*--encoding"),
        ("\n", "holds no labels"),
    ],
)
def test_bad_gold_is_refused(save, content, message):
    with pytest.raises(InputError, match=message):
        read_gold(save("gold.tab", content))


def test_the_most_confident_of_a_querys_lines_counts(save):
    run = read_run(
        save("run.tab", "Q1\tA\t0.2\nQ1\tB\t0.9\t\nQ1\tC\t0.5\nQ2\tA\tPER\t0.1\nQ2\tB\tORG\t1e0\n")
    )
    assert {id: label.link for id, label in run.items()} == {"Q1": "B", "Q2": "B"}


def test_only_nil_and_digits_is_a_nil():
    assert [is_nil(label) for label in ("NIL", "NIL0042", "NILFS", "Nile")] == [True, True, False, False]
