import collections
import collections.abc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onomast.errors import InputError
from onomast.formats.gold import Label
from onomast.scoring.queries import Errors, break_down, links_for, score

LABELS = st.sampled_from(["E0000001", "E0000002", "E0000003", "NIL0001", "NIL0002", "NIL0003"])


def labels(text):
    return {f"Q{number}": label for number, label in enumerate(text.split())}


def figures(measures):
    return measures.accuracy, measures.b3_plus_precision, measures.b3_plus_recall, measures.b3_plus_f1


def test_a_run_gets_the_scores_that_nists_scorer_gives_it():
    scores = score(labels("E1 E1 E2 NIL1 NIL1"), labels("E1 E1 E1 NIL7 NIL8"))
    assert figures(scores) == pytest.approx((0.8, 0.667, 0.6, 0.632), abs=5e-4)


def test_a_subset_keeps_the_clusters_of_the_whole():
    scores = score(labels("E1 E1 E2 NIL1 NIL1"), labels("E1 E1 E1 NIL7 NIL8"))
    assert figures(scores.in_kb) == pytest.approx((2 / 3, 4 / 9, 2 / 3, 8 / 15))
    assert figures(scores.nil) == pytest.approx((1, 1, 1 / 2, 2 / 3))


@pytest.fixture(scope="module")
def neleval(tmp_path_factory):
    """neleval's figures for two sets of labels, by way of its own reader of TAC's files."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(collections, "Sequence", collections.abc.Sequence, raising=False)
        from neleval.evaluate import Evaluate
        from neleval.tac import PrepareTac
    folder = tmp_path_factory.mktemp("neleval")

    def prepared(name, links, rest):
        (folder / "links").write_text("".join(f"{id}\t{link}\t{rest}\n" for id, link in links.items()))
        (folder / name).write_text(PrepareTac(str(folder / "links"), str(folder / "queries.xml"))())
        return str(folder / name)

    def evaluate(gold, run):
        queries = (
            f'<query id="{id}"><name>x</name><docid>d{id}</docid><beg>0</beg><end>0</end></query>'
            for id in gold
        )
        (folder / "queries.xml").write_text(f"<kbpentlink>{''.join(queries)}</kbpentlink>")
        files = prepared("run", run, "PER\t1.0"), prepared("gold", gold, "PER")
        results = Evaluate(*files, measures=["strong_all_match", "b_cubed_plus"], fmt="none")()
        cubed = results["b_cubed_plus"]
        return results["strong_all_match"]["recall"], cubed["precision"], cubed["recall"], cubed["fscore"]

    return evaluate


@pytest.mark.filterwarnings("ignore")
@given(pairs=st.lists(st.tuples(LABELS, LABELS), min_size=1, max_size=30))
def test_accuracy_and_b_cubed_plus_equal_nelevals(neleval, pairs):
    gold, run = (labels(" ".join(side)) for side in zip(*pairs, strict=True))
    assert figures(score(gold, run)) == pytest.approx(neleval(gold, run))


def test_bare_nils_are_one_cluster_and_nilfs_is_a_title():
    assert score(labels("NIL1 NIL2"), labels("NIL NIL")).b3_plus_precision == 0.5
    assert score(labels("NILFS"), labels("NIL1")).accuracy == 0


def test_extra_answers_are_dropped_and_a_missing_one_voids_the_run():
    assert score(labels("E1"), labels("E1 E1")).b3_plus_f1 == 1
    with pytest.raises(InputError, match='1 of the gold\'s 2 queries have no answer, such as "Q1"'):
        score(labels("E1 E1"), labels("E1"))


def test_an_answer_with_a_title_and_an_id_is_read_in_the_golds_terms():
    run = {"Q0": Label("Kel", "E0000001")}
    assert [links_for(labels(gold), run) for gold in ("Kel", "E0000002")] == [
        labels("Kel"),
        labels("E0000001"),
    ]


@pytest.mark.parametrize(
    ("gold", "link", "ids"), [("E0000001", "Kel", "reference"), ("Kel", "E0000001", "wikipedia")]
)
def test_answers_in_the_other_kind_of_id_are_refused_rather_than_scored_zero(gold, link, ids):
    with pytest.raises(InputError, match=f"--ids {ids}"):
        links_for(labels(gold), {"Q0": Label(link)})


@pytest.mark.parametrize(
    ("candidates", "expected"), [(frozenset("AB"), Errors(2, 1, 1, 1)), (None, Errors(None, 2, 2, 1))]
)
def test_each_error_is_of_exactly_one_kind(candidates, expected):
    gold, links = labels("A NIL1 A A NIL1 C C"), labels("A NIL2 B NIL2 A B NIL2")
    assert (
        break_down(gold, {id: Label(link, candidates=candidates) for id, link in links.items()}) == expected
    )
