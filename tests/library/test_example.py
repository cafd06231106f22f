from onomast import Linker
from onomast.formats.corpus import Corpus
from onomast.formats.gold import read_gold
from onomast.scoring.queries import score


def test_the_examples_files_agree_with_each_other(example):
    with Corpus.read(example.queries, example.docs) as corpus:
        ids = {query.id for item in corpus.items() for query in item.queries}
        assert (corpus.report.rejected, corpus.report.repaired) == (0, 0)
    assert ids == read_gold(example.gold).keys() == read_gold(example.reference_gold).keys()


def test_the_example_wiki_trains_a_forest_that_beats_the_most_frequent_entity(example, example_kb):
    def accuracy(ranker):
        with Corpus.read(example.queries, example.docs) as corpus:
            answers = Linker(example_kb, ranker=ranker).link(corpus.items())
        return score(read_gold(example.gold), {a.query_id: a.link or a.nil_cluster for a in answers}).accuracy

    assert accuracy("forest") > max(0.85, accuracy("dict") + 0.1)
