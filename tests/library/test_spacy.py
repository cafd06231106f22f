import os
import pickle
import re

import pytest

from onomast import InputError, Linker
from tests.needs import lacking

TEXT = "The striker Tom Varley scored for Kelmouth Rovers on Monday, said Zed Quillfeather."


@pytest.fixture(scope="module")
def spacy():
    """It must find the component by its entry point, so nothing here imports that."""
    try:
        import spacy
    except ImportError:
        lacking("spaCy is not installed")
    return spacy


def ents(doc):
    return [(ent.text, ent.label_, ent.kb_id_) for ent in doc.ents]


def test_it_finds_the_names_that_the_linker_does(spacy, example_kb):
    nlp = spacy.blank("en")
    nlp.add_pipe("onomast", config={"kb": str(example_kb)})
    doc = nlp(TEXT)
    assert ents(doc) == [(a.name, a.type, a.link or "NIL") for a in Linker(example_kb).link_text(TEXT)]
    assert ents(doc)[0] == ("Tom Varley", "PER", "Tom_Varley_(footballer)")
    assert doc.ents[0]._.onomast["title"] == "Tom Varley (footballer)"
    texts = [TEXT, "", "Helen Ashby spoke.", TEXT]
    assert [ents(each) for each in nlp.pipe(texts, batch_size=3)] == [ents(nlp(text)) for text in texts]
    copy = spacy.tokens.Doc(nlp.vocab).from_bytes(doc.to_bytes())
    assert copy.ents[0]._.onomast["confidence"] == doc.ents[0]._.onomast["confidence"]
    assert ents(pickle.loads(pickle.dumps(nlp))(TEXT)) == ents(doc)


def test_it_links_the_entities_that_the_pipeline_found(spacy, example_kb):
    nlp = spacy.blank("en")
    labels = {"Kelmouth Rovers": "CLUB", "Monday": "DATE", "Zed Quillfeather": "PERSON"}
    nlp.add_pipe("entity_ruler").add_patterns(
        [{"pattern": p, "label": x, "id": "r"} for p, x in labels.items()]
    )
    nlp.add_pipe("onomast", config={"kb": str(example_kb)})
    first, second = nlp.pipe([TEXT, "Helen Ashby spoke."])
    assert ents(first) == [
        ("Kelmouth Rovers", "CLUB", "Kelmouth_Rovers"),
        ("Monday", "DATE", ""),
        ("Zed Quillfeather", "PERSON", "NIL"),
    ]
    assert (first.ents[0].id_, first.ents[0]._.onomast["title"]) == ("r", "Kelmouth Rovers")
    assert ents(second) == []


def test_a_saved_pipeline_loads_from_another_folder(spacy, example_kb, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "fixes.csv").write_text("name,link\nZed Quillfeather,Helen Ashby\n")
    nlp = spacy.blank("en")
    nlp.add_pipe("onomast", config={"kb": os.path.relpath(example_kb), "corrections": "fixes.csv"})
    nlp.to_disk("saved")
    monkeypatch.chdir("saved")
    assert ents(spacy.load(".")(TEXT))[-1] == ("Zed Quillfeather", "PER", "Helen_Ashby")
    with pytest.raises(InputError, match="nowhere"):
        spacy.blank("en").add_pipe("onomast", config={"kb": "nowhere"})


def test_displacy_links_each_article_and_no_unknown_name(spacy, example_kb, tmp_path):
    from onomast.spacy_component import for_displacy

    nlp = spacy.blank("en")
    nlp.add_pipe("onomast", config={"kb": str(example_kb)}).to_disk(str(tmp_path / "alone"))
    page = spacy.displacy.render(for_displacy(nlp(TEXT)), style="ent", manual=True, jupyter=False)
    urls = [answer.url for answer in Linker(example_kb).link_text(TEXT) if answer.link]
    assert len(urls) == 2 and re.findall(r'href="(.*?)"', page) == urls
