"""Small dumps written to order, and a KB's content in plain Python terms."""

import random
import re
from xml.sax.saxutils import escape, quoteattr

import numpy as np

from onomast.kb import layout
from onomast.kb.build import build_kb
from onomast.kb.building.dump import read_blocks, read_pages, read_site
from onomast.kb.layout import Folder
from onomast.kb.manifest import read_manifest
from onomast.kb.term_rows import take_terms
from onomast.languages.folding import name_keys

NAMESPACES = {"Talk": 1, "Wikipedia": 4, "File": 6, "Template": 10, "Category": 14}


def dump_xml(pages, schema=11, host="wiki.example.org", first_id=1, language="en", case="first-letter"):
    """A dump of schema 0.`schema`, from titles and their wikitext."""
    namespaces = "".join(f'<namespace key="{key}">{name}</namespace>' for name, key in NAMESPACES.items())
    parts = [
        f'<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.{schema}/" version="0.{schema}" '
        f'xml:lang="{language}">\n<siteinfo><base>http://{host}/wiki/Main_Page</base><case>{case}</case>\n'
        f'<namespaces><namespace key="0" />{namespaces}</namespaces></siteinfo>\n'
    ]
    for id, (title, text) in enumerate(pages.items(), first_id):
        namespace = NAMESPACES.get(title.partition(":")[0], 0) if ":" in title else 0
        head = f"<ns>{namespace}</ns>" * (schema >= 6) + f"<id>{id}</id>"
        if schema >= 4 and (target := re.match(r"#REDIRECT \[\[(.*)\]\]", text)):
            head += f"<redirect title={quoteattr(target[1])} />" if schema >= 6 else "<redirect />"
        parts.append(
            f"<page>\n<title>{escape(title)}</title>{head}\n<revision><id>{id + 9000}</id>"
            "<contributor><username>Quill</username><id>7</id></contributor>\n"
            f'<text xml:space="preserve">{escape(text)}</text></revision>\n</page>\n'
        )
    return "".join([*parts, "</mediawiki>\n"]).encode()


def write_dump(path, pages, **options):
    path.write_bytes(dump_xml(pages, **options))
    return path


def page_props_sql(rows, wiki="simplewiki", between=","):
    """The table as mysqldump writes it, from (page id, property, value)."""

    def escaped(value):
        escapes = {"\\": "\\\\", "'": "\\'", '"': '\\"', "\n": "\\n", "\r": "\\r", "\0": "\\0", "\x1a": "\\Z"}
        return value.translate(str.maketrans(escapes))

    values = between.join(f"({page},'{name}','{escaped(value)}',NULL)" for page, name, value in rows)
    insert = f"INSERT INTO `page_props` VALUES{between[1:] or ' '}{values};\n" if values else ""
    return (
        f"-- MySQL dump\n-- Host: db    Database: {wiki}\nCREATE TABLE `page_props` (\n  `pp_page` int\n);\n"
        f"{insert}/*!40000 ALTER TABLE `page_props` ENABLE KEYS */;\n\n-- Dump completed\n"
    ).encode()


def pages_of(path):
    return [page for block in read_blocks(path, read_site(path)) for page in read_pages(block)]


def built(folder, pages, **options):
    folder.mkdir(exist_ok=True)
    build_kb([write_dump(folder / "wiki.xml", pages)], folder / "kb", **options)
    return Content(folder / "kb")


def digest(kb):
    return read_manifest(kb).tables


def random_wiki(size, seed=0):
    """Articles of linked prose, with a few common words and many rare ones."""
    generator = random.Random(seed)

    def word():
        rank = int(generator.paretovariate(0.3)) % 26**3
        return "z" + "".join(chr(ord("a") + rank // 26**place % 26) for place in range(3))

    titles = [f"{word().title()} Number{number}" for number in range(size)]

    def sentence():
        target = generator.choice(titles)
        anchor = generator.choice([target, target.split()[0], word()])
        return f"The {word()} {word()} of [[{target}|{anchor}]] {' '.join(word() for _ in range(8))}."

    return {
        title: f"'''{word()}''' is a {generator.choice(['town', 'painter', 'thing'])}. "
        + " ".join(sentence() for _ in range(4))
        + f"\n[[Category:{word()}]]"
        for title in titles
    }


class Content:
    def __init__(self, path, view=layout.STATISTICS):
        self.path = path
        self.tables, self.view = Folder(path / layout.TABLES), Folder(path / view)
        self.titles = self.tables.rows("titles").strings()

    def _name(self, name):
        return self.tables.index("names").find(name_keys([name]))

    def senses(self, name, field="links"):
        entries = self.view.rows("senses").take(self._name(name)).data
        return {self.titles[entry["entity"]]: entry[field] for entry in entries}

    def of_name(self, array, name):
        (id,) = self._name(name)
        return self.view.array(array)[id] if id >= 0 else 0

    def of_word(self, array, word):
        (id,) = self.tables.index("words").find(name_keys([word]))
        assert id >= 0
        return self.view.array(array)[id]

    def of_entity(self, array, title):
        return self.view.array(array)[self.titles.index(title)]

    def rows(self, table):
        rows = self.view.rows(table)
        return take_terms(rows, np.arange(len(rows))) if rows.data.dtype == np.uint8 else rows

    def row(self, table, title):
        return self.rows(table)[self.titles.index(title)]

    def linked(self, table, title):
        return {self.titles[entity] for entity in self.row(table, title)}

    def categories(self, title):
        return set(self.tables.rows("category_titles").take(self.row("categories", title)).strings())

    def terms(self, table, title, words):
        """The counts of those words' stems."""
        ids = self.tables.index("words").find(name_keys(words))
        counts = {entry >> layout.COUNT_BITS: entry & layout.MAX_COUNT for entry in self.row(table, title)}
        terms = np.where(ids >= 0, self.tables.array("word_term")[ids], -1)
        return [counts.get(term, 0) for term in terms.tolist()]

    def reference_ids(self):
        ids = self.tables.rows("reference_ids").strings()
        return {title: id for title, id in zip(self.titles, ids, strict=True) if id}
