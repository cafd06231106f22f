import json

import pytest
from pynif import NIFCollection


@pytest.fixture(autouse=True)
def runs(tmp_path):
    (tmp_path / "gold.tab").write_text("Q1\tKel\tGPE\nQ2\tAnn\tPER\nQ3\tNIL1\tPER\nQ4\tNIL1\tPER\n")
    (tmp_path / "a.tab").write_text("Q1\tKel\t0.9\nQ2\tNIL1\t0.5\nQ3\tKel\t0.5\nQ4\tNIL2\t0.5\n")
    answers = [{"title": "Kel"}, {"title": "Kel"}, {"nil_cluster": "NIL5"}, {"nil_cluster": "NIL5"}]
    lines = ({"query_id": f"Q{n}", "candidates": [{"title": "Kel"}], **a} for n, a in enumerate(answers, 1))
    (tmp_path / "b.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))


def test_runs_stand_side_by_side_with_their_errors_by_kind(operator):
    rows = [
        " ".join(line.split())
        for line in operator.run("score", "gold.tab", "a.tab", "b.jsonl").stdout.splitlines()
    ]
    assert rows[:3] == ["a.tab b.jsonl", "All (4 queries)", "accuracy 0.500 0.750"]
    assert rows[-4:] == [
        "gold not among the candidates - 1",
        "wrong candidate 0 0",
        "false NIL 1 0",
        "false link 1 0",
    ]


def test_json_gives_fractions_for_all_queries_and_for_each_subset(operator):
    scores = operator.json("score", "gold.tab", "b.jsonl")
    assert (scores["accuracy"], scores["in_kb"]["accuracy"], scores["nil"]["b3_plus_f1"]) == (0.75, 0.5, 1)
    assert scores["b3_plus_f1"] == pytest.approx(15 / 22)


def test_a_run_that_lacks_a_query_is_named_and_nothing_is_scored(operator, tmp_path):
    (tmp_path / "short.tab").write_text("Q1\tKel\n")
    done = operator.run("score", "gold.tab", "a.tab", "short.tab", status=2)
    assert (done.stdout, "short.tab: 3 of the gold's 4 queries have no answer" in done.stderr) == ("", True)


def test_two_commands_take_a_benchmark_to_its_score(operator, example_kb, tmp_path):
    collection, text = NIFCollection(), "Helen Ashby met Zoë Okker in Thornby."
    context = collection.add_context(uri="http://example.org/1", mention=text)
    for start, end, entity in [
        (0, 11, "http://dbpedia.org/resource/helen_Ashby"),
        (16, 25, "http://dbpedia.org/resource/Zoë_Okker"),
        (29, 36, "https://en.wikipedia.org/wiki/Thornby"),
    ]:
        context.add_phrase(start, end, taIdentRef=entity, taClassRef=["http://dbpedia.org/ontology/Person"])
    (tmp_path / "set.ttl").write_text(collection.dumps(format="turtle"))
    operator.run("link", "--docs", "set.ttl", "--kb", example_kb, "--workers", 1, "-o", "answers.ttl")
    scores = operator.json("score", "set.ttl", "answers.ttl", "--kb", example_kb)
    assert (scores["link"]["right"], scores["accuracy"], scores["type"]["right"]) == (2, 2 / 3, 2)
    assert (scores["known"]["absent"], scores["known"]["accuracy"], scores["known"]["link"]["f1"]) == (
        1,
        1,
        1,
    )
