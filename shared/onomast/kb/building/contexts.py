"""What a block's words say: entities' contexts and labels, word frequencies, and how often names occur."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from onomast.arrays import Array, Counts, EntityIds, Indexes, KeyIndex, Keys, Mask, pick, ranges, run_starts
from onomast.kb.building.block_text import IN_PHRASE, IS_CAPITAL, TOKEN_BITS, StoredTokens
from onomast.kb.building.entity_tables import SpilledTable
from onomast.kb.building.pages import BlockPages
from onomast.kb.building.spill import HASHES, TableRows, pairs, top_half
from onomast.kb.building.work import Totals, Work, by_view
from onomast.kb.layout import COUNTED_NAME_WORDS, HELD_OUT, WINDOW
from onomast.kernels import kernel
from onomast.languages.folding import MULTIPLIER

SAMPLED_ANCHORS = 300
"""About this many of an entity's anchors give it contexts, which bounds the rows for all of Wikipedia."""


def term_tables(work: Work, totals: Totals) -> list[SpilledTable]:
    sampled = int(np.minimum(work.views[0].array("entity_links"), SAMPLED_ANCHORS).sum())
    leads = min(totals.words, 80 * len(work.tables.array("page_id")))
    labels = 2 * totals.links + 3 * len(work.scratch.array("page_resolved"))
    return [
        SpilledTable("contexts", 35 * sampled + leads, 384),
        SpilledTable("leads", leads, 96),
        SpilledTable("labels", labels, 96),
    ]


@dataclass(frozen=True)
class Tally:
    """Counts by id * 2 + held out."""

    ids: Indexes
    counts: Counts

    @classmethod
    def of(cls, ids: Indexes) -> "Tally":
        ordered = np.sort(ids)
        starts = run_starts(ordered)
        return cls(ordered[starts], np.diff(starts, append=len(ordered)))


@kernel
def _list_phrases(tokens: StoredTokens, keys: Keys, powers: Keys, phrases: Keys, firsts: Indexes) -> int:
    """List every run of two or more words that could be a name, and return how many there are.

    Reads `keys` and `powers` by the block's words. Writes each run's key to `phrases`, and its first token
    to `firsts`.
    """
    count = 0
    for first in range(len(tokens)):
        key = keys[tokens[first] >> TOKEN_BITS]
        for last in range(first + 1, min(first + COUNTED_NAME_WORDS, len(tokens))):
            if not tokens[last] & IN_PHRASE:
                break
            word = tokens[last] >> TOKEN_BITS
            key = key * powers[word] + keys[word]
            phrases[count], firsts[count] = key, first
            count += 1
    return count


def _count_phrases(
    block: Mapping[str, Array], names: KeyIndex, tokens: StoredTokens, held_out: Mask
) -> Tally:
    most = len(tokens) * (COUNTED_NAME_WORDS - 1)
    phrases, firsts = np.empty(most, np.uint64), np.empty(most, np.int32)
    ids = names.find(
        phrases[: _list_phrases(tokens, block["word_keys"], block["word_powers"], phrases, firsts)]
    )
    found = np.flatnonzero(ids >= 0)
    return Tally.of(ids[found] * 2 + held_out[firsts[found]])


def _count(
    work: Work, block: Mapping[str, Array], words: Indexes, tokens: StoredTokens, held_out: Mask
) -> dict[str, Tally]:
    """Tallies of words by their ids, and of names by their place in `anchor_names`.

    `words` has the KB's id for each of the block's words, and `held_out` has an entry for each token.
    """
    keys, names = block["word_keys"], work.scratch.index("anchor_names")
    # A table of counts by word, by held out or not, and by the token's two flags.
    cells = (tokens >> TOKEN_BITS).astype(np.int64) * 8 + held_out * 4 + (tokens & (IS_CAPITAL | IN_PHRASE))
    table = np.bincount(cells, minlength=len(keys) * 8).reshape(-1, 2, 4)
    uses = table.sum(axis=2)

    def tally(ids: Indexes, counts: Counts) -> Tally:
        word, side = np.nonzero(counts * (ids >= 0)[:, None])
        return Tally(ids[word] * 2 + side, counts[word, side])

    single, phrases = tally(names.find(keys), uses), _count_phrases(block, names, tokens, held_out)
    return {
        "words": tally(words, uses),
        # Capitals say something only inside a phrase, not at the start of a sentence.
        "inner": tally(words, table[:, :, IN_PHRASE] + table[:, :, IN_PHRASE | IS_CAPITAL]),
        "capital": tally(words, table[:, :, IN_PHRASE | IS_CAPITAL]),
        "names": Tally(np.append(single.ids, phrases.ids), np.append(single.counts, phrases.counts)),
    }


