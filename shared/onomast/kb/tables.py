"""Every table of a KB, with its dtype and meaning. Building, opening and upgrading go by these lists."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import DTypeLike

from onomast.arrays import Array, KeyIndex, Rows
from onomast.kb.layout import FORM, SENSE, Folder

Shape = Literal["array", "rows", "index"]
"""A value for each id, a ragged row for each id, or a `KeyIndex` that gives the ids."""
_SUFFIXES = {"array": ("",), "rows": (".ptr", ".data"), "index": (".keys", ".directory")}


@dataclass(frozen=True)
class Table:
    name: str
    shape: Shape
    dtype: DTypeLike
    meaning: str
    since: int = 1
    """The first format that has it. An upgrade leaves it empty, unless it can be made from the others."""
    scanned: bool = False
    """The scan of the dump gives it for each page, under this name, and the articles' entries are kept."""

    coded: bool = False
    """Its rows may be stored as bytes, which `term_rows` reads."""

    @property
    def files(self) -> list[str]:
        return [f"{self.name}{suffix}.npy" for suffix in _SUFFIXES[self.shape]]


FIXED = (
    Table("titles", "rows", np.uint8, "By entity: its title, in UTF-8.", scanned=True),
    Table("page_id", "array", np.int64, "By entity: its page's id in the wiki.", scanned=True),
    Table("descriptions", "rows", np.uint8, "By entity: its page's short description.", 2, scanned=True),
    Table("redirects", "array", np.int32, "By entity: how many redirects lead to it."),
    Table("reference_ids", "rows", np.uint8, "By entity: its id in the reference KB, or nothing."),
    Table("category_titles", "rows", np.uint8, "By category: its title."),
    Table("title_index", "index", np.uint64, "The exact keys of all titles, which number the pages."),
    Table("title_entity", "array", np.int32, "By page: the entity that it leads to, or a negative number."),
    Table("names", "index", np.uint64, "The folded keys of the dictionary's names, which number them."),
    Table("words", "index", np.uint64, "The folded keys of the vocabulary's words, which number them."),
    Table("word_term", "array", np.int32, "By word: the term of its stem. -1 for a stop word."),
    Table("given_name", "array", np.float32, "By word: the share of people among titles that begin with it."),
    Table("surname", "array", np.float32, "By word: the share of people among titles that end with it."),
)
"""In `tables/`."""

STATISTICS = (
    Table("senses", "rows", SENSE, "By name: its entities, the one that it titles first and then by links."),
    Table("name_links", "array", np.int32, "By name: how often it is a link."),
    Table("name_count", "array", np.float32, "By name: how often it stands in text. 0 if never a link."),
    Table("entity_links", "array", np.int32, "By entity: how many links lead to it."),
    Table("entity_names", "array", np.int32, "By entity: how many names it has."),
    Table("types", "array", np.uint8, "By entity: PERSON, ORGANISATION, PLACE, OTHER or UNTYPED."),
    Table("fine_types", "array", np.uint8, "By entity: the `FineType` that its page gives evidence of.", 2),
    Table("in_links", "rows", np.int32, "By entity: the entities that link to it, ascending."),
    Table("out_links", "rows", np.int32, "By entity: the entities that it links to, ascending."),
    Table("categories", "rows", np.int32, "By entity: its categories, ascending."),
    Table("hints", "rows", np.int32, "By entity: the `hint_values` of its titles' qualifiers, ascending."),
    Table("contexts", "rows", np.uint32, "By entity: terms of its lead and around its anchors.", coded=True),
    Table("leads", "rows", np.uint32, "By entity: terms of its lead.", coded=True),
    Table("labels", "rows", np.uint32, "By entity: terms of its titles, categories and anchors.", coded=True),
    Table("contexts.total", "array", np.int32, "By entity: the count of its contexts' terms before pruning."),
    Table("leads.total", "array", np.int32, "By entity: the count of its lead's terms before pruning."),
    Table("labels.total", "array", np.int32, "By entity: the count of its labels' terms before pruning."),
    Table("word_count", "array", np.float32, "By word: how often it stands in text."),
    Table("capitalised", "array", np.float32, "By word: the share of its uses in a phrase with a capital."),
    Table("idf", "array", np.float32, "By term: minus the logarithm of its share of all terms."),
)
"""In `statistics/`, and again in `training/` without what the held-out articles say."""

OWN = (
    Table("ids", "rows", np.uint8, "By row: the user's id. Rows are in the order of their ids."),
    Table("names", "rows", np.uint8, "By row: its name."),
    Table("types", "array", np.uint8, "By row: the `FineType` that the user gave."),
    Table("twins", "array", np.int64, "The entities of Wikipedia that a row is the same as, ascending."),
    Table("twin_rows", "array", np.int64, "By twin: that row."),
    Table("name_index", "index", np.uint64, "The folded keys of names and aliases, which number them."),
    Table("senses", "rows", SENSE, "By name: its entities."),
    Table("words", "index", np.uint64, "The keys of the descriptions' words that the dump lacks."),
    Table("word_term", "array", np.int32, "By such a word: its term, which may lie past the dump's."),
    Table("terms", "rows", np.uint32, "By row: packed terms of its name and description."),
    Table("totals", "array", np.int32, "By row: the count of those terms."),
    Table("aliases", "rows", np.uint8, "By row: its aliases, with a NUL between them.", 3),
    Table("row_entity", "array", np.int32, "By row: its twin, or else its own number as an entity.", 3),
    Table("row_article", "array", np.int32, "By row: the article that it is or may be, or -1.", 3),
    Table("is_person", "array", np.bool_, "By row: whether its names are read as a person's.", 3),
    Table("is_described", "array", np.bool_, "By row: whether it has a description.", 3),
    Table("id_index", "index", np.uint64, "The exact keys of the ids, which number them.", 3),
    Table("id_row", "array", np.int32, "By such a number: the row.", 3),
    Table("form_index", "index", np.uint64, "The keys of every form under which a row is sought.", 3),
    Table("forms", "rows", FORM, "By form: the rows that have it.", 3),
)
"""In a revision's folder under `own/`."""

WIKIDATA = (
    Table("entity_item", "array", np.uint32, "By entity: the number after the Q of its Wikidata id, or 0."),
    Table("items", "array", np.uint32, "The numbers of the items that have an entity, ascending."),
    Table("item_entity", "array", np.int32, "By position in `items`: the entity."),
    Table("item_descriptions", "rows", np.uint8, "By entity: the short description in page_props."),
)
"""In a revision's folder under `wikidata/`."""


class Tables:
    """Declared tables, mapped from their files."""

    def __init__(self) -> None:
        self.arrays: dict[str, Array] = {}
        self.rows: dict[str, Rows] = {}
        self.indexes: dict[str, KeyIndex] = {}

    def map(self, folder: Folder, tables: Iterable[Table]) -> "Tables":
        for table in tables:
            if table.shape == "array":
                values = self.arrays[table.name] = folder.array(table.name)
            elif table.shape == "rows":
                values = self.rows.setdefault(table.name, folder.rows(table.name)).data
            else:
                values = self.indexes.setdefault(table.name, folder.index(table.name)).keys
            if values.dtype != table.dtype and not (table.coded and values.dtype == np.uint8):
                raise ValueError(f"{folder.file(table.name)} holds {values.dtype}, not {table.dtype}")
        return self
