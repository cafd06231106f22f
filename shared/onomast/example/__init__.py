"""A small invented wiki, with documents and labelled queries to link against it."""

import re
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

from msgspec import Struct

_LINK = re.compile(r"\[\[(?:([^|\]]+)\|)?([^\]]+)\]\]")
_SITE = """<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/" version="0.11" xml:lang="en">
<siteinfo>
  <sitename>Orvany Wiki</sitename>
  <dbname>orvanywiki</dbname>
  <base>https://wiki.example.org/wiki/Main_Page</base>
  <case>first-letter</case>
  <namespaces>
    <namespace key="0" case="first-letter" />
    <namespace key="6" case="first-letter">File</namespace>
    <namespace key="10" case="first-letter">Template</namespace>
    <namespace key="14" case="first-letter">Category</namespace>
  </namespaces>
</siteinfo>
"""


class Example(Struct, frozen=True):
    dump: Path
    queries: Path
    docs: Path
    gold: Path
    """Answers with the wiki's titles."""
    reference_kb: Path
    reference_gold: Path
    """Answers with ids of the reference KB, which lacks some of the wiki's entities."""
    own_list: Path
    """A user's own entities, of which the wiki has some."""


class _Page(Struct, frozen=True):
    title: str
    type: str
    categories: list[str]
    redirects: list[str]
    text: str


def write_example(folder: Path) -> Example:
    folder.mkdir(parents=True, exist_ok=True)
    names = ("wiki.xml", "queries.xml", "docs.sgml", "gold.tab", "reference-kb.xml", "gold-reference.tab")
    example = Example(*(folder / name for name in (*names, "list.csv")))
    pages = [
        _Page(title, type, _listed(categories), _listed(redirects), text)
        for (title, type, categories, redirects), text in _entries("wiki.txt")
    ]
    known = [page for page in pages if page.type != "-"]
    ids = {page.title: f"E{number:07}" for number, page in enumerate(known, 1)}
    documents, queries, answers = _stories()
    _write(example.dump, [_SITE, *_dump_pages(pages), "</mediawiki>\n"])
    _write(
        example.reference_kb, ["<knowledge_base>\n", *(_entity(p, ids) for p in known), "</knowledge_base>\n"]
    )
    _write(example.docs, documents)
    _write(
        example.queries,
        ['<?xml version="1.0" encoding="UTF-8"?>\n<kbpentlink>\n', *queries, "</kbpentlink>\n"],
    )
    _write(example.gold, _gold(answers, {page.title: page.title.replace(" ", "_") for page in pages}))
    _write(example.reference_gold, _gold(answers, ids))
    _write(example.own_list, [files(__name__).joinpath("list.csv").read_text("utf-8")])
    return example


def _write(path: Path, parts: list[str]) -> None:
    path.write_text("".join(parts), encoding="utf-8", newline="")


def _entries(name: str) -> Iterator[tuple[list[str], str]]:
    for entry in files(__package__).joinpath(name).read_text(encoding="utf-8").split("\n@ ")[1:]:
        head, _, text = entry.partition("\n")
        yield [field.strip() for field in head.split("|")], text.strip()


def _listed(field: str) -> list[str]:
    return [item.strip() for item in field.split(";") if item]


def _dump_pages(pages: list[_Page]) -> Iterator[str]:
    rows = [(p.title, "", p.text + "".join(f"\n[[Category:{c}]]" for c in p.categories)) for p in pages]
    rows += [
        (name, f"<redirect title={quoteattr(page.title)} />", f"#REDIRECT [[{page.title}]]")
        for page in pages
        for name in page.redirects
    ]
    for id, (title, redirect, text) in enumerate(rows, 1):
        yield (
            f"<page>\n  <title>{escape(title)}</title><ns>0</ns><id>{id}</id>{redirect}\n"
            f'  <revision><id>{id}</id><text xml:space="preserve">{escape(text)}</text></revision>\n</page>\n'
        )


def _entity(page: _Page, ids: dict[str, str]) -> str:
    prose = _LINK.sub(r"\2", page.text).replace("'''", "").replace("''", "")
    return (
        f'<entity wiki_title={quoteattr(page.title.replace(" ", "_"))} type="{page.type}" '
        f'id="{ids[page.title]}" name={quoteattr(page.title)}>\n'
        f"<wiki_text><![CDATA[{prose}]]></wiki_text></entity>\n"
    )


def _stories() -> tuple[list[str], list[str], dict[str, str]]:
    """The documents and the queries in TAC's layouts, and each query's answer."""
    documents, queries, answers = [], [], dict[str, str]()
    for (doc_id, headline), text in _entries("stories.txt"):
        paragraphs = "".join(f"<P>\n{paragraph}\n</P>\n" for paragraph in text.splitlines())
        marked = (
            f'<DOC id="{doc_id}">\n<HEADLINE>\n{headline}\n</HEADLINE>\n<TEXT>\n{paragraphs}</TEXT>\n</DOC>\n'
        )
        documents.append(_LINK.sub(r"\2", marked))
        for link in _LINK.finditer(marked):
            id, name = f"EX{len(answers) + 1:02}", link[2]
            start = len(_LINK.sub(r"\2", marked[: link.start()]))
            answers[id] = link[1] or name
            queries.append(
                f'  <query id="{id}">\n    <name>{name}</name>\n    <docid>{doc_id}</docid>\n'
                f"    <beg>{start}</beg>\n    <end>{start + len(name) - 1}</end>\n  </query>\n"
            )
    return documents, queries, answers


def _gold(answers: dict[str, str], links: dict[str, str]) -> list[str]:
    nils: dict[str, str] = {}
    return [
        f"{id}\t{links.get(answer) or nils.setdefault(answer, f'NIL{len(nils) + 1:04}')}\n"
        for id, answer in answers.items()
    ]
