"""Queries made of the dump's links, and a KB that has seen neither their articles nor their entities.

The articles fall into two halves by a hash of the title. Tests draw on one, and tuning on the other.
"""

import html
import random
import re
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from onomast.kb.build import build_kb
from onomast.kb.building import wikitext
from onomast.kb.building.dump import read_blocks, read_pages, read_site
from onomast.kb.titles import normal_title
from onomast.records import Document, Item, OwnEntity, Query
from onomast.text.tokens import LINK_END, LINK_START
from onomast.training.retrain import retrain
from onomast.versions import code_version
from ops.bench import inputs
from ops.bench.figures import Bench

LEAST_ARTICLES, MOST_ARTICLES = 3, 5
"""For each entity of a name. Without the cap, the links to a few countries would be most of the test."""
OWN_ENTITIES = 500

_MARK = re.compile(f"[{LINK_START}{LINK_END}]")
_SENTENCES = re.compile(rf"[\w{LINK_START}][^|]{{30,}}[.!?]\W{{0,3}}")
_PAGE = re.compile(r"<page>\s*<title>([^<]*)</title>.*?</page>", re.DOTALL)
_TEXT = re.compile(r"<text[^>]*>[^<]*</text>")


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


class Wiki(Struct, frozen=True):
    articles: list[Article]
    """Links lead to pages with text only. An empty page is often a second title of another's subject."""
    leads: dict[str, str]
    redirects: dict[str, str]

    def half(self, *, test: bool) -> list[Article]:
        return [each for each in self.articles if zlib.crc32(each.title.encode()) % 2 == test]


class Labelled(Struct, frozen=True):
    items: list[Item]
    entities: dict[str, str]
    """The title that each query links to."""


class Tests(Struct, frozen=True):
    namesakes: Labelled
    own: Labelled
    own_entities: list[OwnEntity]

    @property
    def hidden(self) -> set[str]:
        return {*self.namesakes.entities.values(), *self.own.entities.values()}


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


def _read_wiki(dumps: Iterable[Path]) -> Wiki:
    articles, leads, redirects = [], {}, {}
    for block in (block for dump in dumps for block in read_blocks(dump, read_site(dump))):
        for page in read_pages(block):
            if page.redirect is not None:
                redirects[page.title] = normal_title(page.redirect)
            elif page.text:
                parsed = wikitext.parse(page.text, block.site)
                if not wikitext.is_disambiguation(page.title, page.text, parsed):
                    leads[page.title] = " ".join(_MARK.sub("", parsed.lead).split())
                    articles += [_running_text(page.title, parsed)] if parsed.targets else []
    for article in articles:
        resolved = [Link(x.name, x.start, redirects.get(x.entity, x.entity)) for x in article.links]
        article.links[:] = [link for link in resolved if link.entity in leads]
    return Wiki([each for each in articles if each.links], leads, redirects)


def wiki(bench: Bench) -> Wiki:
    def make(folder: Path) -> None:
        (folder / "wiki").write_bytes(msgspec.msgpack.encode(_read_wiki(inputs.plain_dump(bench))))

    return msgspec.msgpack.decode((bench.cached("articles", make) / "wiki").read_bytes(), type=Wiki)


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


def namesakes(articles: Sequence[Article]) -> Labelled:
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


def _choose(source: Wiki) -> Tests:
    test = namesakes(source.half(test=True))
    titles, taken = {item.document.id for item in test.items}, set(test.entities.values())
    uses = first_links(each for each in source.articles if each.title in titles)
    aliases = defaultdict(list)
    for alias, title in source.redirects.items():
        aliases[title].append(alias)
    chosen = random.Random(0).sample(
        sorted(x for x in uses if source.leads[x] and x not in taken), OWN_ENTITIES
    )
    return Tests(
        test,
        labelled(mention for title in chosen for mention in uses[title]),
        [OwnEntity(own_id(title), title, tuple(aliases[title]), source.leads[title]) for title in chosen],
    )


def own_id(title: str) -> str:
    return f"own-{zlib.crc32(title.encode()):08x}"


def tests(bench: Bench) -> Tests:
    def make(folder: Path) -> None:
        (folder / "tests").write_bytes(msgspec.msgpack.encode(_choose(wiki(bench))))

    return msgspec.msgpack.decode((bench.cached("unseen-tests", make) / "tests").read_bytes(), type=Tests)


def _rewritten(dump: str, dropped: Collection[str], emptied: Collection[str]) -> str:
    def page(match: re.Match[str]) -> str:
        title = html.unescape(match[1])
        return (
            "" if title in dropped else _TEXT.sub("<text></text>", match[0]) if title in emptied else match[0]
        )

    return _PAGE.sub(page, dump)


def _write_dump(bench: Bench, folder: Path) -> Iterator[Path]:
    """The tests' articles become empty pages. Their entities lose their pages and redirects."""
    chosen = tests(bench)
    hidden = chosen.hidden
    dropped = hidden | {alias for alias, title in wiki(bench).redirects.items() if title in hidden}
    emptied = {item.document.id for item in chosen.namesakes.items}
    for shard in inputs.plain_dump(bench):
        (folder / shard.name).write_text(_rewritten(shard.read_text("utf-8"), dropped, emptied), "utf-8")
        yield folder / shard.name


def kb(bench: Bench) -> Path:
    def make(folder: Path) -> None:
        with bench.scratch() as scratch:
            build_kb(list(_write_dump(bench, scratch)), folder / "kb")
        retrain(folder / "kb", names=["forest"])

    return bench.cached(f"kb-unseen-{code_version()}", make) / "kb"
