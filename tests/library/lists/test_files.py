import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onomast.errors import InputError
from onomast.lists.columns import Fields
from onomast.lists.files import read_entities, write_entities
from onomast.records import OwnEntity
from tests.library.formats.strategies import damaged, ids, names

MERCURY = OwnEntity("007", "Mercury, Inc.", ("Mercury", "MRC"), "A café chain", "ORG", "Mercury (firm)")
entities = st.builds(
    OwnEntity,
    ids,
    names.map(lambda name: " ".join(name.split())) | st.just("=Sum"),
    st.lists(names | st.just("[a]"), unique=True, max_size=3).map(tuple),
    names | st.just("One line\r\nand another"),
    st.sampled_from(["PER", "ORG", "GPE", "UKN"]),
    st.none() | names,
)


def written(rows, format):
    stream = io.StringIO(newline="")
    write_entities(rows, stream, format)
    return stream.getvalue()


@pytest.mark.parametrize("format", ["csv", "jsonl"])
@given(rows=st.lists(entities, min_size=1, max_size=4, unique_by=lambda entity: entity.id))
def test_written_entities_read_back_unchanged(save, format, rows):
    assert list(read_entities(save("entities", written(rows, format)))) == rows


@pytest.mark.parametrize("format", ["csv", "jsonl"])
@given(data=st.data())
def test_damage_gives_entities_or_a_message_that_names_the_file(save, format, data):
    path = save("entities", data.draw(damaged(written([MERCURY], format).encode())))
    try:
        assert all(entity.id and entity.name for entity in read_entities(path))
    except InputError as error:
        assert str(error).startswith(str(path))


@pytest.mark.parametrize(
    "content",
    [
        '\ufeffID;Name;Aliases;Description;Type;Wikipedia\r\n007;Mercury,\u00a0Inc.;"Mercury; MRC";'
        "A café chain;Company;Mercury (firm)\r\n",
        'type\tid\tname\taliases\ttext\tsame as\norg\t007\tMercury, Inc.\t["Mercury", "MRC"]\tA café chain\t'
        "Mercury (firm)\n",
    ],
)
def test_entities_are_read_as_spreadsheets_save_them(save, content):
    assert list(read_entities(save("e.csv", content))) == [MERCURY]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,name\na,Kel\na,Ann\n", 'line 3: the id "a" is already used on line 2'),
        ("id,name\na,\n", 'line 2: entity "a" has no name'),
        ("id,name\nNIL0004,Kel\n", "line 2: .*would be read as a NIL"),
        ("id,name\na,Kel, Ltd\n", "line 2: the row has 3 cells"),
        ('{"id": "a", "name": "Kel\\u0000"}', "line 1: its name holds a NUL"),
        ("id,firm\na,Kel\n", "no header row names the columns name"),
    ],
)
def test_a_bad_row_is_refused_with_its_line(save, content, message):
    with pytest.raises(InputError, match=message):
        list(read_entities(save("e.csv", content)))


@pytest.mark.parametrize(
    ("content", "fields", "expected"),
    [
        ("name\nKel\nKel\n", Fields(), OwnEntity("Kel", "Kel")),
        ("Ticker,Company\nK,Kel\n", Fields(type="company"), OwnEntity("K", "Kel", type="ORG")),
        ("ContactId,Last Name,First Name\n7,Kel,Ann\n", Fields(), OwnEntity("7", "Ann Kel", type="PER")),
        (
            "Nr,Firma,Kürzel,Branche,Ort\n7,Kel AG,KEL,Glas,Ulm\n",
            Fields("nr", ["firma"], ["Kürzel"], ["Branche", "Ort"]),
            OwnEntity("7", "Kel AG", ("KEL",), "Glas. Ulm"),
        ),
    ],
)
def test_a_list_is_read_under_its_own_headings(save, content, fields, expected):
    assert list(read_entities(save("e.csv", content), fields=fields)) == [expected]


@pytest.mark.parametrize(
    ("content", "fields", "message"),
    [
        ("Account ID,Owner ID,Name\n1,2,Kel\n", Fields(), "several columns of ids.*--id-field"),
        ("Company,First Name,Last Name\nKel,Ann,Quill\n", Fields(), "two kinds of names.*--name-field"),
        ("name,description\nKel,A river\nKel,A firm\n", Fields(), "line 3: .*no ids to tell the two apart"),
        ("id,name\n1,Kel\n", Fields(descriptions=["notes"]), 'no column "notes". It has "id", "name"'),
        ("id,name\n1,Kel\n", Fields(type="vendor"), '"vendor" is no type'),
    ],
)
def test_what_the_headings_leave_open_is_asked(save, content, fields, message):
    with pytest.raises(InputError, match=message):
        list(read_entities(save("e.csv", content), fields=fields))
