import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from sklearn.tree import DecisionTreeClassifier

from onomast import Linker, wire
from onomast.errors import InputError
from onomast.formats.corpus import Corpus
from onomast.formats.gold import labels_of, read_gold_labels
from onomast.kb.base import KnowledgeBase
from onomast.kb.types import FineType
from onomast.linking.mentions.rules import recognise
from onomast.linking.model import Model
from onomast.linking.pipeline import Pipeline
from onomast.lists.changes import add_entities
from onomast.lists.files import read_entities
from onomast.records import Settings
from onomast.scoring.runs import score_run
from onomast.training.dump import Dump
from onomast.training.labelled import HELD_OUT, LabelledSet, train
from onomast.training.retrain import retrain
from onomast.trees.bagging import Recipe, Sample, fit_forest
from tests.library.linking.reading import item, wiki

RECIPE = Recipe(trees=10, share=0.5, least_leaf=2, features=1.0)


def test_flat_trees_predict_what_scikit_learns_do():
    random = np.random.default_rng(0)
    values = random.normal(size=(700, 4)).astype(np.float32)
    labels, groups = values[:, 0] * values[:, 1] > random.normal(size=700) / 4, np.arange(700) % 35
    bagged = fit_forest(Sample.of(values, labels, groups, 1), tuple("abcd"), RECIPE, 35, 1)
    expected = []
    for number, unseen in enumerate(bagged.unseen):
        rows = ~unseen[groups]
        tree = DecisionTreeClassifier(
            criterion="entropy",
            max_depth=RECIPE.depth,
            min_samples_leaf=2,
            max_features=1.0,
            random_state=number,
        )
        expected.append(tree.fit(values[rows], labels[rows]).predict_proba(values)[:, 1])
    assert bagged.forest.predict(values) == pytest.approx(np.mean(expected, axis=0), abs=1e-6)


def test_out_of_bag_scores_know_nothing_of_their_own_group():
    groups = np.repeat(np.arange(200), 5)
    labels = np.random.default_rng(0).random(200)[groups] < 0.5
    values = groups[:, None].astype(np.float32)
    bagged = fit_forest(Sample.of(values, labels, groups, 1), ("group",), RECIPE, 200, 1)
    assert ((bagged.forest.predict(values) > 0.5) == labels).mean() > 0.95
    assert ((bagged.out_of_bag(values, groups) > 0.5) == labels).mean() < 0.62


def test_the_dumps_examples_have_nils_and_short_and_lower_case_names(example_kb):
    source = Dump(example_kb).sources(recognise)[0][0]
    pairs = [pair for each in source.examples for pair in zip(each.item.queries, each.gold, strict=True)]
    assert all(
        x.item.document.text[q.start : q.end] == q.name for x in source.examples for q in x.item.queries
    )
    assert 0.03 < np.mean([gold < 0 for _, gold in pairs]) < 0.5
    named = {(query.name, source.kb.titles(np.array([gold]))[0]) for query, gold in pairs if gold >= 0}
    assert any(" " in title and name == title.split()[-1] for name, title in named)
    assert any(title.istitle() and name == title.lower() for name, title in named)


def test_retraining_needs_no_dump_and_gives_the_same_models(example_kb, tmp_path):
    kb = shutil.copytree(example_kb, tmp_path / "kb")
    assert {"forest", "ixa-rf", "ixa-rf-rw", "jvn1"} <= set(retrain(kb, workers=1))
    before, after = (KnowledgeBase(path).models for path in (example_kb, kb))
    assert all(np.array_equal(before[name], after[name]) for name in before)


def test_a_kb_copied_for_linking_only_says_what_training_lacks(example, example_kb, tmp_path):
    kb = shutil.copytree(example_kb, tmp_path / "kb", ignore=shutil.ignore_patterns("training"))
    with pytest.raises(InputError, match="without its training/ folder"):
        retrain(kb)
    labelled = LabelledSet(example.queries, example.docs, example.gold)
    assert train(kb, [labelled], ranker="jvn1", dump=False).sets[0].queries == 44


