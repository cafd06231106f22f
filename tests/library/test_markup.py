import pytest
from hypothesis import given
from hypothesis import strategies as st

from onomast.records import Document
from onomast.text.markup import FILLER, readable

SCRAPS = [
    "<",
    ">",
    "</P>",
    "<post",
    ' author="',
    '"',
    "&",
    "amp;",
    "&#x1F600;",
    "&NotEqualTilde;",
    "<DOCID>",
    "\n",
    "é",
]


def prose(text):
    return readable(Document("d", text, markup=True))


@given(st.lists(st.sampled_from(SCRAPS) | st.text(max_size=3)).map("".join))
def test_no_offset_moves(text):
    read = prose(text + "<P>Kel")
    assert (len(read), read[-3:]) == (len(text) + 6, "Kel")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("<DOC><DOCID> AFP_1 </DOCID><DATETIME> 2007 </DATETIME><P>Kel</P>", ["Kel"]),
        ('<post author="Ann Quill" datetime="2007" id="p1">Kel<img src="a.png"/>', ["Ann", "Quill", "Kel"]),
        ('<QUOTE PREVIOUSPOST="\n&gt; Ann\nwrote">Kel', [">", "Ann", "wrote", "Kel"]),
        ("AT&T, A&amp;B and 1 < 2 &lt; 3", ["AT&T,", "A&B", "and", "1", "<", "2", "<", "3"]),
    ],
)
def test_tags_and_metadata_go_while_prose_and_authors_stay(text, words):
    assert prose(text).replace(FILLER, "").split() == words


def test_plain_text_has_no_markup():
    assert readable(Document("d", "<b>A&amp;B</b>")) == "<b>A&amp;B</b>"
