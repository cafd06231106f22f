"""Saved web pages: how much of what is linked is their article, and how much of the article is linked."""

import json
import re
import time
from collections.abc import Iterator

from onomast import Linker
from onomast.formats.corpus import Corpus
from onomast.formats.documents.fields import Choices
from onomast.text.markup import FILLER, readable
from ops.bench import inputs
from ops.bench.figures import Bench, Figure

_WORD = re.compile(r"\w+")


def _words(text: str) -> list[str]:
    return _WORD.findall(text.replace(FILLER, "").lower())


def _is_in(article: str, page: str, start: int, end: int) -> bool:
    """The name stands in the article with the two words before it, or with the two after it."""
    before, name, after = _words(page[:start])[-2:], _words(page[start:end]), _words(page[end:])[:2]
    return any(f" {' '.join(words)} " in article for words in (before + name, name + after))


def article_only(bench: Bench) -> Iterator[Figure]:
    """The labelled articles have no headline, so an answer in the headline counts as outside."""
    folder = bench.data / "corpora"
    articles = json.loads((folder / "pages-articles.json").read_text("utf-8"))
    linker = Linker(inputs.kb(bench), ids="wikipedia")
    expected = {
        (id, tuple(_words(answer.name))) for id, text in articles.items() for answer in linker.link_text(text)
    }
    for side, whole_page in (("default", False), ("--whole-page", True)):
        with Corpus.read(None, folder / "pages", choices=Choices(whole_page=whole_page)) as corpus:
            items = list(corpus.items())
        started = time.process_time()
        pages = {item.document.id: readable(item.document) for item in items}
        seconds = time.process_time() - started
        answers = linker.link(items)
        spaced = {id: f" {' '.join(_words(text))} " for id, text in articles.items()}
        inside = sum(_is_in(spaced[a.doc_id], pages[a.doc_id], a.start or 0, a.end or 0) for a in answers)
        kept = len(expected & {(answer.doc_id, tuple(_words(answer.name))) for answer in answers})
        yield Figure(
            f"{side}: answers in the article", 100 * inside / len(answers), "%",
            at_least=None if whole_page else 90,
            detail=f"{inside:,} of {len(answers):,} on {len(items)} pages",
        )  # fmt: skip
        yield Figure(
            f"{side}: the article's names that are kept", 100 * kept / len(expected), "%",
            at_least=None if whole_page else 97,
            detail=f"{kept:,} of {len(expected):,}, distinct in each page",
        )  # fmt: skip
        yield Figure(f"{side}: reading a page", 1000 * seconds / len(items), "CPU-ms")
