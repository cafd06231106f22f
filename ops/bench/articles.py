"""The running text of the dump's articles, and queries made of their links."""

import random
import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from onomast.kb.building import wikitext
from onomast.kb.building.dump import read_blocks, read_pages, read_site
from onomast.kb.titles import normal_title
from onomast.records import Document, Item, Query
from onomast.text.tokens import LINK_END, LINK_START
from ops.bench import inputs
from ops.bench.figures import Bench

LEAST_ARTICLES, MOST_ARTICLES = 3, 5
"""For each entity of a name. Without the cap, the links to a few countries would be most of the test."""

_MARK = re.compile(f"[{LINK_START}{LINK_END}]")
_SENTENCES = re.compile(rf"[\w{LINK_START}][^|]{{30,}}[.!?]\W{{0,3}}")


class Link(Struct, frozen=True, array_like=True):
    name: str
    start: int
    entity: str


class Article(Struct, frozen=True):
    title: str
    text: str
    """Its paragraphs of running text."""
    links: list[Link]


Use = tuple[Article, Link]


class Labelled(Struct, frozen=True):
    items: list[Item]
    entities: dict[str, str]
    """The title that each query links to."""


def _running_text(title: str, page: wikitext.Article) -> Article:
    pieces, links, length, seen = [], [], 0, 0
    for line in page.text.split("\n"):
        whole_links = not "".join(_MARK.findall(line)).replace(LINK_START + LINK_END, "")
        if whole_links and _SENTENCES.fullmatch(line):
            for index, piece in enumerate(_MARK.split(line + "\n")):
                if index % 2 and piece[:1].isupper():
                    links.append(Link(piece, length, page.targets[seen + index // 2]))
                pieces.append(piece)
                length += len(piece)
        seen += line.count(LINK_START)
    return Article(title, "".join(pieces), links)


def _read(dumps: Iterable[Path]) -> list[Article]:
    """Links lead to pages with text only. An empty page is often a second title of another's subject."""
    articles, titles, redirects = [], set(), {}
    for block in (block for dump in dumps for block in read_blocks(dump, read_site(dump))):
        for page in read_pages(block):
            if page.redirect is not None:
                redirects[page.title] = normal_title(page.redirect)
            elif page.text:
                parsed = wikitext.parse(page.text, block.site)
                if not wikitext.is_disambiguation(page.title, page.text, parsed):
                    titles.add(page.title)
                    articles += [_running_text(page.title, parsed)] if parsed.targets else []
    for article in articles:
        resolved = [Link(x.name, x.start, redirects.get(x.entity, x.entity)) for x in article.links]
        article.links[:] = [link for link in resolved if link.entity in titles]
    return [each for each in articles if each.links]


def read(bench: Bench) -> list[Article]:
    def make(folder: Path) -> None:
        (folder / "all").write_bytes(msgspec.msgpack.encode(_read(inputs.plain_dump(bench))))

    return msgspec.msgpack.decode(
        (bench.cached("running-text", make) / "all").read_bytes(), type=list[Article]
    )


def half(bench: Bench, *, test: bool) -> list[Article]:
    """By a hash of the title. Figures come from one half, and tuning uses the other."""
    return [each for each in read(bench) if zlib.crc32(each.title.encode()) % 2 == test]


def labelled(mentions: Iterable[Use]) -> Labelled:
    queries: dict[Document, list[Query]] = defaultdict(list)
    entities = {}
    for position, (article, link) in enumerate(mentions):
        query = Query(
            f"Q{position}", link.name, article.title, link.start, link.start + len(link.name), position
        )
        queries[Document(article.title, article.text)].append(query)
        entities[query.id] = link.entity
    return Labelled([Item(document, tuple(found)) for document, found in queries.items()], entities)


def first_links(articles: Iterable[Article]) -> dict[str, list[Use]]:
    """Each entity's first link in each article."""
    uses = defaultdict(list)
    for article in articles:
        for entity, link in {link.entity: link for link in reversed(article.links)}.items():
            uses[entity].append((article, link))
    return uses


def ambiguous(articles: Sequence[Article]) -> Labelled:
    """Every name that links to two or more entities in enough articles each, once in an article."""
    uses: dict[str, dict[str, dict[str, Use]]] = defaultdict(lambda: defaultdict(dict))
    for article in articles:
        for link in article.links:
            uses[link.name][link.entity].setdefault(article.title, (article, link))
    mentions, generator = [], random.Random(0)
    for entities in uses.values():
        usual = [list(found.values()) for found in entities.values() if len(found) >= LEAST_ARTICLES]
        for found in usual if len(usual) > 1 else []:
            mentions += generator.sample(found, min(len(found), MOST_ARTICLES))
    return labelled(mentions)
