import re


def test_the_demo_links_and_scores_the_example_whatever_the_environment_names(operator, tmp_path):
    operator.env["ONOMAST_STORE"] = f"sqlite:///{tmp_path}/real.db"
    shown = operator.run("demo").stdout
    assert re.search(r"sport-1 +Tom Varley +Tom Varley \(footballer\)", shown)
    assert float(re.search(r"accuracy +([\d.]+)", shown)[1]) > 0.85
    left = {path.name for path in (tmp_path / "onomast-demo").iterdir()}
    assert left >= {"wiki.xml", "queries.xml", "docs.sgml", "gold.tab", "kb", "answers.jsonl"}
    assert not (tmp_path / "real.db").exists()


def test_the_demo_writes_over_no_file_of_the_users(operator, tmp_path):
    (tmp_path / "queries.xml").write_text("mine")
    assert "Name a new folder" in operator.run("demo", ".", status=2).stderr
    assert (tmp_path / "queries.xml").read_text() == "mine"
