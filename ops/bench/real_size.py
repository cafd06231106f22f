"""A KB of English Wikipedia's size and shape, generated from a seed around the KB of the real dump.

It is for timing alone. The real entities keep their titles, names and words, so texts find the same names.
Every other entity is a copy of a real one under a numbered title. The shape is that of the candidate lists
of Pershina, He and Grishman (2015): a mention has 12 candidates in the mean, a candidate has 54 in-links in
the median, and the right entity has 2,400. The added links are random, and there is nothing to train on.
"""

from collections.abc import Iterator
from pathlib import Path
from statistics import median

import numpy as np
from msgspec.structs import replace

from onomast import Linker, wire
from onomast.arrays import Array, Counts, EntityIds, KeyIndex, Keys, Rows, distinct, offsets, pack, unpack
from onomast.kb import layout, tables
from onomast.kb.base import KnowledgeBase
from onomast.kb.integrity import check_kb, vouch_for
from onomast.kb.layout import Folder
from onomast.kb.manifest import Revision, locked, revise, seal_file, write_manifest
from onomast.kb.term_rows import coded, take_terms
from onomast.languages.folding import exact_keys
from onomast.linking import choosing
from ops.bench import inputs
from ops.bench.figures import Bench, Figure
from ops.bench.measure import in_new_process

ENTITIES, REDIRECTS, LINKS, WORDS = 7_000_000, 11_000_000, 220_000_000, 5_000_000
_MOST_IN_LINKS = 200_000
_MOST_NAMESAKES = 20
_TERMS = {"contexts": (384, 20), "leads": (96, 4), "labels": (96, 2)}
"""The most terms that a build keeps for an entity, and how many each of its in-links is worth here."""


