"""The vocabulary: words, their stems (terms), and which words are people's names."""

import numpy as np
from msgspec.structs import replace

from onomast.arrays import Array, KeyIndex, distinct, pick, ranges, run_starts
from onomast.kb import layout
from onomast.kb.building.block_text import TOKEN_BITS
from onomast.kb.building.learning import stop_words_among
from onomast.kb.building.spill import HASHES, Spill
from onomast.kb.building.work import Totals, Work
from onomast.kb.types import PERSON, UNTYPED, TypeCodes
from onomast.languages.analysis import TextAnalysis
from onomast.languages.folding import name_keys

_WORD = np.dtype([("key", "<u8"), ("stem", "<u8"), ("count", "<i8"), ("held_out", "<i8"), ("plain", "<i8")])
WordRows = Array
"""Of `_WORD`: a word's key and its stem's, its uses in all and in held-out articles, and its plain uses."""


def word_spill(work: Work, totals: Totals) -> Spill:
    return Spill(work.spills / "words", _WORD, HASHES, totals.block_words)


def _least_count(totals: Totals) -> int:
    """Rarer words say nothing in a dump of this size."""
    return 1 if totals.words < 10**7 else 2 if totals.words < 10**9 else 5


def spill_words(work: Work, spill: Spill, number: int) -> None:
    block = work.block(number)
    keys, parts = block["word_keys"], block["parts"]
    held = np.isin(block["title_key"], work.scratch.array("held_out_keys"))
    start, end = parts[:-1:3][held], parts[3::3][held]
    held_out = np.bincount(block["tokens"][ranges(start, end - start)] >> TOKEN_BITS, minlength=len(keys))
    spill.write(
        np.rec.fromarrays(
            [keys, block["word_stems"], block["word_counts"], held_out, block["word_plain"]], dtype=_WORD
        )
    )


def group_words(spill: Spill, totals: Totals, part: int) -> WordRows:
    rows = spill.consume(part)
    rows = rows[np.argsort(rows["key"])]
    starts = run_starts(rows["key"])
    words = rows[starts]
    for field in ("count", "held_out", "plain"):
        words[field] = np.add.reduceat(rows[field], starts)
    kept: WordRows = words[words["count"] >= _least_count(totals)]
    return kept


def save_words(work: Work, totals: Totals, words: WordRows) -> TextAnalysis:
    """Returns the analysis with its stop words."""
    if len(words) > layout.MAX_TERMS:
        words = words[np.sort(np.argsort(-words["count"], kind="stable")[: layout.MAX_TERMS])]
    index = KeyIndex.of(np.ascontiguousarray(words["key"]))
    learnt = stop_words_among(totals.frequent_words, index, words["plain"], totals.words)
    stop_words = sorted({*totals.analysis.stop_words, *learnt})
    stems = KeyIndex.of(distinct(words["stem"])).find(words["stem"])
    # The commonest first, which keeps the gaps in a row of terms small, and the much-used terms together.
    order = np.argsort(-np.bincount(stems, words["count"] - words["held_out"]), kind="stable")
    terms = np.argsort(order)[stems]
    terms[np.isin(index.keys, name_keys(stop_words))] = -1
    work.tables.save(words=index, word_term=terms.astype(np.int32))
    # A word that is common enough only with the held-out articles would tell training what they say.
    work.scratch.save(word_held_out=words["count"] - words["held_out"] < _least_count(totals))
    return replace(totals.analysis, stop_words=tuple(stop_words))


def save_types(work: Work, reference_types: TypeCodes) -> None:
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
    # A reference KB has no type for a river but GPE, so it counts only where the page says nothing.
    fine = work.scratch.array("fine_type")
    for folder, types in zip(work.views, (fine, np.where(held_out, UNTYPED, fine)), strict=True):
        folder.save(fine_types=np.where(types == UNTYPED, reference_types, types).astype(np.uint8))
