"""What a block's pages say of each other: links, categories and title hints."""

import numpy as np

from onomast.arrays import Indexes, Rows
from onomast.kb import layout
from onomast.kb.building.dictionary import spill_names
from onomast.kb.building.entity_tables import SpilledTable
from onomast.kb.building.pages import BlockPages
from onomast.kb.building.spill import Spill, pairs
from onomast.kb.building.work import Totals, Work


def graph_tables(totals: Totals) -> list[SpilledTable]:
    shares = {"in_links": 1, "out_links": 1, "categories": 4, "hints": 20}
    return [SpilledTable(name, totals.links // share) for name, share in shares.items()]


def spill_graph(work: Work, totals: Totals, names: Spill, number: int) -> Indexes:
    """Returns entity * 2 + held out, for each link."""
    block, pages = work.block(number), BlockPages.read(work, number)
    spill_names(work, names, number, pages)
    sources, targets, held_out = (
        pages.entity[pages.link_page],
        pages.link_target,
        pages.held_out[pages.link_page],
    )
    others = np.where(targets == sources, -1, targets)
    in_category = Rows(block["category_ptr"], block["category_key"]).owners
    categories = work.scratch.index("categories").find(block["category_key"])
    rows = {
        "in_links": pairs(others, sources, held_out),
        "out_links": pairs(sources, others, held_out),
        "categories": pairs(pages.entity[in_category], categories, pages.held_out[in_category]),
        "hints": pairs(pages.resolved[block["hint_page"]], layout.hint_values(block["hint_key"]), False),
    }
    for table in graph_tables(totals):
        table.spill(work).write(rows[table.name])
    counted: Indexes = (targets * 2 + held_out)[targets >= 0]
    return counted
