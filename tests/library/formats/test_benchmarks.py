"""NIF and CoNLL, as documents, as gold and as answers."""

import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pynif import NIFCollection

from onomast.errors import InputError
from onomast.formats.answers import write_sourced
from onomast.formats.gold import read_gold_labels, read_run_labels
from onomast.records import Answer, Document, Reading
from tests.library.formats.strategies import damaged, names, texts
from tests.library.formats.test_documents import read

TEXT = "Ann Quill met Bo in Kel Town ."
CONTEXT = "http://example.org/1#char=0,30"


def nif(text, *mentions):
    collection = NIFCollection()
    context = collection.add_context(uri=CONTEXT, mention=text)
    for start, end, about in mentions:
        context.add_phrase(beginIndex=start, endIndex=end, **about)
    return collection.dumps(format="turtle")


NIF = nif(
    TEXT,
    (20, 28, {"taIdentRef": "http://www.wikidata.org/entity/Q7", "taClassRef": ["http://schema.org/Place"]}),
    (0, 9, {"taIdentRef": "http://dbpedia.org/resource/Ann_Quill_%28poet%29"}),
    (14, 16, {"taIdentRef": "http://aksw.org/notInWiki/Bo"}),
)
IOB1 = "Ann I-PER\nQuill I-PER\nmet O\nBo I-PER\nin O\nKel I-LOC\nTown I-LOC\n. O\n\n-DOCSTART- O\n"
AIDA = (
    "-DOCSTART- (1 Kel)\nAnn\tB\tAnn Quill\tZo\\u00eb\nQuill\tI\tAnn Quill\tZo\\u00eb\n"
    "met\nBo\tB\tBo\t--NME--\nin\n"
    + "".join(
        f"{each}\tKel Town\tKel\thttp://en.wikipedia.org/wiki/Kel\t7\n" for each in ("Kel\tB", "Town\tI")
    )
    + ".\n"
)
FORMS = {
    "nif": (NIF, CONTEXT, ["Ann_Quill_(poet)", "NIL0001", "Q7"], [None, None, "LOC"]),
    "iob1": (IOB1, "d.txt:1", None, ["PER", "PER", "LOC"]),
    "iob2": (
        "Ann NNP B-PER\r\nQuill NNP I-PER\r\nmet V O\r\nBo NNP B-MISC\r\nin P O\r\n"
        "Kel N B-LOC\r\nTown N I-LOC\r\n. . O",
        "d.txt:1",
        None,
        ["PER", "UKN", "LOC"],
    ),
    "aida": (AIDA, "1 Kel", ["Zoë", "NIL0001", "Kel"], [None] * 3),
}


@pytest.mark.parametrize(("content", "id", "links", "types"), FORMS.values(), ids=FORMS)
def test_one_file_gives_the_documents_their_queries_and_the_gold(taken, save, content, id, links, types):
    corpus, gold = taken("d.txt", content), read_gold_labels(save("d.txt", content))
    [item] = corpus.items
    assert (corpus.texts, corpus.reasons) == ({id: TEXT}, [])
    assert [query.name for query in item.queries] == ["Ann Quill", "Bo", "Kel Town"]
    assert [query.id for query in item.queries] == list(gold.by_id)
    assert [label.type for label in gold.by_id.values()] == types
    assert ([label.link for label in gold.by_id.values()] if gold.has_links else None) == links
    assert taken("d.txt", content, find_names=True).items[0].queries is None


def test_neighbouring_names_stay_apart_and_unmarked_sentences_are_documents(taken):
    corpus = taken("d.conll", "Ann I-PER\nBo B-PER\nKel I-LOC\n\nwon O\n\nBo S-PER\nAnn B-PER\nQuill E-PER\n")
    assert [[query.name for query in item.queries] for item in corpus.items] == [
        ["Ann", "Bo", "Kel"],
        ["Bo", "Ann Quill"],
    ]


def test_offsets_in_utf_16_are_converted(save):
    content = nif("😀😀 Kel Kel", (3, 6, {})).replace('"3"', '"5"').replace('"6"', '"8"')
    assert list(read_gold_labels(save("d.ttl", content)).by_id) == [f"{CONTEXT}:3-6"]


@given(before=texts, name=names, id=st.sampled_from([CONTEXT, "a b/é#1.txt", "http://example.org/%zz"]))
def test_our_nif_reads_back_the_same_here_and_in_pynif(taken, save, before, name, id):
    document, start = Document(id, f"{before} {name} Bo"), len(before) + 1
    end = start + len(name)
    answers = [
        Answer(
            "1",
            id,
            name,
            start,
            end,
            0,
            0.5,
            "A/b_(é)",
            url="https://example.org/wiki/A/b_(%C3%A9)",
            type="ORG",
        ),
        Answer("2", id, "Bo", end + 1, end + 3, 1, 0.5, "own id"),
    ]
    write_sourced(((each, document) for each in answers), Reading(), out := io.BytesIO(), "nif")
    assert taken("a.ttl", out.getvalue()).texts == {id: document.text}
    assert [
        (id, label.link, label.type)
        for id, label in read_run_labels(save("a.ttl", out.getvalue())).by_id.items()
    ] == [
        (f"{id}:{start}-{end}", "A/b_(é)", "ORG"),
        (f"{id}:{end + 1}-{end + 3}", "own_id", None),
    ]
    [context] = NIFCollection.loads(out.getvalue().decode(), format="turtle").contexts
    assert sorted(phrase.mention for phrase in context.phrases) == sorted([name, "Bo"])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("d.ttl", NIF[:-20], r"line \d+: it is not NIF in Turtle"),
        ("d.ttl", "<a:a> <a:b> <a:c> .", "no NIF context"),
        ("d.ttl", NIF.replace("nif:endIndex", "nif:other"), "it needs nif:beginIndex, nif:endIndex"),
        ("d.conll", "Ann B-PER\nQuill PER\n", 'line 2: the line ends with "PER", and no tag'),
    ],
    ids=range(4),
)
def test_a_bad_file_is_refused_with_its_cause(taken, name, content, message):
    with pytest.raises(InputError, match=message):
        taken(name, content)


@pytest.mark.parametrize(
    ("name", "content"), [("d.ttl", NIF), ("d.conll", IOB1), ("d.conll", AIDA)], ids=range(3)
)
@given(data=st.data())
def test_damage_gives_a_message_that_names_the_file(save, name, content, data):
    path = save(name, data.draw(damaged(content.encode())))
    assert all(fault.startswith(str(path)) for fault in read(path)[1])


@pytest.mark.parametrize(
    "content",
    [
        "# id = 1\n# text = Vitamin O\nAnn B-PER\nQuill I-PER\nis O\n# O\n1 O\n",
        "#\tsource\n1\tAnn\tB-PER\tO\n2\tQuill\tI-PER\tB-LOC\n3\tis\tO\tO\n4\t#\tO\t-\n5\t1\tO\t-\n",
        "Ann Quill\tB-PER\nis\tO\n#\tO\n1\tO\n",
    ],
    ids=["comments", "numbered", "a token with a space"],
)
def test_conll_variants_give_the_same_text(taken, content):
    [item] = taken("d.conll", content).items
    assert (item.document.text, [query.name for query in item.queries]) == ("Ann Quill is # 1", ["Ann Quill"])
