"""Made-up mentions for NIL clustering, and the clusters that they get."""

import random

import numpy as np

from onomast.clustering import NilInput, cluster_answers, cluster_block, describe
from onomast.languages.english import ENGLISH
from onomast.languages.folding import NEWEST, name_keys
from onomast.languages.language import STOPWORD
from onomast.records import Answer

COMMON_NAMES = name_keys(["mercury", "john", "smith", "ann", "tom"])


class Words:
    """A KB's vocabulary in which a few names are common, and every other word is rare."""

    language, folding = "en", NEWEST

    def rarity(self, keys):
        is_stop_word = ENGLISH.word_classes(keys) & STOPWORD
        return np.where(is_stop_word, 0.0, np.where(np.isin(keys, COMMON_NAMES), 7.0, 13.0))

    def counts(self, keys):
        return np.where(np.isin(keys, COMMON_NAMES), 1000, 0)

    def bearers(self, names):
        return np.zeros(len(names), int)


def story(topic, seed, words=150):
    """Two stories on one topic share about half of their words, and on two topics none."""
    return " ".join(f"{topic}{n}" for n in random.Random(seed).sample(range(2 * words), words))


def mention(name, text, clusterer="context", **fields):
    found = NilInput(name, fields.pop("full_name", name), 0, len(name), **fields)
    return describe(clusterer, [(f"{name} {text}", [found])], Words())[0][0]


def mentions_in(text, *inputs, words=None):
    return describe("context", [(text, inputs)], words or Words())[0]


def answers_of(mentions):
    return [Answer(f"q{n}", "d", "", 0, 1, n, 0.5, nil=each) for n, each in enumerate(mentions)]


def numbers(*mentions):
    return [int(answer.nil_cluster[3:]) for answer in cluster_answers(answers_of(mentions))]


def profile_of(*mentions):
    (cluster,) = cluster_block(mentions[0].block, [each.signature for each in mentions])
    return cluster.profile
