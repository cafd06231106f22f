"""`Linker` with no queues, from files to a file: python -m ops.bench.alone KB QUERIES DOCS OUT"""

import sys
from pathlib import Path

from onomast import Linker
from onomast.formats.answers import save_answers
from onomast.formats.corpus import Corpus

if __name__ == "__main__":
    kb, queries, docs, out = map(Path, sys.argv[1:])
    with Corpus.read(queries, docs) as corpus:
        save_answers(Linker(kb).link(corpus.items()), out, "tac2013")
