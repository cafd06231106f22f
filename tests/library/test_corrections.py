import io
import json
import re
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onomast import Document, InputError, Item, Linker, Query
from onomast.corrections import matching
from onomast.corrections.clusters import survivors
from onomast.corrections.corrector import Corrector
from onomast.corrections.entities import resolved
from onomast.corrections.names import NameFinder, name_key
from onomast.corrections.rows import Correction, correction_of, read_corrections, write_corrections
from onomast.formats.corpus import Corpus
from onomast.lists.changes import add_entities
from onomast.records import OwnEntity, Part
from onomast.training.labelled import LabelledSet, train

MATCH = "The striker Tom Varley scored twice for Kelmouth Rovers. Later Varley thanked Rosa Ibarra."
FOOTBALLER, POLITICIAN = "Tom Varley (footballer)", "Tom Varley (politician)"
BAND, AIRLINE, TELESCOPE = "Meridian (band)", "Meridian Airways", "Meridian (telescope)"


@pytest.fixture
def linker(example_kb, tmp_path):
    def make(*rows, **options):
        (path := tmp_path / "fixes.csv").write_text("\n".join(["name,link,doc_id,start,near,field", *rows]))
        return Linker(example_kb, corrections=path, **options)

    return make


def said(answers):
    return [(answer.name, answer.title or answer.nil_cluster) for answer in answers]


def corrected(answers):
    return said(answer for answer in answers if answer.corrected)


def test_a_correction_wins_carries_to_the_chain_and_changes_nothing_else(linker):
    before = linker().link_text(MATCH)
    after = linker(f"Tom Varley,{POLITICIAN}").link_text(MATCH)
    assert before[0].title == FOOTBALLER
    assert corrected(after) == [("Tom Varley", POLITICIAN), ("Varley", POLITICIAN)]
    assert (after[0].link, after[0].confidence) == ("Tom_Varley_(politician)", 1)
    assert after[0].page_id != before[0].page_id
    assert [a for a in after if not a.corrected] == [a for a in before if "Varley" not in a.name]


def test_it_carries_to_a_query_from_a_name_that_is_not_asked(linker):
    item = Item(Document("d", MATCH), (Query("q", "Varley", "d", MATCH.rindex("Varley")),))
    assert said(linker(f"Tom Varley,{POLITICIAN}").link([item])) == [("Varley", POLITICIAN)]


def test_a_short_name_corrects_the_full_one_only_in_a_named_document(linker):
    assert corrected(linker("Varley,Thornby").link_text(MATCH)) == [("Varley", "Thornby")]
    assert len(corrected(linker(f"Varley,{POLITICIAN},text").link_text(MATCH))) == 2
    assert said(linker("Varley,IGNORE,text").link_text(MATCH))[0] == ("Tom Varley", FOOTBALLER)


@pytest.mark.parametrize("reverse", [False, True])
def test_the_most_specific_row_wins_in_any_order(linker, reverse):
    rows = [
        f"Meridian,{BAND}",
        f"Meridian,{AIRLINE},,,flights Jets",
        f"Meridian,{TELESCOPE},b",
        "Meridian,NIL,b,18",
    ]
    texts = {
        "a": "We like Meridian.",
        "b": "Flights: Meridian. Meridian too.".replace(". ", ";"),
        "c": "We like Meridian and its jets.",
        "d": "We like Meridian." + " And so on." * 30 + " It has jets.",
    }
    answers = linker(*rows[:: -1 if reverse else 1]).link(Item(Document(*pair)) for pair in texts.items())
    found = [(a.doc_id, a.title) for a in answers if a.name == "Meridian"]
    assert found == [("a", BAND), ("b", TELESCOPE), ("b", None), ("c", AIRLINE), ("d", BAND)]


def test_a_mention_is_compared_only_with_the_rows_whose_words_are_near(linker, monkeypatch):
    corrector, compared = linker(*(f"Kelmouth,Lissom,,,word{n}" for n in range(2000))), []
    monkeypatch.setattr(matching, "specificity", lambda row: compared.append(row) or (False, False, True))
    assert corrected(corrector.link_text("We saw word7 in Kelmouth.")) == [("Kelmouth", "Lissom")]
    assert {row.near for row in compared} == {("word7",)}


def test_a_start_picks_one_of_a_repeated_name_and_counts_in_its_field(linker):
    document = Document("d", "Meridian\n\nMeridian rose.", parts=(Part("title", 0, 8), Part("body", 10, 24)))
    answers = linker(f"Meridian,{BAND},d,0,,body").link([Item(document)])
    assert [answer.start for answer in answers if answer.corrected] == [10]


@pytest.fixture(scope="module")
def pipeline(example_kb):
    return Linker(example_kb).pipeline


