"""Tables with a row for each entity: its links, categories, title hints and terms."""

from dataclasses import dataclass

import numpy as np

from onomast.arrays import Array, Counts, EntityIds, Mask, Rows, Scores, TermIds, offsets, pack
from onomast.kb import layout
from onomast.kb.building.spill import Spill, counted_pairs, is_held_out, join_files
from onomast.kb.building.work import Work
from onomast.kb.layout import Folder
from onomast.kb.term_rows import coded


@dataclass(frozen=True)
class SpilledTable:
    name: str
    rows: int
    """An estimate of the rows to group."""
    most_terms: int | None = None
    """Set for a table of terms with counts, which keeps each entity's weightiest by TF-IDF."""

    def spill(self, work: Work) -> Spill:
        return Spill(
            work.spills / self.name, np.dtype(np.uint64), len(work.tables.array("page_id")), self.rows
        )


def _weightiest(entities: EntityIds, terms: TermIds, counts: Counts, idf: Scores, most: int) -> Mask:
    """Which entries to keep. Each entity's cut-off comes of a plain sort, much quicker than an argsort."""
    lengths = np.bincount(entities)
    over = np.flatnonzero(lengths[entities] > most)
    # Positive floats sort as their bits do. The last twelve bits give way to the term's, to break ties.
    weights = (counts[over] * idf[terms[over]]).astype(np.float32).view(np.uint32).astype(np.int64)
    ranks = pack(entities[over], (weights & ~0xFFF) | (terms[over] & 0xFFF))
    long = lengths[lengths > most]
    keep = np.ones(len(entities), bool)
    keep[over] = ranks >= np.repeat(np.sort(ranks)[np.cumsum(long) - most], long)
    return keep


def group_table(work: Work, table: SpilledTable, part: int) -> None:
    spill = table.spill(work)
    first, last = spill.bounds(part)
    rows = spill.consume(part)
    rows.sort()
    for view, kept in zip(work.views, (rows, rows[~is_held_out(rows)]), strict=True):
        entities, values, counts = counted_pairs(kept)
        entities -= first
        parts: dict[str, Array] = {}
        if table.most_terms is None:
            grouped = Rows(offsets(np.bincount(entities, minlength=last - first)), values.astype(np.int32))
        else:
            parts["total"] = np.bincount(entities, counts, last - first).astype(np.int32)
            keep = _weightiest(entities, values, counts, view.array("idf"), table.most_terms)
            ptr = offsets(np.bincount(entities[keep], minlength=last - first))
            grouped = coded(Rows(ptr, layout.pack_terms(values[keep], counts[keep])))
        parts |= {"lengths": grouped.lengths, "data": grouped.data}
        Folder(spill.path / view.path.name).save(**{f"{name}.{part}": array for name, array in parts.items()})


def join_parts(spill: Spill, view: Folder, name: str, extras: dict[str, str]) -> None:
    """Put a spill's grouped parts together as the rows `name`, and each extra array under its given name."""
    parts = Folder(spill.path / view.path.name)
    lengths = np.concatenate([np.load(parts.file(f"lengths.{part}")) for part in spill.parts])
    view.save(**{f"{name}.ptr": offsets(lengths)})
    for source, target in ({"data": f"{name}.data"} | extras).items():
        join_files([parts.file(f"{source}.{part}") for part in spill.parts], view.file(target))


def join_table(work: Work, table: SpilledTable, view: Folder) -> None:
    join_parts(
        table.spill(work), view, table.name, {"total": f"{table.name}.total"} if table.most_terms else {}
    )
