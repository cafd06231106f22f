"""Scoring by spans: neleval's files, and names that were found in raw text."""

import collections
import json

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from onomast.errors import InputError
from onomast.formats.answers import save_answers
from onomast.formats.gold import labels_of, read_gold_labels, read_run_labels
from onomast.kb.base import KnowledgeBase
from onomast.records import Answer
from onomast.scoring.entities import read_resolved_gold
from onomast.scoring.runs import query_spans, score_run

FOUND = [
    Answer("d:0-3", "d", "Ann", 0, 3, 0, 0.9, "Ann_Quill", "Ann Quill", wikidata_id="Q1"),
    Answer("d:8-11", "d", "Kel", 8, 11, 1, 0.9, "Kel_FC", "Kel FC", wikidata_id="Q9"),
    Answer("d:12-14", "d", "Bo", 12, 14, 2, 0.9, nil_cluster="NIL0001"),
    Answer("d:20-23", "d", "The", 20, 23, 3, 0.9, "The", "The", wikidata_id="Q8"),
]
SPANS = [(0, 3, "Ann Quill"), (8, 11, "Kel"), (12, 14, "NIL"), (30, 37, "Thornby"), (40, 42, "NIL")]


@pytest.fixture(scope="module")
def scored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scored")

    def scored(gold, run, queries=None):
        for name, content in {"gold": gold, "run": run, "queries": queries}.items():
            if content in ("jsonl", "csv", "parquet", "tac2013"):
                save_answers(FOUND, folder / name, content)
            else:
                (folder / name).write_text(content or "")
        spans = queries and query_spans(folder / "queries")
        return score_run(read_gold_labels(folder / "gold"), read_run_labels(folder / "run"), spans)

    scored.folder = folder
    return scored


def counts(scores):
    return [[scores[kind][key] for key in ("gold", "answers", "right")] for kind in ("span", "link")]


@pytest.mark.parametrize("format", ["jsonl", "csv", "parquet", "tac2013"])
@pytest.mark.parametrize(
    "gold",
    [
        "doc_id,start,end,link\n" + "".join(f"d,{start},{end},{link}\n" for start, end, link in SPANS),
        "".join(f"d\t{start}\t{end - 1}\t{link}\t1.0\tPER\n" for start, end, link in SPANS),
        json.dumps({"id": "d", "spans": [{"start": s, "end": e, "link": link} for s, e, link in SPANS]}),
    ],
    ids=["table", "neleval", "documents"],
)
def test_found_names_are_scored_against_labelled_spans(scored, gold, format):
    scores = scored(gold, format)
    assert counts(scores) == [[5, 4, 3], [3, 3, 1]]
    assert [scores["span"][key] for key in ("precision", "recall", "f1")] == pytest.approx(
        [3 / 4, 3 / 5, 2 / 3]
    )


def test_a_query_file_gives_its_gold_the_spans(scored):
    gold = "Q1\tAnn_Quill\nQ2\tKel\n"
    assert counts(scored(gold, "jsonl", "id,name,doc_id,start\nQ1,Ann,d,0\nQ2,Kel,d,8\n")) == [
        [2, 4, 2],
        [2, 3, 1],
    ]
    with pytest.raises(InputError, match="--queries"):
        scored(gold, "jsonl")


def test_optional_spans_and_unlabelled_text_count_neither_way(scored):
    spans = [{"start": 0, "end": 3, "link": "Ann Quill"}, {"start": 8, "end": 11, "optional": True}]
    assert (
        counts(scored(json.dumps({"id": "d", "scored": [0, 11], "spans": spans}), "jsonl")) == [[1, 1, 1]] * 2
    )


@pytest.mark.parametrize("format", ["jsonl", "csv", "parquet"])
def test_gold_may_give_wikidata_ids(scored, format):
    assert scored("d:0-3\thttp://www.wikidata.org/entity/Q1\nd:8-11\tQ2\n", format)["accuracy"] == 0.5


