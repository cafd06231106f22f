"""Corpora of any size, made from real documents by giving each copy other names and some other words."""

import random
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path
from xml.sax.saxutils import escape

from onomast.formats.gold import is_nil
from onomast.records import Document, Item, Query
from ops.bench.dumps import cipher

_NAME = re.compile(r"[A-Z][\w.'-]*(?: [\w.'-]+){0,5}")
_ANCHOR = re.compile(r"\[\[(?:[^\[\]|:]*\|)?([^\[\]|:]{2,60})\]\]")
_TITLE = re.compile(r"<title>([^<(,]*?)(?: \(|,|<)")
# A name in the middle of a sentence, or a longer ordinary word.
_REPLACEABLE = re.compile(r"(?<=[a-z,] )(?:([A-Z][a-z]+(?: [A-Z][a-z]+){0,3})|[a-z]{6,})\b")
_NAMES_KEPT = 0.15
_WORDS_REPLACED = 0.15
_DOCUMENTS_THAT_SHARE_UNKNOWNS = 500


def names_in(dump: str) -> Iterator[str]:
    """Anchors, as often as they are used, and a quarter of the titles for a long tail."""
    return filter(_NAME.fullmatch, _ANCHOR.findall(dump) + _TITLE.findall(dump)[::4])


class Rewriter:
    """A known entity's name becomes a name from the dump. An unknown one's is enciphered, to stay unknown."""

    def __init__(
        self, items: Sequence[Item], gold: Mapping[str, str], names: Iterable[str], seed: int
    ) -> None:
        self._items = items
        self._gold = gold
        self._seed = seed
        self._random = random.Random(seed)
        self._names = defaultdict(list)
        for name in names:
            self._names[name.count(" ")].append(name)
        self._words = re.findall(r"\b[a-z]{6,}\b", " ".join(item.document.text for item in items))

    def items(self, queries: int) -> Iterator[Item]:
        done = 0
        for number in count():
            item = self._rewrite(self._items[number % len(self._items)], number, done, queries - done)
            yield item
            done += len(item.queries or ())
            if done == queries:
                return

    def _rewrite(self, item: Item, number: int, first: int, most: int) -> Item:
        old, id = item.document.text, f"D{number:07}"
        originals = sorted(item.queries or (), key=lambda query: query.start or 0)
        names = self._new_names(originals, cipher((self._seed, number // _DOCUMENTS_THAT_SHARE_UNKNOWNS)))
        parts, queries = [f'<DOC id="{id}">'], list[Query]()
        size, done = len(parts[0]), old.index(">") + 1
        for query in originals:
            assert query.start is not None and query.end is not None
            if query.start < done or len(queries) == most:
                continue
            before, name = self._prose(old[done : query.start], names), names[query.name]
            parts += [before, escape(name)]
            start = size + len(before)
            size, done = start + len(parts[-1]), query.end
            position = first + len(queries)
            queries.append(Query(f"Q{position:08}", name, id, start, size, position))
        parts.append(self._prose(old[done:], names))
        return Item(Document(id, "".join(parts), markup=True), tuple(queries), number)

    def _new_names(self, queries: Sequence[Query], table: bytes) -> dict[str, str]:
        """Long names go first, so that a surname can follow its full name."""
        names: dict[str, str] = {}
        words: dict[str, str] = {}
        for query in sorted(queries, key=lambda query: -len(query.name)):
            if (name := query.name) in names:
                continue
            if name in words:
                names[name] = words[name]
            elif is_nil(self._gold[query.id]):
                names[name] = name.encode().translate(table).decode()
            else:
                names[name] = name if self._random.random() < _NAMES_KEPT else self._name_like(name)
            words = dict(zip(name.split(), names[name].split(), strict=False)) | words
        return names

    def _name_like(self, name: str) -> str:
        return self._random.choice(self._names.get(name.count(" ")) or [name])

    def _prose(self, text: str, names: dict[str, str]) -> str:
        def other(match: re.Match[str]) -> str:
            if name := match[1]:
                return escape(names.get(name) or names.setdefault(name, self._name_like(name)))
            return self._random.choice(self._words) if self._random.random() < _WORDS_REPLACED else match[0]

        return _REPLACEABLE.sub(other, text)


def write_tac(items: Iterable[Item], folder: Path) -> None:
    """Write queries.xml and docs.sgml."""
    with (
        (folder / "queries.xml").open("w", encoding="utf-8", newline="") as queries,
        (folder / "docs.sgml").open("w", encoding="utf-8", newline="") as docs,
    ):
        queries.write('<?xml version="1.0" encoding="UTF-8"?>\n<kbpentlink>\n')
        for item in items:
            docs.write(item.document.text + "\n")
            queries.writelines(
                f'  <query id="{q.id}">\n    <name>{escape(q.name)}</name>\n    <docid>{q.doc_id}</docid>\n'
                f"    <beg>{q.start}</beg>\n    <end>{(q.end or 0) - 1}</end>\n  </query>\n"
                for q in item.queries or ()
            )
        queries.write("</kbpentlink>\n")
