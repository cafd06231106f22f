"""Which columns of a user's table hold the ids, the names and the rest."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from onomast.errors import InputError, quoted
from onomast.formats.tables.rows import Columns

_NAMES = ("name", "label", "full_name", "entity_name", "display_name")
_NAMES_OF_A_KIND = tuple(
    f"{kind}{name}"
    for name in ("_name", "")
    for kind in ("company", "organisation", "organization", "account", "product")
)
_SURNAMES = ("last_name", "surname", "family_name")
_USUAL = Columns(
    {
        "id": ("id", "entity_id", "own_id"),
        "name": _NAMES,
        "name_of_a_kind": _NAMES_OF_A_KIND,
        "given_name": ("first_name", "given_name", "forename"),
        "surname": _SURNAMES,
        "aliases": ("aliases", "alias", "other_names"),
        "description": ("description", "text"),
        "type": ("type", "entity_type"),
        "same_as": ("same_as", "wikipedia", "wikipedia_title", "wikidata", "wikidata_id"),
        "page": ("matched_page",),
        "exported": ("exported",),
    },
    required=(),
)
_LIKE_AN_ID = re.compile(r"(?i:(?:.*[\W_])?(?:id|sku|ticker|symbol))|.*[a-z]I[dD]")


class Fields(Struct, frozen=True):
    """The user's choices. What is left empty is told by the headings."""

    id: str | None = None
    names: Sequence[str] = ()
    """Joined by spaces."""
    aliases: Sequence[str] = ()
    descriptions: Sequence[str] = ()
    type: str | None = None
    """No heading, but the type of every row that gives none."""

    @property
    def header(self) -> Columns:
        """What tells the header among a table's first rows."""
        names = tuple(self.names[:1]) or (*_NAMES, *_NAMES_OF_A_KIND, *_SURNAMES)
        usual = {field: _USUAL.names[field] for field in ("id", "aliases")}
        return Columns({"name": names} | usual, ("name",), "--name-field chooses the column of names. ")


class Layout(NamedTuple):
    """The headings of each part of an entity."""

    id: str | None
    names: list[str]
    aliases: list[str]
    descriptions: list[str]
    type: str | None
    same_as: str | None
    page: str | None
    exported: str | None
    is_of_people: bool
    """The name comes as a given name and a surname."""


def layout_of(headings: list[str], fields: Fields, label: str, *, ids: bool) -> Layout:
    """Without `ids`, no column of them is looked for."""
    usual = {field: headings[at] for field, at in _USUAL.match(headings).items()}

    def chosen(given: Sequence[str], field: str) -> list[str]:
        found = Columns({name: (name,) for name in given}, ()).match(headings)
        if lacking := [name for name in given if name not in found]:
            raise InputError(f"{label} has no column {quoted(lacking[0])}. It has {_listed(headings)}.")
        return [headings[found[name]] for name in given] or list(filter(None, [usual.get(field)]))

    names = chosen(fields.names, "name") or _other_names(usual, label)
    id = chosen([fields.id] if fields.id else [], "id") or _other_ids(headings, usual, label) if ids else []
    return Layout(
        id[0] if id else None,
        names,
        chosen(fields.aliases, "aliases"),
        chosen(fields.descriptions, "description"),
        usual.get("type"),
        usual.get("same_as"),
        usual.get("page"),
        usual.get("exported"),
        is_of_people=names[-1:] == [usual.get("surname")],
    )


def _listed(headings: Sequence[str]) -> str:
    return ", ".join(map(quoted, headings))


def _other_names(usual: dict[str, str], label: str) -> list[str]:
    person = [usual[field] for field in ("given_name", "surname") if field in usual and "surname" in usual]
    if "name_of_a_kind" not in usual:
        return person
    if person:
        options = (
            " ".join(f"--name-field {quoted(x)}" for x in some)
            for some in ([usual["name_of_a_kind"]], person)
        )
        raise InputError(f"{label} has two kinds of names. Choose with {' or with '.join(options)}.")
    return [usual["name_of_a_kind"]]


def _other_ids(headings: list[str], usual: dict[str, str], label: str) -> list[str]:
    found = [
        heading for heading in headings if _LIKE_AN_ID.fullmatch(heading) and heading not in usual.values()
    ]
    if len(found) > 1:
        raise InputError(f"{label} has several columns of ids: {_listed(found)}. Choose one with --id-field.")
    return found