class _Growth:
    def __init__(self, small: KnowledgeBase, scale: float, seed: int = 0) -> None:
        self.small, self.scale, self.random = small, scale, np.random.default_rng(seed)
        self.read = tables.Tables().map(Folder(small.path / layout.TABLES), tables.FIXED)
        self.read.map(Folder(small.path / layout.STATISTICS), tables.STATISTICS)
        self.size = small.pages + round((ENTITIES - small.pages) * scale)
        self.place = np.sort(self.random.choice(self.size, small.pages, replace=False))
        """By real entity: its new number. They are strewn among the others, as they are in memory."""
        self.original = self.random.integers(small.pages, size=self.size)
        """By entity: the real one that it is, or is a copy of."""
        self.original[self.place] = np.arange(small.pages)
        self.added = np.setdiff1d(np.arange(self.size), self.place, assume_unique=True)
        self.in_links = self._in_link_counts()

    def _in_link_counts(self) -> Counts:
        """The test dump's candidates have 4 in the median and its right entities 32, which sets the curve."""
        real = self.read.rows["in_links"].lengths
        counts = self.random.lognormal(0, 1.5, self.size)
        counts[self.place] = np.minimum(54 * (real / 4) ** 1.82, _MOST_IN_LINKS) * self.scale
        counts[self.added] *= (LINKS * self.scale - counts[self.place].sum()) / counts[self.added].sum()
        return np.ceil(counts).astype(np.int64)

    def _drawn(self, entities: EntityIds, weights: Counts, count: int) -> EntityIds:
        urn = entities.astype(np.int32).repeat(np.ceil(weights).astype(np.int64))
        return urn[self.random.integers(len(urn), size=count, dtype=np.int32)]

    def _unused_keys(self, count: int) -> Keys:
        return self.random.integers(2**64, size=count, dtype=np.uint64)

    def made(self) -> Iterator[tuple[str, Array | Rows | KeyIndex]]:
        titles = self.read.rows["titles"].take(self.original).strings()
        for entity in self.added.tolist():
            titles[entity] += f" ({entity})"
        yield "titles", Rows.of_strings(titles)
        yield "page_id", np.arange(1, self.size + 1)
        redirected = self.random.choice(self.added, round(REDIRECTS * self.scale))
        titles = [titles[entity] for entity in self.added.tolist()]
        yield from self._pages(exact_keys(titles), redirected)
        yield from self._dictionary(self.small.name_keys(titles), redirected)
        del titles
        yield from self._vocabulary()
        yield from self._graph()
        for table, (most, for_a_link) in _TERMS.items():
            real = take_terms(self.read.rows[table], np.arange(self.small.pages))
            yield table, coded(self._terms(real, np.minimum(most // 4 + for_a_link * self.in_links, most)))
            yield f"{table}.total", np.maximum(self.read.arrays[f"{table}.total"][self.original], 4 * most)

    def _pages(self, titles: Keys, redirected: EntityIds) -> Iterator[tuple[str, Array | KeyIndex]]:
        real = self.read.arrays["title_entity"]
        keys = [self.read.indexes["title_index"].keys, titles, self._unused_keys(len(redirected))]
        keys, order = np.unique(np.concatenate(keys), return_index=True)
        yield "title_index", KeyIndex.of(keys)
        entities = [np.where(real < 0, real, self.place[np.maximum(real, 0)]), self.added, redirected]
        yield "title_entity", np.concatenate(entities)[order]

    def _dictionary(
        self, titles: Keys, redirected: EntityIds
    ) -> Iterator[tuple[str, Array | Rows | KeyIndex]]:
        """A real name gains two namesakes for each of its entities, and one more."""
        real = self.read.rows["senses"].take(np.arange(len(self.read.indexes["names"])))
        real.data["entity"] = self.place[real.data["entity"]]
        ptr = offsets(np.minimum(2 * real.lengths + 1, _MOST_NAMESAKES))
        namesakes = np.zeros(ptr[-1], layout.SENSE)
        namesakes["entity"] = self._drawn(self.added, self.in_links[self.added], len(namesakes))
        namesakes["sources"] = layout.DISAMBIGUATION
        lone = np.zeros(len(titles) + len(redirected), layout.SENSE)
        lone["entity"], lone["sources"] = np.append(self.added, redirected), layout.REDIRECT | layout.EXACT
        keys = [self.read.indexes["names"].keys, titles, self._unused_keys(len(redirected))]
        keys, order = np.unique(np.concatenate(keys), return_index=True)
        yield "names", KeyIndex.of(keys)
        senses = [real.beside(Rows(ptr, namesakes)), Rows(np.arange(len(lone) + 1), lone)]
        yield "senses", Rows.stacked(senses).take(order)
        for table in ("name_links", "name_count"):
            yield table, np.append(self.read.arrays[table], np.zeros(len(lone)))[order]

    def _vocabulary(self) -> Iterator[tuple[str, Array | KeyIndex]]:
        arrays, count = self.read.arrays, round(WORDS * self.scale)
        keys = np.append(self.read.indexes["words"].keys, self._unused_keys(count))
        keys, order = np.unique(keys, return_index=True)
        yield "words", KeyIndex.of(keys)
        yield "word_term", np.append(arrays["word_term"], len(arrays["idf"]) + np.arange(count))[order]
        yield "idf", np.append(arrays["idf"], np.full(count, arrays["idf"].max()))
        for table in ("given_name", "surname", "word_count", "capitalised"):
            yield table, np.append(arrays[table], np.zeros(count))[order]

    def _graph(self) -> Iterator[tuple[str, Rows]]:
        everything, real = np.arange(self.size, dtype=np.int32), self.read.rows["in_links"]
        targets = np.append(everything.repeat(self.in_links), self.place[real.owners].astype(np.int32))
        sources = self._drawn(everything, np.sqrt(np.minimum(self.in_links, 2000)), self.in_links.sum())
        links = distinct(pack(targets, np.append(sources, self.place[real.data].astype(np.int32))))
        del targets, sources
        yield "in_links", Rows.of_pairs(links, self.size)
        links = pack(*reversed(unpack(links)))
        links.sort()
        yield "out_links", Rows.of_pairs(links, self.size)

    def _terms(self, real: Rows, wanted: Counts) -> Rows:
        """A real entity keeps its own. The rest are the first ones of some entity that has many."""
        own = np.full(self.size, -1)
        own[self.place] = np.arange(len(real))
        donors = self.random.choice(np.argsort(-real.lengths)[:5000], self.size)
        lent = np.clip(wanted - real.sizes(own), 0, real.sizes(donors))
        data, parts = np.empty((real.sizes(own) + lent).sum(), real.data.dtype), []
        filled = 0
        for some in np.array_split(np.arange(self.size), 200):
            borrowed = real.take(donors[some])
            place_in_row = np.arange(len(borrowed.data)) - borrowed.ptr[borrowed.owners]
            rows = real.take(own[some]).beside(borrowed.where(place_in_row < lent[some][borrowed.owners]))
            data[filled : filled + len(rows.data)] = rows.data
            filled += len(rows.data)
            parts.append(rows.lengths)
        return Rows(offsets(np.concatenate(parts)), data)

    def copied(self, table: tables.Table) -> Array | Rows:
        by_entity = table.meaning.startswith("By entity")
        if table.shape == "array":
            return self.read.arrays[table.name][self.original if by_entity else slice(None)]
        return self.read.rows[table.name].take(self.original) if by_entity else self.read.rows[table.name]

    def write_models(self, folder: Path) -> None:
        models = {name: content.tobytes() for name, content in self.small.models.items()}
        if typer := choosing.choose_typer(self.small):
            by_entity = {
                x: getattr(typer, x)[self.original] for x in ("entity_types", "entity_sexes", "entity_teams")
            }
            models[choosing.TYPER] = wire.encode(replace(typer, **by_entity))
        for name, content in models.items():
            (folder / f"{name}{layout.MODEL_SUFFIX}").write_bytes(content)


def grow(small: Path, out: Path, scale: float) -> None:
    growth = _Growth(KnowledgeBase(small), scale)
    views = {layout.TABLES: tables.FIXED, layout.STATISTICS: tables.STATISTICS}
    missing = {table.name: (Folder(out / view), table) for view, some in views.items() for table in some}

    def save(name: str, value: Array | Rows | KeyIndex) -> None:
        folder, table = missing.pop(name)
        if isinstance(value, Rows):
            value = Rows(value.ptr, value.data.astype(np.uint8 if table.coded else table.dtype, copy=False))
        elif not isinstance(value, KeyIndex):
            value = value.astype(table.dtype, copy=False)
        folder.save(**{name: value})

    for name, value in growth.made():
        save(name, value)
    for name, (_, table) in list(missing.items()):
        save(name, growth.copied(table))
    files = {file.relative_to(out).as_posix(): seal_file(file).hex() for file in sorted(out.glob("*/*"))}
    counts = growth.small.manifest.counts | {"entities": growth.size, "redirects": round(REDIRECTS * scale)}
    manifest = replace(
        growth.small.manifest,
        tables=files[f"{layout.TABLES}/titles.data.npy"],
        counts=counts,
        revisions=[Revision()],
        files=files,
    )
    write_manifest(out, manifest)
    vouch_for(out, manifest, files)
    with locked(out):
        revise(out, "models", growth.write_models)


def kb(bench: Bench) -> Path:
    small = inputs.kb(bench)
    name = f"real-size-{KnowledgeBase(small).fingerprint}-{bench.scale:g}"
    return bench.cached(name, lambda folder: in_new_process(grow, small, folder / "kb", bench.scale)) / "kb"


def both_kbs(bench: Bench) -> dict[str, Path]:
    """With their files read, so that they are in the page cache."""
    kbs = {"test dump": inputs.kb(bench), "real size": kb(bench)}
    for path in kbs.values():
        check_kb(path)
    return kbs


def shape(bench: Bench) -> Iterator[Figure]:
    """What the linker meets in the generated KB, on `gum-train`'s queries that have an entity."""
    path = kb(bench)
    pipeline, (items, gold) = Linker(path).pipeline, inputs.labelled(bench, "gum-train")
    large, expanded = pipeline.kb, pipeline.expand(items)
    right = large.find_titles([gold[query.id] for query in expanded.queries])
    found = pipeline.generate(expanded, {})
    candidates = Rows(found.ptr, found.entity).take(expanded.mention_of[right >= 0]).data
    candidates, right = candidates[candidates >= 0], right[right >= 0]
    yield Figure("size on disk", sum(file.stat().st_size for file in path.rglob("*.*")) / 1e9, "GB")
    yield Figure("links", large.id_counts("in_links", np.arange(large.pages)).sum() / 1e6, "million")
    yield Figure("candidates for a query, in the mean", len(candidates) / len(right), "")
    yield Figure("a candidate's in-links, in the median", median(large.id_counts("in_links", candidates)), "")
    yield Figure("the right entity's, likewise", median(large.id_counts("in_links", right)), "")