def test_titles_alone_are_not_scored_against_wikidata_ids(scored):
    with pytest.raises(InputError, match="--ids wikidata"):
        scored("d:0-3\tQ1\n", "tac2013")


def test_a_neleval_run_with_every_link_wrong_scores_nothing(scored):
    scores = scored(
        "a\t0\t2\tE1\t1.0\tPER\nb\t5\t9\tE2\t1.0\tORG\n", "a\t0\t2\tE2\t1.0\tPER\nb\t5\t9\tE1\t1.0\tORG\n"
    )
    assert (scores["accuracy"], scores["link"]["f1"], scores["span"]["f1"]) == (0, 0, 1)


def test_a_row_of_2015_may_have_a_number_for_its_id_and_its_name(scored):
    gold = "team\t7\t1984\td:0-2\tAnn_Quill\tPER\tNAM\t1.0\n"
    assert counts(scored(gold, "jsonl")) == [[1, 4, 1], [1, 3, 1]]


def test_types_are_scored_where_the_gold_has_them(scored):
    gold = "Ann B-PER\nmet O\nKel B-LOC\nBo B-MISC\nand O\nKel B-ORG\n"
    run = "".join(
        f"gold:1\t{start}\t{end}\tNIL\t1.0\t{kind}\n"
        for start, end, kind in [(0, 2, "PER"), (8, 10, "GPE"), (12, 13, "PER"), (19, 21, "WORK")]
    )
    scores = scored(gold, run)
    assert scores.keys() == {"span", "type", "unscored"}
    assert [scores["type"][key] for key in ("gold", "answers", "right")] == [3, 3, 2]
    assert scored("Q1\tKel\tGPE\nQ2\tBo\tUKN\n", "Q1\tKel\tGPE\t1\nQ2\tBo\tPER\t1\n")["type"]["f1"] == 1


def test_with_a_kb_a_redirect_is_its_article(example_kb, tmp_path):
    kb = KnowledgeBase(example_kb)
    (tmp_path / "gold").write_text("Q1\tRepublic_of_Orvany\nQ2\tNo_such_page\n")
    gold = read_resolved_gold(tmp_path / "gold", kb)
    run = labels_of([Answer("Q1", "d", "K", 0, 1, 0, 1, "Orvany"), Answer("Q2", "d", "N", 2, 3, 1, 1)])
    scores = score_run(gold, run, kb=kb)
    assert (scores["accuracy"], scores["known"]["accuracy"], scores["known"]["in_kb"]["queries"]) == (
        0.5,
        1,
        1,
    )
    assert [label.entity for label in gold.by_id.values()] == [kb.find_titles(["Orvany"])[0], None]


_runs = st.dictionaries(
    st.tuples(st.sampled_from("de"), st.integers(0, 3), st.integers(0, 1)),
    st.sampled_from(["E1", "E2", "NIL1"]),
    min_size=1,
)


@pytest.mark.filterwarnings("ignore")
@given(gold=_runs, run=_runs)
def test_span_and_link_scores_equal_nelevals(scored, gold, run):
    assume({doc for doc, *_ in gold} & {doc for doc, *_ in run})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(collections, "Sequence", collections.abc.Sequence, raising=False)
        from neleval.evaluate import Evaluate
    ours = scored(
        *(
            "".join(
                f"{doc}\t{5 * at}\t{5 * at + more}\t{link}\t1.0\tPER\n"
                for (doc, at, more), link in sorted(side.items())
            )
            for side in (gold, run)
        )
    )
    measures = {"span": "strong_mention_match", "link": "strong_link_match"}
    files = str(scored.folder / "run"), str(scored.folder / "gold")
    theirs = Evaluate(*files, measures=list(measures.values()), fmt="none")()
    for kind, measure in measures.items():
        assert ours[kind]["f1"] == pytest.approx(theirs[measure]["fscore"])
