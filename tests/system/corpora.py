"""Corpora for the tests, and what `Linker` makes of them."""

import io
import json
from pathlib import Path
from typing import NamedTuple

from onomast.formats.answers import write_answers
from onomast.formats.corpus import Corpus

_SYLLABLES = ("Bar", "Cle", "Dro", "Fen", "Gul", "Hax", "Jor", "Mip", "Quo", "Zan")


class Files(NamedTuple):
    queries: Path | None
    docs: Path

    @property
    def arguments(self):
        return [*filter(None, [self.queries]), "--docs", self.docs]


def write(folder, documents, name="corpus"):
    """`documents` gives each id's text and the names to link in it."""
    files = Files(folder / f"{name}-queries.jsonl", folder / f"{name}-docs.jsonl")
    _write_lines(files.docs, [{"id": id, "text": text} for id, (text, _) in documents.items()])
    queries = [
        {"id": f"{id}-{number}", "name": name, "doc_id": id}
        for id, (_, names) in documents.items()
        for number, name in enumerate(names)
    ]
    # Not in the documents' order, which an export must not fall back on.
    _write_lines(files.queries, queries[1::2] + queries[::2])
    return files


def stories(example, copies):
    """The example's stories many times over, each with a stranger who is in a few of them."""
    with Corpus.read(example.queries, example.docs) as corpus:
        items = list(corpus.items())
    documents = {}
    for number, item in enumerate(items * copies):
        stranger = f"Ulric {_SYLLABLES[number // 30 % 10]}{_SYLLABLES[number // 3 % 10].lower()}wick"
        text = item.document.text.partition("<TEXT>")[2].partition("</TEXT>")[0]
        text = f"{text.replace('<P>', '').replace('</P>', '')} A reporter, {stranger}, was there."
        documents[f"d{number}"] = (text, [*(query.name for query in item.queries), stranger])
    return documents


def many(folder, example, copies):
    return write(folder, stories(example, copies), f"stories-{copies}")


def by_linker(kb, files, format="jsonl", **options):
    from onomast import Linker

    text = io.StringIO()
    with Corpus.read(*files) as corpus:
        write_answers(Linker(kb, **options).link(corpus.items()), text, format)
    return text.getvalue()


def records(text):
    return {record["query_id"]: record for record in map(json.loads, text.splitlines())}


def _write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