def spill_terms(work: Work, tables: list[SpilledTable], number: int) -> dict[str, Tally]:
    block, pages = work.block(number), BlockPages.read(work, number)
    tokens, parts = block["tokens"], block["parts"]
    label, lead, body, end = parts[0:-1:3], parts[1::3], parts[2::3], parts[3::3]
    words, token_words = work.tables.index("words").find(block["word_keys"]), tokens >> TOKEN_BITS
    terms = pick(work.tables.array("word_term"), words, -1)[token_words]
    hidden = pick(work.scratch.array("word_held_out"), words)[token_words]
    hidden |= np.repeat(pages.held_out, end - label)

    def rows(entities: EntityIds, starts: Indexes, ends: Indexes) -> TableRows:
        """Gives each entity the terms of the tokens from its start up to its end."""
        lengths = np.where(entities >= 0, np.maximum(ends - starts, 0), 0)
        places = ranges(starts, lengths)
        return pairs(np.repeat(entities, lengths), terms[places], hidden[places])

    page, start, stop = pages.link_page, block["link_start"], block["link_end"]
    # The draw depends on the link's page and place alone, not on how the dump is cut into blocks.
    draw = top_half((block["title_key"][page] + (start - lead[page]).astype(np.uint64)) * MULTIPLIER) / HASHES
    links = pick(work.views[1].array("entity_links"), pages.link_target)
    sampled = np.where(draw * links < SAMPLED_ANCHORS, pages.link_target, -1)
    leads = rows(pages.entity, lead, body)
    before = rows(sampled, np.maximum(start - WINDOW, lead[page]), start)
    after = rows(sampled, stop, np.minimum(stop + WINDOW, end[page]))
    labels = [rows(pages.resolved, label, lead), rows(pages.entity[page], start, stop)]
    for table, found in zip(tables, ([leads, before, after], [leads], labels), strict=True):
        table.spill(work).write(np.concatenate(found))

    running = np.where(pages.entity >= 0, end - lead, 0)
    return _count(work, block, words, tokens[ranges(lead, running)], np.repeat(pages.held_out, running))


def empty_counts(work: Work) -> dict[str, Counts]:
    """What each block's tallies are added to."""
    sizes = dict.fromkeys(("words", "inner", "capital"), len(work.tables.index("words")))
    sizes["names"] = len(work.scratch.index("anchor_names"))
    return {name: np.zeros(2 * size, np.int64) for name, size in sizes.items()}


def save_counts(work: Work, counts: Mapping[str, Counts]) -> None:
    word_term, anchors = work.tables.array("word_term"), work.scratch.array("anchor_name_ids")
    known = word_term >= 0
    for index, view in enumerate(work.views):
        words, inner, capital, names = (by_view(count)[index] for count in counts.values())
        if view.path.name == HELD_OUT:
            words, inner, capital = (
                c * ~work.scratch.array("word_held_out") for c in (words, inner, capital)
            )
        term_count = np.bincount(word_term[known], words[known], 1)
        name_links = view.array("name_links")
        name_count = np.zeros(len(name_links), np.float32)
        # Only anchors are counted, so a count beside no link would give away a held-out link.
        name_count[anchors] = names * (name_links[anchors] > 0)
        view.save(
            word_count=words.astype(np.float32),
            # The share of a word's uses inside a phrase that are capitalised. An unseen word is a name.
            capitalised=((capital + 0.5) / (inner + 0.5)).astype(np.float32),
            name_count=name_count,
            # The background model is exp(-idf), with add-one smoothing.
            idf=np.log((term_count.sum() + len(term_count) + 1) / (term_count + 1)).astype(np.float32),
        )
