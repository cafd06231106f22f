"""The example's answers, as the current behaviour version gives them.

After a change that is meant to alter answers, raise `versions.BEHAVIOUR` and store the new ones:

    python -m tests.library.test_behaviour
"""

from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from zlib import crc32

import numpy as np

from onomast import Linker
from onomast.example import write_example
from onomast.formats.corpus import Corpus
from onomast.kb.base import KnowledgeBase
from onomast.kb.build import build_kb
from onomast.linking.mentions.analysis import Analysis
from onomast.linking.mentions.cleaning import plain, prose, unwrapped
from onomast.linking.mentions.learned.detector import LearnedDetector
from onomast.linking.mentions.learned.features import SpanFeatures
from onomast.linking.mentions.learned.titles import TitleWords
from onomast.linking.mentions.types import context_cues, name_cues
from onomast.text.markup import readable
from onomast.training.retrain import retrain
from onomast.trees.boosted import Boosted
from onomast.versions import BEHAVIOUR

STORED = Path(__file__).with_name("behaviour.tsv")
HEADING = f"behaviour {BEHAVIOUR}"


def answers(example, kb):
    """Only `dict` has its scores compared, since a forest's depend on the version of NumPy."""
    lines = []
    for ranker, queries in (("forest", example.queries), ("forest", None), ("dict", example.queries)):
        with Corpus.read(queries, example.docs) as corpus:
            for each in Linker(kb, ranker).link(corpus.items()):
                scores = [f"{x.title} {x.score:.3f}" for x in each.candidates if ranker == "dict"]
                cells = ranker, each.query_id, " ".join(each.name.split()), each.link or each.nil_cluster
                lines.append("\t".join([*cells, *scores]))
    return lines + found_names(example, KnowledgeBase(kb))


def fixed_trees(features):
    """The example is too small to train a detector. These trees stand in, and ask of every feature."""
    draw = Random(0).random
    feature = np.arange(9 * len(features), dtype=np.uint16).reshape(-1, 3) * 7 % len(features)
    threshold = [[(0.13, 0.57, 1.5, 3.5)[int(4 * draw())] for _ in row] for row in feature]
    leaves = [[(draw() - 0.5) / 4 for _ in range(4)] for _ in feature]
    return Boosted(features, feature, np.float32(threshold), np.float32(leaves), 0.0)


def found_names(example, kb):
    """What the learnt detector finds with fixed trees, and a digest of the cues that the typer would read."""
    with Corpus.read(None, example.docs) as corpus:
        text = Analysis.of(kb, [prose(kb, unwrapped(kb, readable(x.document))) for x in corpus.items()])
    titles, leanings = TitleWords.of(kb), np.arange(len(kb.idf)).astype(np.uint8)
    found = LearnedDetector(0, "", fixed_trees(SpanFeatures(kb, text, titles).names), titles)(kb, text)
    names, documents = (
        text.spans(found.first, found.last),
        np.searchsorted(text.bounds, found.first, "right") - 1,
    )
    cues = *name_cues(kb, leanings, names), context_cues(text, leanings, documents, found.first, found.last)
    lines = [
        f"detector\t{plain(name)}\t{chance:.2f}" for name, chance in zip(names, found.chance, strict=True)
    ]
    return [*lines, f"typer\t{crc32(np.hstack(cues).tobytes())}"]


def test_answers_change_only_with_the_behaviour_version(example, example_kb):
    heading, *stored = STORED.read_text("utf-8").splitlines()
    assert heading == HEADING, __doc__
    assert answers(example, example_kb) == stored, __doc__


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        files = write_example(Path(folder))
        build_kb([files.dump], Path(folder, "kb"), train=retrain)
        STORED.write_text("\n".join([HEADING, *answers(files, Path(folder, "kb")), ""]), "utf-8")