def test_a_dump_too_small_to_train_on_gets_no_model(tmp_path):
    assert retrain(wiki(tmp_path, {"Vexmoor": "By [[Alder Bay]].", "Alder Bay": "By [[Vexmoor]]."})) == []


@pytest.fixture(scope="module")
def kb(example_kb):
    return KnowledgeBase(example_kb)


@given(st.data())
def test_a_damaged_model_is_refused_or_walks_safely(kb, data):
    content = bytearray(kb.models["jvn1"])
    content[data.draw(st.integers(0, len(content) - 1))] = data.draw(st.integers(0, 255))
    try:
        model = Pipeline(kb, Settings(), bytes(content[: data.draw(st.sampled_from([None, None, 40]))])).model
    except InputError:
        return
    forest = model.forests["bagged"]
    assert 0 <= forest.predict(np.ones((1, len(forest.features))))[0] <= 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 99}, "format 99"),
        ({"feature_version": 0}, "version 0"),
        ({"ranker": "ixa-rf"}, "features"),
    ],
)
def test_a_model_of_another_version_is_refused_with_the_remedy(kb, change, message):
    model = replace(wire.decode(kb.models["jvn1"].data, Model), **change)
    with pytest.raises(InputError, match=message):
        Pipeline(kb, Settings(), wire.encode(model))


def gold_with(example, path, change):
    rows = (line.split("\t") for line in example.gold.read_text("utf-8").splitlines())
    path.write_text("".join(f"{id}\t{change(link)}\n" for id, link in rows), "utf-8")
    return LabelledSet(example.queries, example.docs, path)


def test_a_model_learns_the_users_own_conventions(example, example_kb, tmp_path):
    """Here nothing but people is ever linked."""
    with Corpus.read(example.queries, example.docs) as corpus:
        items = list(corpus.items())
    people = {a.link for a in Linker(example_kb).link(items) if a.link and a.type == "PER"}
    own = gold_with(example, tmp_path / "gold", lambda link: link if link in people else "NIL")
    (tmp_path / "model").write_bytes(train(example_kb, [own], dump=False).model)
    linker = Linker(example_kb, model=tmp_path / "model")
    links = {answer.link for answer in linker.link(items)} - {None}
    assert len(links & people) > len(people) / 2 > len(links - people)
    assert "44 labelled queries" in linker.pipeline.description


@pytest.mark.parametrize("ranker", ["forest", "ixa-rf", "jvn1"])
def test_sets_whose_ids_clash_are_each_measured(example, example_kb, tmp_path, ranker):
    right = gold_with(example, tmp_path / "right", str)
    wrong = gold_with(example, tmp_path / "wrong", lambda link: "Lissom" if link[0] < "S" else "Atlantis")
    good, bad = train(example_kb, [right, wrong], ranker=ranker).sets
    assert (good.queries, bad.queries, good.unknown) == (44, 44, 0)
    assert good.before["accuracy"] > 0.5 > bad.after["accuracy"] and 0 < good.held_out < 20
    assert bad.unknown > 0


def test_the_figure_before_is_the_one_that_score_gives(example, example_kb, tmp_path):
    """An entity that the KB lacks is learnt as NIL, and is still no right answer."""
    own = gold_with(example, tmp_path / "gold", lambda link: "Atlantis" if link.startswith("NIL") else link)
    with Corpus.read(example.queries, example.docs) as corpus:
        unseen = list(corpus.items())[HELD_OUT - 1 :: HELD_OUT]
    gold, run = read_gold_labels(own.gold), labels_of(Linker(example_kb).link(unseen))
    gold = replace(gold, by_id={id: gold.by_id[id] for id in run.by_id})
    [report] = train(example_kb, [own]).sets
    assert report.before["accuracy"] == score_run(gold, run, kb=KnowledgeBase(example_kb))["accuracy"] < 1


def test_corrections_of_one_name_leave_the_other_names_alone(example, example_kb, tmp_path):
    (tmp_path / "fixes.csv").write_text("name,link\nKelmouth,NIL\nOrvany,NIL\n")
    (tmp_path / "model").write_bytes(
        train(example_kb, [LabelledSet(None, example.docs, tmp_path / "fixes.csv")]).model
    )
    with Corpus.read(None, example.docs) as corpus:
        items = list(corpus.items())
    before, after = (Linker(example_kb, model=model).link(items) for model in (None, tmp_path / "model"))
    others = [(a, b) for a, b in zip(before, after, strict=True) if a.name not in ("Kelmouth", "Orvany")]
    assert np.mean([a.link == b.link for a, b in others]) > 0.9


