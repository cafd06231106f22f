"""The dictionary from names to entities (Barrena et al., section 2)."""

from collections.abc import Callable
from functools import partial

import numpy as np

from onomast.arrays import Array, Counts, Indexes, KeyIndex, Mask, Rows, offsets, pack, pick, run_starts
from onomast.kb import layout
from onomast.kb.building.entity_tables import join_parts
from onomast.kb.building.pages import BlockPages
from onomast.kb.building.scan import LOWER_CASE, UPPER_CASE
from onomast.kb.building.spill import HASHES, PART_ROWS, Spill
from onomast.kb.building.work import Totals, Work
from onomast.kb.layout import Folder
from onomast.kb.types import PERSON

_ROW = np.dtype([("key", "<u8"), ("entity", "<i4"), ("source", "u1"), ("case", "u1"), ("held_out", "?")])
NameRows = Array
"""Of `_ROW`: one for each time that the dump gives an entity a name."""
_LINK = 128
"""The `source` of an anchor, past the bits in `layout`."""
_WELL_KNOWN = 8
"""Links."""
MAX_SENSES = 500
"""Entities kept for a name. They are its most linked ones, and linking reads far fewer."""


def name_spill(work: Work, totals: Totals) -> Spill:
    return Spill(
        work.spills / "names", _ROW, HASHES, 3 * (totals.links + len(work.scratch.array("page_resolved")))
    )


def _write(work: Work, spill: Spill, *columns: Array | int) -> None:
    rows = np.zeros(np.broadcast(*columns).size, _ROW)
    for field, column in zip(_ROW.names or (), columns, strict=True):
        rows[field] = column
    rows = rows[rows["key"] != 0]
    # A name that leads to a disambiguation page stands for every entity that the page lists.
    ambiguous = rows[rows["entity"] < -1]
    ambiguous["source"], ambiguous["case"] = layout.DISAMBIGUATION, 0
    ambiguous = np.unique(ambiguous)
    listed = work.scratch.rows("listed").take(-2 - ambiguous["entity"])
    ambiguous = ambiguous[listed.owners]
    ambiguous["entity"] = listed.data
    spill.write(np.concatenate([rows[rows["entity"] >= 0], ambiguous]))


def spill_names(work: Work, spill: Spill, number: int, pages: BlockPages) -> None:
    block = work.block(number)
    page, source = block["name_page"], block["name_source"]
    from_text = (source == layout.BOLD) & pages.held_out[page]
    _write(work, spill, block["name_key"], pages.resolved[page], source, 0, from_text)
    _write(
        work,
        spill,
        block["link_name"],
        pages.link_target,
        _LINK,
        block["link_case"],
        pages.held_out[pages.link_page],
    )


def spill_surnames(work: Work, spill: Spill) -> None:
    """A person goes by the last word of their title, and a well-known one by the first too."""
    everywhere, in_training = (view.array("types") == PERSON for view in work.views)
    people = np.flatnonzero(everywhere | in_training)
    known = people[work.views[1].array("entity_links")[people] >= _WELL_KNOWN]
    for edge, some in (("last_word", people), ("first_word", known)):
        _write(work, spill, work.scratch.array(edge)[some], some, layout.SURNAME, 0, ~in_training[some])


def _senses(rows: NameRows, names: Indexes, name_count: int, popularity: Counts) -> tuple[Rows, Counts]:
    """Each name's entities, the one that it titles first and then by links, and its total of links.

    `names` has the name of each row, and the rows are sorted by name and entity. `popularity` is by entity.
    """
    starts = run_starts(pack(names, rows["entity"]))
    senses = np.zeros(len(starts), layout.SENSE)
    senses["entity"] = rows["entity"][starts]
    senses["sources"] = np.bitwise_or.reduceat(rows["source"], starts) & (_LINK - 1)
    for field, counted in [
        ("links", rows["source"] == _LINK),
        ("lower", rows["case"] == LOWER_CASE),
        ("upper", rows["case"] == UPPER_CASE),
    ]:
        senses[field] = np.add.reduceat(counted, starts, dtype=np.int32)
    names = names[starts]
    weak = np.isin(senses["sources"], (layout.SURNAME, layout.BOLD, layout.SHORT_TITLE))
    order = np.lexsort(
        (
            -pick(popularity, senses["entity"]),
            weak,
            -senses["links"],
            senses["sources"] & layout.EXACT == 0,
            names,
        )
    )
    everything = Rows(offsets(np.bincount(names, minlength=name_count)), senses[order])
    links = np.bincount(names, senses["links"], name_count).astype(np.int32)
    return everything.take(np.arange(name_count), MAX_SENSES), links


def group_names(work: Work, spill: Spill, part: int) -> None:
    rows = spill.consume(part)
    rows = rows[np.argsort(rows["key"])]
    starts = run_starts(rows["key"])
    keys = rows["key"][starts]
    names = np.repeat(np.arange(len(keys)), np.diff(starts, append=len(rows)))
    rows = rows[np.argsort(pack(names, rows["entity"]), kind="stable")]
    Folder(spill.path / layout.TABLES).save(**{f"keys.{part}": keys})
    selections: list[slice | Mask] = [slice(None), ~rows["held_out"]]
    for view, kept in zip(work.views, selections, strict=True):
        senses, links = _senses(rows[kept], names[kept], len(keys), view.array("entity_links"))
        parts = {"lengths": senses.lengths, "data": senses.data, "name_links": links}
        Folder(spill.path / view.path.name).save(**{f"{name}.{part}": array for name, array in parts.items()})


def joins(work: Work, spill: Spill) -> list[Callable[[], None]]:
    """The tasks that put the grouped parts together."""
    return [partial(_index_names, work, spill), *(partial(_join_senses, spill, view) for view in work.views)]


def _index_names(work: Work, spill: Spill) -> None:
    parts = Folder(spill.path / layout.TABLES)
    keys = np.concatenate([np.load(parts.file(f"keys.{part}")) for part in spill.parts])
    work.tables.save(names=KeyIndex.of(keys))


def _join_senses(spill: Spill, view: Folder) -> None:
    join_parts(spill, view, "senses", {"name_links": "name_links"})
    entities, names = view.array("senses.data")["entity"], np.zeros_like(view.array("entity_links"))
    for start in range(0, len(entities), PART_ROWS):
        names += np.bincount(entities[start : start + PART_ROWS], minlength=len(names))
    view.save(entity_names=names)


def index_anchors(work: Work) -> None:
    """The names that are ever linked, whose occurrences in running text the next phase counts."""
    linked = np.flatnonzero(work.views[0].array("name_links"))
    anchors = KeyIndex.of(work.tables.index("names").keys[linked])
    work.scratch.save(anchor_names=anchors, anchor_name_ids=linked)
