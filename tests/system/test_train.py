def test_a_model_trained_on_two_sets_is_used_by_link(operator, example, example_kb, tmp_path):
    labelled = "--set", example.queries, example.docs, example.gold
    report = operator.json("train", *labelled, "--kb", example_kb, *labelled, "-o", "my.model")
    assert [each["queries"] for each in report["sets"]] == [44, 44]
    assert report["accuracy"] == report["sets"][0]["after"]["accuracy"] > 0.8
    corpus = example.queries, "--docs", example.docs, "--kb", example_kb
    done = operator.run("link", *corpus, "--model", "my.model", "-o", "out.tab")
    assert "88 labelled queries" in " ".join(done.stderr.split())
    assert operator.json("score", example.gold, "out.tab")["accuracy"] > 0.9


def test_a_failed_training_leaves_the_earlier_model(operator, example, example_kb, tmp_path):
    (tmp_path / "my.model").write_text("earlier")
    start = "train", "--kb", example_kb, "-o", "my.model", "--set", example.queries, example.docs
    assert "three paths" in operator.run(*start, status=2).stderr
    assert "missing.tab" in operator.run(*start, "missing.tab", status=2).stderr
    assert (tmp_path / "my.model").read_text() == "earlier"
