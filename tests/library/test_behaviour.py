"""The example's answers, as the current behaviour version gives them.

After a change that is meant to alter answers, raise `versions.BEHAVIOUR` and store the new ones:

    python -m tests.library.test_behaviour
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from onomast import Linker
from onomast.example import write_example
from onomast.formats.corpus import Corpus
from onomast.kb.build import build_kb
from onomast.training.retrain import retrain
from onomast.versions import BEHAVIOUR

STORED = Path(__file__).with_name("behaviour.tsv")
HEADING = f"behaviour {BEHAVIOUR}"


def answers(example, kb):
    """Only `dict` has its scores compared, since a forest's depend on the version of scikit-learn."""
    lines = []
    for ranker, queries in (("forest", example.queries), ("forest", None), ("dict", example.queries)):
        with Corpus.read(queries, example.docs) as corpus:
            for each in Linker(kb, ranker).link(corpus.items()):
                scores = [f"{x.title} {x.score:.3f}" for x in each.candidates if ranker == "dict"]
                cells = ranker, each.query_id, " ".join(each.name.split()), each.link or each.nil_cluster
                lines.append("\t".join([*cells, *scores]))
    return lines


def test_answers_change_only_with_the_behaviour_version(example, example_kb):
    heading, *stored = STORED.read_text("utf-8").splitlines()
    assert heading == HEADING, __doc__
    assert answers(example, example_kb) == stored, __doc__


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        files = write_example(Path(folder))
        build_kb([files.dump], Path(folder, "kb"), train=retrain)
        STORED.write_text("\n".join([HEADING, *answers(files, Path(folder, "kb")), ""]), "utf-8")