def after_detector(pipeline, marked, row):
    """The answers for a text in which the detector is taken to have found the names in brackets."""
    item = Item(Document("d", marked.replace("[", "").replace("]", "")))
    queries = tuple(
        Query(str(n), name[1], "d", name.start() - 2 * n, name.end() - 2 * n - 2, n)
        for n, name in enumerate(re.finditer(r"\[(.*?)]", marked))
    )
    ranked = pipeline.link([Item(item.document, queries)])
    return Corrector.of(pipeline, resolved(pipeline, [row])).correct(item, ranked).shown


@pytest.mark.parametrize(
    ("marked", "name", "names"),
    [
        ("[Helen Ashby] flew with skyjet to [Lissom].", "skyjet", ["Helen Ashby", "skyjet", "Lissom"]),
        ("They formed [Thornby] over\n[Lissom] in May.", "Thornby over Lissom", ["Thornby over Lissom"]),
        ("[Then Zed] Quillfeather left.", "Zed Quillfeather", ["Zed Quillfeather"]),
        ("They met [Striker Zed Quillfeather].", "Zed Quillfeather", ["Zed Quillfeather"]),
        ("They learn c++ in [Lissom].", "c++", ["c++", "Lissom"]),
        ("They left [O’Hare] Inc. in May.", "O'Hare Inc.", ["O’Hare Inc."]),
    ],
)
def test_a_name_that_the_detector_missed_or_cut_wrongly_is_linked(pipeline, marked, name, names):
    answers = after_detector(pipeline, marked, Correction(name, "Meridian_Airways"))
    assert [answer.name for answer in answers] == names
    assert [(name_key(name), AIRLINE)] == [(name_key(each), title) for each, title in corrected(answers)]
    assert [answer.position for answer in answers] == list(range(len(names)))


def test_a_missed_name_carries_to_its_short_form(pipeline):
    answers = after_detector(
        pipeline, "Zed Varley spoke. Then [Varley] left.", Correction("Zed Varley", "Lissom")
    )
    assert said(answers) == [("Zed Varley", "Lissom"), ("Varley", "Lissom")]


def test_only_a_row_for_one_document_reaches_inside_a_longer_name(pipeline):
    for longer, name in ("Kelmouth Rovers", "Kelmouth"), ("Zed Quillfeather Foundation", "Zed Quillfeather"):
        marked = f"They support the [{longer}]."
        assert not corrected(after_detector(pipeline, marked, Correction(name, "Lissom")))
        assert said(after_detector(pipeline, marked, Correction(name, "Lissom", "d"))) == [(name, "Lissom")]


@pytest.mark.parametrize(
    ("row", "text"),
    [
        ("Kelmouth,Lissom", "They support Kelmouth Rovers."),
        ("Juniper,Lissom", "They planted a juniper."),
        ("Kel,Lissom", "They live in Kelmouth."),
        ("Osa,IGNORE", "They work for the OSA now."),
        ("Kelmouth,Lissom,another", "They live in Kelmouth."),
        ("Kelmouth,Lissom,text,3", "They live in Kelmouth."),
    ],
)
def test_what_a_row_does_not_concern_stays(linker, row, text):
    assert linker(row).link_text(text) == linker().link_text(text)


def test_a_correction_wins_over_min_confidence(linker):
    answers = linker(f"Tom Varley,{POLITICIAN}", "Kelmouth,Lissom", min_confidence=1).link_text(MATCH)
    assert corrected(answers) == [("Tom Varley", POLITICIAN), ("Varley", POLITICIAN)]
    assert all(answer.confidence == 1 for answer in answers)


def test_ignore_drops_a_found_name_and_makes_a_query_nil(linker):
    ignoring = linker("rosa ibarra,ignore")
    assert ignoring.link_text(MATCH) == linker().link_text(MATCH)[:-1]
    item = Item(Document("d", MATCH), (Query("q", "Rosa Ibarra", "d"),))
    assert said(ignoring.link([item])) == [("Rosa Ibarra", "NIL0001")]


def test_nil_corrections_are_clustered_labelled_or_given_an_id(linker):
    rows = "Tom Varley,NIL", "Kelmouth Rovers,NIL:x", "Rosa Ibarra,nil:x", "Lissom,NIL0007", "NIL0007,NIL0001"
    ids = [id for _, id in said(linker(*rows).link_text(f"{MATCH} She lives in Lissom."))]
    assert ids == ["NIL0002", "NIL0003", "NIL0002", "NIL0003", "NIL0001"]


