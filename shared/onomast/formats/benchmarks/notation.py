"""The many ways in which gold and answers write a link, a type and a confidence."""

import math
import re
import unicodedata
from typing import get_args
from urllib.parse import unquote

from onomast.formats.benchmarks.nif import OWN_ENTITY
from onomast.formats.tables.rows import Row
from onomast.records import EntityType

FOUND_ID = re.compile(r"(.+):([0-9]{1,12})-([0-9]{1,12})", re.S)
"""A document and a span, as in the id of a name that was found."""
WIKIDATA = re.compile(r"(?:https?://(?:www\.)?wikidata\.org/(?:wiki|entity)/|wd:)(Q[0-9]+)")
ARTICLE = re.compile(
    r"https?://(?:(?:[\w-]+\.)?dbpedia\.org/(?:resource|page)/|[^/]+/wiki/|[^?]+?/index\.php(?:/|\?title=))(.+)"
    f"|{OWN_ENTITY}(.+)"
)
TYPES: dict[str, EntityType] = {
    **{each.lower(): each for each in get_args(EntityType)},
    **dict.fromkeys(("person", "pers"), "PER"),
    **dict.fromkeys(("organisation", "organization", "company", "corporation", "group"), "ORG"),
    **dict.fromkeys(("populatedplace", "city", "country"), "GPE"),
    **dict.fromkeys(("location", "place", "fac", "facility"), "LOC"),
}


def as_link(written: str) -> str:
    if item := WIKIDATA.fullmatch(written):
        return item[1]
    if article := ARTICLE.fullmatch(written):
        written = unquote(article[1] or article[2])
    return "_".join(unicodedata.normalize("NFC", written).split())


def as_type(written: object) -> EntityType | None:
    """It may be a class's address, such as http://dbpedia.org/ontology/Person."""
    word = re.split("[/#]", written)[-1].strip().lower() if isinstance(written, str) else ""
    return None if word in ("", "ukn") else TYPES.get(word, "UKN")


def confidence_of(row: Row) -> float:
    try:
        value = float(str(row.get("confidence")).replace(",", "."))
    except ValueError:  # A gold file has other things in its last column.
        return 0.0
    return value if math.isfinite(value) else 0.0
