"""A KB of a list alone. In place of a dump, a spelling dictionary says which words are common."""

import hashlib
import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import msgspec
import numpy as np
from spellchecker import SpellChecker

from onomast.arrays import Array, KeyIndex, Rows, numbered
from onomast.errors import InputError, quoted
from onomast.kb import layout, tables
from onomast.kb.building import destination
from onomast.kb.building.work import Work
from onomast.kb.layout import Folder
from onomast.kb.manifest import MANIFEST, Manifest, Revision, locked, seal_file, write_manifest
from onomast.languages.analysis import TextAnalysis
from onomast.languages.folding import NEWEST, name_keys, words_of
from onomast.languages.known import language_of
from onomast.languages.stemming import stem_words, stemmer_for
from onomast.lists.changes import Change, add_entities
from onomast.names.people import given_names
from onomast.progress import Progress, silent
from onomast.records import OwnEntity

_LEAST_SHARE = 2e-7
"""Of all words. The dictionary's rarer ones are as often names."""
_UNCOUNTED = 50
_STOP_WORDS = 100
_ORDINARY, _GIVEN_NAME = 0.25, 0.9
"""How often such a word is taken to have a capital, and a given name to start a person's name."""
_MORE_WORD_THAN_NAME = 1e-4
"""A share of all words."""


def build_list_kb(
    entities: Sequence[OwnEntity],
    out: Path,
    language: str,
    progress: Progress = silent,
    *,
    has_same_as: bool = True,
) -> Change:
    """As with any build, the entities of an earlier KB in `out` carry over."""
    out, add = (
        out.resolve(),
        partial(add_entities, entities=entities, progress=progress, has_same_as=has_same_as),
    )
    earlier = destination.replaceable(out)
    if earlier and earlier.dumps:
        raise InputError(
            f"{out} holds Wikipedia's articles, which a KB of the list alone would replace. "
            "Add the list to it with `onomast kb add`, or choose another --out."
        )
    if earlier and earlier.language == language:
        return add(out)
    work = Work(out.with_name(f".{out.name}.listing"))
    work.path.mkdir(parents=True, exist_ok=True)
    with locked(work.path):
        destination.recover(work, out)
        try:
            shutil.rmtree(work.kb, ignore_errors=True)
            _write_empty_kb(work.kb, language)
            if (out / MANIFEST).exists():
                list(destination.install(work, out))
                return add(out)
            change = add(work.kb)
            work.kb.rename(out)
            return change
        finally:
            destination.recover(work, out)
            shutil.rmtree(work.path)


def _write_empty_kb(kb: Path, language: str) -> None:
    counts = _word_counts(language)
    stop_words = language_of(language).stopwords or sorted(counts, key=counts.__getitem__)[-_STOP_WORDS:]
    analysis = TextAnalysis(NEWEST.version, stemmer_for(language), tuple(sorted(stop_words)))
    fixed, statistics = Folder(kb / layout.TABLES), Folder(kb / layout.STATISTICS)
    for folder, declared in ((fixed, tables.FIXED), (statistics, tables.STATISTICS)):
        folder.save(**{table.name: _empty(table) for table in declared})
    terms = _save_words(fixed, statistics, counts, analysis)
    digests = {file.relative_to(kb).as_posix(): seal_file(file).hex() for file in sorted(kb.glob("*/*"))}
    nothing = dict.fromkeys(("entities", "redirects", "names", "links", "reference_entities"), 0)
    manifest = Manifest(
        tables=hashlib.sha256(msgspec.json.encode([digests, language, analysis])).hexdigest(),
        dumps=[],
        url_prefix="",
        language=language,
        analysis=analysis,
        counts=nothing | {"terms": terms, "words": sum(counts.values())},
        has_reference=False,
        revisions=[Revision()],
        files=digests,
    )
    write_manifest(kb, manifest)


def _empty(table: tables.Table) -> Array | Rows | KeyIndex:
    nothing = np.empty(0, table.dtype)
    if table.shape == "index":
        return KeyIndex.of(nothing)
    return Rows(np.zeros(1, np.int64), nothing) if table.shape == "rows" else nothing


def _word_counts(language: str) -> dict[str, int]:
    """By folded word."""
    if language not in SpellChecker.languages():
        known = ", ".join(sorted(SpellChecker.languages()))
        raise InputError(
            f"A list alone needs the common words of your documents' language, and there are none for "
            f"{quoted(language)}. Choose one of {known}, or build the KB from that language's Wikipedia too."
        )
    counts = dict.fromkeys(given_names(), 1)
    frequencies = SpellChecker(language).word_frequency
    # It gives one count to all the words that it never met in text.
    least = max(_LEAST_SHARE * frequencies.total_words, _UNCOUNTED)
    for word, count in frequencies.items():
        if count > least and len(folded := words_of(word)) == 1:
            counts[folded[0]] = counts.get(folded[0], 0) + count
    return counts


def _save_words(fixed: Folder, statistics: Folder, counts: dict[str, int], analysis: TextAnalysis) -> int:
    """Returns the number of terms."""
    keys, places = np.unique(name_keys(list(counts)), return_index=True)
    words = np.array(list(counts), object)[places].tolist()
    count = np.array([counts[word] for word in words], np.float32)
    stems, term = numbered(name_keys(stem_words(analysis.stemmer, words)))
    idf = -np.log(np.bincount(term, count) / count.sum())
    is_stop = np.isin(keys, name_keys(analysis.stop_words))
    is_given = (
        np.isin(keys, name_keys(sorted(given_names())))
        & ~is_stop
        & (count < _MORE_WORD_THAN_NAME * count.sum())
    )
    fixed.save(
        words=KeyIndex.of(keys),
        word_term=np.where(is_stop, -1, term).astype(np.int32),
        given_name=(_GIVEN_NAME * is_given).astype(np.float32),
        surname=np.zeros(len(keys), np.float32),
    )
    capitalised = np.where(is_given, 1, _ORDINARY).astype(np.float32)
    statistics.save(word_count=count, capitalised=capitalised, idf=idf.astype(np.float32))
    return len(stems)
