"""What a block's words say: entities' contexts and labels, word frequencies, and how often names occur."""

from dataclasses import dataclass

import numpy as np

from onomast.arrays import Array, find_key, kernel, pick, ranges, run_starts
from onomast.kb.building.entity_tables import Table
from onomast.kb.building.pages import BlockPages
from onomast.kb.building.scan import IN_PHRASE, IS_CAPITAL, TOKEN_BITS
from onomast.kb.building.spill import pairs
from onomast.kb.building.work import Totals, Work
from onomast.kb.layout import COUNTED_NAME_WORDS, WINDOW
from onomast.text.folding import MULTIPLIER

SAMPLED_ANCHORS = 300
"""About this many of an entity's anchors give it their contexts, which bounds the rows for all of Wikipedia."""


def term_tables(work: Work, totals: Totals) -> list[Table]:
    sampled = int(np.minimum(work.views[0].array("entity_links"), SAMPLED_ANCHORS).sum())
    leads = min(totals.words, 80 * len(work.tables.array("page_id")))
    labels = 2 * totals.links + 3 * len(work.scratch.array("page_resolved"))
    return [
        Table("contexts", 35 * sampled + leads, 384),
        Table("leads", leads, 96),
        Table("labels", labels, 96),
    ]


@dataclass(frozen=True)
class Tally:
    """Counts by id * 2 + held out."""

    ids: Array
    counts: Array

    @classmethod
    def of(cls, ids: Array) -> "Tally":
        ordered = np.sort(ids)
        starts = run_starts(ordered)
        return cls(ordered[starts], np.diff(starts, append=len(ordered)))


@kernel
def _find_names(
    tokens: Array, held_out: Array, keys: Array, powers: Array, names: tuple[Array, Array], found: Array
) -> int:
    count = 0
    for first in range(len(tokens)):
        key = keys[tokens[first] >> TOKEN_BITS]
        for last in range(first + 1, min(first + COUNTED_NAME_WORDS, len(tokens))):
            if not tokens[last] & IN_PHRASE:
                break
            word = tokens[last] >> TOKEN_BITS
            key = key * powers[word] + keys[word]
            name = find_key(names, key)
            if name >= 0:
                found[count] = name * 2 + held_out[first]
                count += 1
    return count


def _count(work: Work, number: int, tokens: Array, held_out: Array) -> dict[str, Tally]:
    block, names = work.block(number), work.scratch.index("anchor_names")
    keys, name_ids = block["word_keys"], work.scratch.array("anchor_name_ids")
    flags = (tokens & (IS_CAPITAL | IN_PHRASE)).astype(np.int64)
    table = np.bincount(
        (tokens >> TOKEN_BITS).astype(np.int64) * 8 + held_out * 4 + flags, minlength=len(keys) * 8
    )
    table = table.reshape(-1, 2, 4)

    def tally(ids: Array, counts: Array) -> Tally:
        return Tally((ids[ids >= 0, None] * 2 + [0, 1]).ravel(), counts[ids >= 0].ravel())

    found = np.empty(len(tokens) * (COUNTED_NAME_WORDS - 1), np.int64)
    found = found[: _find_names(tokens, held_out, keys, block["word_powers"], names.arrays, found)]
    phrases = Tally.of(name_ids[found >> 1] * 2 + (found & 1))
    words = work.tables.index("words").find(keys)
    single = tally(pick(name_ids, names.find(keys), -1), table.sum(axis=2))
    return {
        "word_count": tally(words, table.sum(axis=2)),
        # Capitals say something only inside a phrase, not at the start of a sentence.
        "word_inner": tally(words, table[:, :, IN_PHRASE] + table[:, :, IN_PHRASE | IS_CAPITAL]),
        "word_capital": tally(words, table[:, :, IN_PHRASE | IS_CAPITAL]),
        "name_count": Tally(np.append(single.ids, phrases.ids), np.append(single.counts, phrases.counts)),
    }


def spill_terms(work: Work, tables: list[Table], number: int) -> dict[str, Tally]:
    block, pages = work.block(number), BlockPages.read(work, number)
    tokens, parts = block["tokens"], block["parts"]
    label, lead, body, end = parts[0:-1:3], parts[1::3], parts[2::3], parts[3::3]
    terms = pick(work.tables.array("word_term"), work.tables.index("words").find(block["word_keys"]), -1)
    terms = terms[tokens >> TOKEN_BITS]

    def rows(entities: Array, page: Array | slice, starts: Array, ends: Array) -> Array:
        lengths = np.where(entities >= 0, np.maximum(ends - starts, 0), 0)
        held_out = np.repeat(pages.held_out[page], lengths)
        return pairs(np.repeat(entities, lengths), terms[ranges(starts, lengths)], held_out)

    page, start, stop = pages.link_page, block["link_start"], block["link_end"]
    # The draw depends on the link's page and place alone, so it is the same however the dump is cut into blocks.
    draw = ((block["title_key"][page] + (start - lead[page]).astype(np.uint64)) * MULTIPLIER) >> np.uint64(32)
    links = pick(work.views[1].array("entity_links"), pages.link_target)
    sampled = np.where(draw / 2**32 * links < SAMPLED_ANCHORS, pages.link_target, -1)
    every = slice(None)
    leads = rows(pages.entity, every, lead, body)
    before = rows(sampled, page, np.maximum(start - WINDOW, lead[page]), start)
    after = rows(sampled, page, stop, np.minimum(stop + WINDOW, end[page]))
    labels = [rows(pages.resolved, every, label, lead), rows(pages.entity[page], page, start, stop)]
    for table, found in zip(tables, ([leads, before, after], [leads], labels), strict=True):
        table.spill(work).write(np.concatenate(found))

    running = np.where(pages.entity >= 0, end - lead, 0)
    return _count(work, number, tokens[ranges(lead, running)], np.repeat(pages.held_out, running))
