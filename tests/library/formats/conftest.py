from itertools import count
from types import SimpleNamespace

import pytest

from onomast.formats.corpus import Corpus
from onomast.formats.documents.fields import Choices


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    """Writes text or bytes under a name in a fresh folder. Its wide scope lets property tests use it."""
    root, numbers = tmp_path_factory.mktemp("saved"), count()

    def save(name, content):
        path = root / str(next(numbers)) / name
        path.parent.mkdir(parents=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture(scope="module")
def taken(save):
    """Reads one file as a corpus of raw text."""

    def taken(name, content, queries=None, encoding="utf-8", **choices):
        with Corpus.read(
            queries and save("q.csv", queries),
            save(name, content),
            encoding=encoding,
            choices=Choices(**choices),
        ) as corpus:
            items = list(corpus.items())
            return SimpleNamespace(
                items=items,
                documents=[item.document for item in items],
                texts={item.document.id: item.document.text for item in items},
                reasons=[rejection.reason for rejection in corpus.rejections()],
                reading=corpus.reading,
                digest=corpus.digest,
            )

    return taken
