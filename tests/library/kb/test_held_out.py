"""The articles that rankers train on must leave no trace in the statistics that training reads."""

import msgspec
import numpy as np
import pytest

from onomast.kb import layout
from onomast.kb.building import first_pass, words
from onomast.kb.held_out import HeldOutKb
from tests.library.kb.wikis import Content, built, random_wiki


def articles(kb):
    content = (kb.path / layout.HELD_OUT / layout.ARTICLES).read_bytes()
    return msgspec.msgpack.decode(content, type=list[layout.TrainingArticle])


def statistics(path, view):
    """Every array of a view, keyed by content, since ids shift with the vocabulary."""
    kb = Content(path, view)
    word_keys, word_term = kb.tables.index("words").keys, kb.tables.array("word_term")
    used = np.flatnonzero(kb.view.array("word_count"))
    # A term goes by the first of its words that the view has seen.
    term_keys = dict(zip(word_term[used][::-1].tolist(), word_keys[used][::-1].tolist(), strict=True))
    name_keys, categories = kb.tables.index("names").keys, kb.tables.rows("category_titles").strings()
    found = {}

    def keep(name, keys, values, unseen=0):
        found[name] = {key: value for key, value in zip(keys, values, strict=True) if value != unseen}

    def rows(name):
        table = kb.rows(name)
        return [table[row].tolist() for row in range(len(table))]

    for name in (
        "types",
        "fine_types",
        "entity_links",
        "entity_names",
        "contexts.total",
        "leads.total",
        "labels.total",
    ):
        found[name] = kb.view.array(name).tolist()
    for name in ("in_links", "out_links", "hints"):
        found[name] = rows(name)
    found["categories"] = [sorted(categories[id] for id in row) for row in rows("categories")]
    for name in ("contexts", "leads", "labels"):
        found[name] = [
            sorted((term_keys.get(entry >> layout.COUNT_BITS, 0), entry & layout.MAX_COUNT) for entry in row)
            for row in rows(name)
        ]
    keep("senses", name_keys, rows("senses"), [])
    for name in ("name_links", "name_count"):
        keep(name, name_keys, kb.view.array(name))
    keep("word_count", word_keys, kb.view.array("word_count"))
    keep("capitalised", word_keys, kb.view.array("capitalised"), 1)
    idf = kb.view.array("idf")
    found["idf"] = {
        key: round(float(idf.max() - idf[term]), 2) for term, key in term_keys.items() if term >= 0
    }
    files = {file.stem.removesuffix(".ptr").removesuffix(".data") for file in kb.view.path.glob("*.npy")}
    assert files == set(found), "A new statistic needs a line here."
    return found


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    """Two KBs whose wikis differ in the held-out articles alone."""
    wiki = random_wiki(90)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(words, "_least_count", lambda totals: 2)
        first = built(tmp_path_factory.mktemp("first"), wiki)
        held = [first.titles[article.entity] for article in articles(first)]
        titles = [title for title in wiki if title not in held]
        rare = " ".join(wiki[title].split("]] ")[-1].partition("\n")[0] for title in titles)
        changed = {
            title: f"'''A{n}''' is a club of [[{titles[n]}|{rare.split()[n]}]] and {rare} [[Category:C{n}]]"
            for n, title in enumerate(held)
        }
        return first, built(tmp_path_factory.mktemp("second"), wiki | changed)


def test_rewriting_the_held_out_articles_changes_no_training_statistic(twins):
    first, second = (statistics(kb.path, layout.HELD_OUT) for kb in twins)
    assert [name for name in first if first[name] != second[name]] == []


def test_the_finished_kb_includes_the_held_out_articles(twins):
    first, second = (statistics(kb.path, layout.STATISTICS) for kb in twins)
    assert [name for name in first if first[name] == second[name]] == ["hints"]


def test_a_third_of_the_linking_articles_are_held_out_with_their_links(twins):
    kb, wiki = twins[0], random_wiki(90)
    assert len(articles(kb)) == 30
    for article in articles(kb):
        written = [
            f"[[{kb.titles[entity]}|{article.text[start:end]}]]" for start, end, entity in article.links
        ]
        assert len(written) == 4
        assert all(link in wiki[kb.titles[article.entity]] for link in written)


def test_a_larger_dump_holds_out_no_more_articles(tmp_path, monkeypatch):
    monkeypatch.setattr(first_pass, "TRAINING_ARTICLES", 5)
    assert len(articles(built(tmp_path, random_wiki(90)))) == 5


def test_a_red_link_is_a_nil_example_and_a_link_to_a_disambiguation_page_is_none(tmp_path):
    text = "This sentence has [[Nowhere]], [[Ness]] and [[Vex|a town]] in it."
    kb = built(tmp_path, dict.fromkeys("ABC", text) | {"Ness": "{{dab}}", "Vex": ""})
    (article,) = articles(kb)
    found = [(article.text[start:end], entity) for start, end, entity in article.links]
    assert found == [("Nowhere", -1), ("a town", kb.titles.index("Vex"))]


def test_the_typers_further_articles_are_the_rest_of_the_sample(twins):
    kb = HeldOutKb(twins[0].path)
    held_out, further = (
        {x.entity for x in kb.articles(file)} for file in (layout.ARTICLES, layout.FURTHER_ARTICLES)
    )
    assert len(further) == 60 and held_out.isdisjoint(further)