def test_an_explanation_names_the_correction(linker):
    explained = linker(f"skyjet,{AIRLINE}").explain(Item(Document("d", "We flew skyjet.")), "d:8-14")
    assert explained.answer.title == AIRLINE
    assert explained.verdict.startswith(f"A correction says {AIRLINE}.")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (
            ["A,Lissom", "B,Tom Varley (politican)"],
            r'line 3: .*nearest titles are "Tom Varley \(politician\)"',
        ),
        (["A,Kelmuth"], 'line 2: .*nearest titles are "Kelmouth"'),
        (["A,Lissom", "A,Thornby"], "line 3: .* on line 2"),
        (["A,"], "line 2: .* has no link"),
        ([",Lissom"], "line 2: .* has no name"),
        (["A,Lissom,,4"], "line 2: .* no doc_id"),
        (["A,Lissom,d,four"], "line 2: its start"),
        (["NIL0003,Lissom"], "line 2: NIL0003 is a NIL cluster"),
    ],
)
def test_a_bad_row_is_refused_with_its_line(linker, rows, message):
    with pytest.raises(InputError, match=message):
        linker(*rows)


def test_a_title_a_redirect_a_url_and_an_own_id_all_name_an_entity(example_kb, tmp_path):
    kb = shutil.copytree(example_kb, tmp_path / "kb")
    add_entities(kb, [OwnEntity("c17", "Voltara Cells")])
    links = "Kelmouth", "City_of_Kelmouth", "https://wiki.example.org/wiki/Kelmouth", "c17", None
    rows = [json.dumps({"name": f"x{n}", "link": link}) for n, link in enumerate(links)]
    (path := tmp_path / "fixes.jsonl").write_text("\n".join(rows))
    answers = Linker(kb, corrections=str(path)).link_text("x0, x1, x2, x3 and x4")
    assert [answer.link for answer in answers] == ["Kelmouth", "Kelmouth", "Kelmouth", "c17", None]


def test_answers_do_not_depend_on_the_batch(linker, example):
    corrector = linker(f"Tom Varley,{POLITICIAN}", "Kestrel,IGNORE", "striker,Lissom", "Thornby,NIL")
    with Corpus.read(None, example.docs) as corpus:
        items = list(corpus.items())

    def links(answers):
        return [(answer.query_id, answer.link, answer.nil, answer.position) for answer in answers]

    together = corrector.link(items)
    assert len(corrected(together)) > 5
    assert links(together) == [each for item in items for each in links(corrector.link([item]))]


def test_training_takes_corrections_as_labels(example, example_kb, tmp_path):
    (path := tmp_path / "fixes.csv").write_text(f"name,link\nTom Varley,{POLITICIAN}\nCasper Nyland,NIL\n")
    sets = [LabelledSet(None, example.docs, path), LabelledSet(example.queries, example.docs, path)]
    assert [report.queries for report in train(example_kb, sets, ranker="jvn1", workers=1).sets] == [6, 5]


TEXT = st.text(st.characters(exclude_categories=["Cs", "Cc"]), min_size=1, max_size=12).map(str.strip)
ROWS = st.fixed_dictionaries(
    {"name": TEXT.filter(name_key), "link": TEXT.filter(bool), "doc_id": TEXT.filter(bool)},
    optional={"start": st.integers(0, 10**6), "near": st.lists(st.from_regex("[a-zé]{1,5}", fullmatch=True))},
).map(correction_of)


@given(st.lists(ROWS, max_size=5, unique_by=lambda row: row.subject), st.sampled_from(["csv", "jsonl"]))
def test_what_is_written_is_read_back(tmp_path_factory, rows, format):
    write_corrections(rows, stream := io.StringIO(newline=""), format)
    (path := tmp_path_factory.getbasetemp() / "written").write_bytes(stream.getvalue().encode())
    assert list(read_corrections(path).rows) == rows


def test_a_name_is_not_written_as_a_formula():
    write_corrections([Correction("=cmd()", "NIL")], stream := io.StringIO(), "csv")
    assert stream.getvalue().splitlines()[1].startswith("'=cmd()")


WORDS = st.lists(st.sampled_from(["a", "B", "b", "é", "ab"]), min_size=1, max_size=3).map(" ".join)


@given(st.sets(WORDS, max_size=4), st.lists(WORDS, max_size=5).map(" ".join))
def test_the_finder_finds_every_whole_word_occurrence(names, text):
    keys, padded = set(map(name_key, names)), f" {text} "
    spans = [(a, b) for b in range(len(text) + 1) for a in range(b) if padded[a] == padded[b + 1] == " "]
    assert set(NameFinder(keys).find(text)) == {(a, b) for a, b in spans if text[a:b].casefold() in keys}


@given(st.lists(st.tuples(st.integers(1, 6), st.integers(1, 6))))
def test_merged_clusters_end_in_one_survivor_even_through_a_cycle(merges):
    into = survivors(merges)
    assert not into.keys() & into.values()
    assert all(into.get(gone, gone) == into.get(kept, kept) for gone, kept in merges)
