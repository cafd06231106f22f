"""The entities, and what every title resolves to."""

from dataclasses import dataclass

import numpy as np

from onomast.arrays import Array, Indexes, KeyIndex, Keys, Mask, Rows, offsets, pick, run_starts
from onomast.errors import InputError
from onomast.kb import tables
from onomast.kb.building.scan import ARTICLE, DISAMBIGUATION, REDIRECT
from onomast.kb.building.work import Work

NOTHING = -1
Targets = Array
"""What titles resolve to: an entity (0 up), NOTHING, or the k-th disambiguation page (-2 - k)."""


def _follow(targets: Indexes, is_redirect: Mask) -> Indexes:
    """The page at the end of each page's redirect chain; -1 for a loop or a missing target."""
    ends = np.where(is_redirect, targets, np.arange(len(targets)))
    for _ in range(len(targets).bit_length()):
        further = pick(ends, ends, -1)
        if np.array_equal(further, ends):
            break
        ends = further
    return np.where(pick(is_redirect, ends, True), -1, ends)


def resolve_pages(work: Work, blocks: int) -> None:
    """Number the entities in the order of their title keys, so ids do not depend on the dump's order."""

    def column(name: str) -> Array:
        return np.concatenate(work.column(name, blocks))

    kind_parts = work.column("kind", blocks)
    if not any((kinds == ARTICLE).any() for kinds in kind_parts):
        raise InputError("The dump holds no articles. Use a pages-articles dump.")
    keys, page_ids = column("title_key"), column("page_id")
    # Of pages that share a title, as in overlapping shards, the newest stands.
    order = np.lexsort((-page_ids, keys))
    pages = order[run_starts(keys[order])]
    titles, kinds = KeyIndex.of(keys[pages]), np.concatenate(kind_parts)[pages]

    own = np.full(len(pages), NOTHING, np.int32)
    own[kinds == ARTICLE] = np.arange((kinds == ARTICLE).sum())
    own[kinds == DISAMBIGUATION] = -2 - np.arange((kinds == DISAMBIGUATION).sum())
    resolved = pick(own, _follow(titles.find(column("redirect_key")[pages]), kinds == REDIRECT), NOTHING)
    page_resolved = np.full(len(keys), NOTHING, np.int32)
    page_resolved[pages] = resolved

    block_ptr = offsets([len(part) for part in kind_parts])
    listed_pages = [part + block_ptr[block] for block, part in enumerate(work.column("listed_page", blocks))]
    listing = -2 - page_resolved[np.concatenate(listed_pages)]
    listed = pick(resolved, titles.find(column("listed_target")), NOTHING)
    keep = (listing >= 0) & (listed >= 0)

    entity_pages = pages[kinds == ARTICLE]
    work.scratch.save(
        block_ptr=block_ptr,
        page_resolved=page_resolved,
        listed=Rows.grouped(listing[keep], listed[keep], int((kinds == DISAMBIGUATION).sum())),
        **{name: column(name)[entity_pages] for name in ("type", "fine_type", "first_word", "last_word")},
    )
    work.tables.save(
        title_index=titles,
        title_entity=resolved,
        redirects=np.bincount(
            resolved[(kinds == REDIRECT) & (resolved >= 0)], minlength=len(entity_pages)
        ).astype(np.int32),
    )
    for table in (table for table in tables.FIXED if table.scanned):
        if table.shape == "rows":
            work.tables.save(**{table.name: _strings(work, table.name, blocks).take(entity_pages)})
        else:
            work.tables.save(**{table.name: column(table.name)[entity_pages]})


def _strings(work: Work, name: str, blocks: int) -> Rows:
    parts = zip(work.column(f"{name}_ptr", blocks), work.column(f"{name}_data", blocks), strict=True)
    return Rows.stacked([Rows(ptr, data) for ptr, data in parts])


def number_categories(work: Work, blocks: int) -> None:
    seen: dict[int, str] = {}
    for number in range(blocks):
        block = work.block(number)
        titles = Rows(block["category_title_ptr"], block["category_title_data"])
        seen.update(zip(block["category_key"].tolist(), titles.strings(), strict=True))
    keys = sorted(seen)
    work.scratch.save(categories=KeyIndex.of(np.array(keys, np.uint64)))
    work.tables.save(category_titles=Rows.of_strings(seen[key] for key in keys))


def resolve_titles(work: Work, keys: Keys) -> Targets:
    return pick(work.tables.array("title_entity"), work.tables.index("title_index").find(keys), NOTHING)


@dataclass(frozen=True)
class BlockPages:
    """A block's pages, resolved."""

    resolved: Targets
    entity: Targets
    """-1 for redirects too: the entity that the page's own text belongs to."""
    held_out: Mask
    link_page: Indexes
    """By link, like `link_target`. The others are by page."""
    link_target: Targets

    @classmethod
    def read(cls, work: Work, number: int) -> "BlockPages":
        block, ptr = work.block(number), work.scratch.array("block_ptr")
        resolved = work.scratch.array("page_resolved")[ptr[number] : ptr[number + 1]]
        entity = np.where(block["kind"] == ARTICLE, resolved, NOTHING)
        link_page = Rows(block["link_ptr"], block["link_target"]).owners
        targets = np.where(entity[link_page] >= 0, resolve_titles(work, block["link_target"]), NOTHING)
        return cls(resolved, entity, pick(work.scratch.array("held_out"), entity, False), link_page, targets)
