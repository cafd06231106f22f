"""Today's wikitext, and wikis in other languages."""

import pytest

from onomast import Linker
from onomast.errors import InputError
from onomast.kb.base import KnowledgeBase
from onomast.kb.build import build_kb
from onomast.languages.folding import name_keys
from tests.library.kb.wikis import Content, built, write_dump
from tests.library.linking.reading import item


def wiki(folder, pages, **site):
    build_kb([write_dump(folder / "wiki.xml", pages, **site)], folder / "kb")
    return Content(folder / "kb")


@pytest.mark.parametrize(("one", "other"), [("राम", "रोम"), ("バリ", "パリ"), ("Йена", "Иена")])
def test_a_mark_that_makes_another_letter_makes_another_name(one, other):
    assert len(set(name_keys([one, other]))) == 2


@pytest.mark.parametrize(
    "template",
    ["{{Nihongo|Zorvath|ゾ|Zo}}", "{{ill|Zorvath|de}}", "{{sortname|Ann|Zorvath}}", "{{flag|Zorvath}}",
     "{{lang|fr|Zorvath}}", "{{HMS|Zorvath|D42}}"],
)  # fmt: skip
def test_a_template_that_shows_a_name_leaves_it_in_the_lead(tmp_path, template):
    content = built(tmp_path, {"Ness": f"{template} is a thing.", "Kel": "Zorvath is near [[Ness]]."})
    assert content.terms("leads", "Ness", ["Zorvath"]) == [1]


def test_a_short_description_is_kept_and_gives_the_type(tmp_path):
    kb = built(tmp_path, {"Ness": "{{Short description|River in Orvany}}\nIt is long."}).path
    [answer] = Linker(kb).link([item("They saw [Ness].")])
    assert (answer.description, answer.type) == ("River in Orvany", "LOC")


def test_a_link_trail_counts_in_any_script(tmp_path):
    content = wiki(tmp_path, {"Рим": "Місто.", "Італія": "Біля [[Рим]]у."}, language="uk")
    assert content.senses("Риму") == {"Рим": 1}


def test_a_case_sensitive_wiki_keeps_its_titles_apart(tmp_path):
    pages = {"ness": "A word.", "Ness": "A river.", "Kel": "A [[ness]]."}
    assert wiki(tmp_path, pages, case="case-sensitive").senses("ness") == {"ness": 1, "Ness": 0}


def test_a_dump_without_spaces_between_words_is_refused(tmp_path):
    with pytest.raises(InputError, match="Japanese, which puts no spaces"):
        wiki(tmp_path, {"東京": "都市。"}, language="ja")


def test_a_real_wiki_gives_its_own_stop_words_and_endings(data, tmp_path):
    build_kb([data / "wikis" / "uk" / "dump.xml.bz2"], tmp_path / "kb")
    language = KnowledgeBase(tmp_path / "kb").language
    assert {"на", "що"} <= language.stopwords and "the" not in language.stopwords
    assert "венеція" in language.inflections("Венеції")