def test_spans_alone_are_refused_where_there_is_no_detector_to_adjust(example_kb, tmp_path):
    (path := tmp_path / "gold.conll").write_text("Helen B-PER\nAshby I-PER\nspoke O\n")
    with pytest.raises(InputError, match="no links"):
        train(example_kb, [LabelledSet(None, path, path)])


def test_own_ids_that_look_like_reference_ids_are_learnt_from(example, example_kb, tmp_path):
    kb = shutil.copytree(example_kb, tmp_path / "kb")
    (tmp_path / "staff.csv").write_text("id,name\nE17,Casper Nyland\nE18,Maya Dunmore\n")
    add_entities(kb, list(read_entities(tmp_path / "staff.csv")))
    (tmp_path / "gold").write_text("EX03\tHarbour_Park\nEX06\tE17\nEX26\tE18\n")
    [report] = train(kb, [LabelledSet(example.queries, example.docs, tmp_path / "gold")], ranker="jvn1").sets
    assert (report.queries, report.unknown) == (3, 0)


def test_sets_that_cannot_be_learnt_from_are_refused(example, example_kb, tmp_path):
    def refusal(gold, **options):
        (tmp_path / "gold").write_text(gold)
        with pytest.raises(InputError) as raised:
            train(example_kb, [LabelledSet(example.queries, example.docs, tmp_path / "gold")], **options)
        return str(raised.value)

    assert "--reference-kb" in refusal("EX01\tE0000001\n")
    assert "Atlantis" in refusal("EX01\tAtlantis\n")
    assert "answers no query" in refusal("Q9\tKelmouth\n")
    assert "too few" in refusal("EX01\tKelmouth\n", dump=False)
    assert "needs no training" in refusal("EX01\tKelmouth\n", ranker="dict")


@pytest.fixture(scope="module")
def learnt_kb(example_kb, tmp_path_factory):
    """The example's KB with a detector and a typer, for which it is really too small."""
    kb = shutil.copytree(example_kb, tmp_path_factory.mktemp("learnt") / "kb")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("onomast.training.detector.LEAST_LINKS", 1)
        patch.setattr("onomast.training.types.LEAST_TYPED", 1)
        retrain(kb, names=["forest"], workers=1)
    return kb


def test_sample_phrases_teach_types_that_the_dump_does_not_show(learnt_kb):
    texts = ["As [Zorvath] et al. (1990) found.", "Shares of the insurer [Zorvath] fell."]
    expanded = Linker(learnt_kb).pipeline.expand([item(text, str(at)) for at, text in enumerate(texts)])
    by_context = expanded.mentions.context_types[expanded.mention_of]
    assert by_context.argmax(axis=1).tolist() == [FineType.PER, FineType.ORG]


def test_conll_tags_teach_the_detector_and_the_types(learnt_kb, tmp_path):
    """Here a ship is an organisation, and a town is no name."""
    ships = [
        f"{a}{b}"
        for a in ("Zor", "Quen", "Vash", "Brul", "Tesk")
        for b in ("a", "in", "oth", "ex", "um", "ari")
    ]
    rows = "-DOCSTART- O\n\nThey O\nboarded O\n{} B-ORG\nnear O\nKelmouth O\ntoday O\n. O\n\n"
    (path := tmp_path / "gold.conll").write_text("".join(map(rows.format, ships * 2)))
    trained = train(learnt_kb, [LabelledSet(None, path, path)])
    (tmp_path / "model").write_bytes(trained.model)
    answers = Linker(learnt_kb, model=tmp_path / "model").link_text(
        "They boarded Wilmet near Kelmouth today."
    )
    assert [(answer.name, answer.type) for answer in answers] == [("Wilmet", "ORG")]
    [report] = trained.sets
    assert report.before["type_f1"] < 0.7 < report.after["type_f1"] and "accuracy" not in report.after
