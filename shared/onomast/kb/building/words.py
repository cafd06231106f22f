"""The vocabulary: words, their stems (terms), and which words are people's names."""

import numpy as np

from onomast.arrays import Array, KeyIndex, distinct, pick, run_starts
from onomast.kb import layout
from onomast.kb.building.spill import HASHES, Spill
from onomast.kb.building.work import Totals, Work
from onomast.kb.types import PERSON, UNTYPED
from onomast.text.lexicon import STOPWORD, word_classes

_WORD = np.dtype([("key", "<u8"), ("stem", "<u8"), ("count", "<i8")])


def word_spill(work: Work, totals: Totals) -> Spill:
    return Spill(work.spills / "words", _WORD, HASHES, totals.words // 8)


def spill_words(work: Work, spill: Spill, number: int) -> None:
    block = work.block(number)
    spill.write(
        np.rec.fromarrays([block["word_keys"], block["word_stems"], block["word_counts"]], dtype=_WORD)
    )


def group_words(spill: Spill, totals: Totals, part: int) -> Array:
    """The part's words, without those too rare to say anything in a dump of this size."""
    rows = spill.consume(part)
    rows = rows[np.argsort(rows["key"])]
    starts = run_starts(rows["key"])
    words = rows[starts]
    words["count"] = np.add.reduceat(rows["count"], starts)
    least = 1 if totals.words < 10**7 else 2 if totals.words < 10**9 else 5
    kept: Array = words[words["count"] >= least]
    return kept


def save_words(work: Work, words: Array) -> None:
    words = words[np.sort(np.argsort(-words["count"], kind="stable")[: layout.MAX_TERMS])]
    keys = np.ascontiguousarray(words["key"])
    terms = KeyIndex.of(distinct(words["stem"])).find(words["stem"])
    terms[word_classes(keys) & STOPWORD > 0] = -1
    work.tables.save(words=KeyIndex.of(keys), word_term=terms.astype(np.int32))


def save_types(work: Work, reference_types: Array) -> None:
    """Learn given names and surnames from typed titles, and type the remaining entities by them."""
    words, held_out = work.tables.index("words"), work.scratch.array("held_out")
    read = work.scratch.array("type")
    views = [
        np.where(reference_types != UNTYPED, reference_types, t)
        for t in (read, np.where(held_out, UNTYPED, read))
    ]
    shares = []
    for edge, table in [("first_word", "given_name"), ("last_word", "surname")]:
        ids = words.find(work.scratch.array(edge))
        people = np.bincount(ids[(ids >= 0) & (views[1] == PERSON)], minlength=len(words))
        typed = np.bincount(ids[(ids >= 0) & (views[1] != UNTYPED)], minlength=len(words))
        share = (people / (typed + 0.5)).astype(np.float32)
        work.tables.save(**{table: share})
        shares.append(np.where(pick(typed, ids) > 0, pick(share, ids), np.nan))
    given, surname = shares
    looks_human = (given > 0.5) & ~(surname < 0.2)
    for folder, types in zip(work.views, views, strict=True):
        folder.save(types=np.where((types == UNTYPED) & looks_human, PERSON, types).astype(np.uint8))
