"""From the links that people type to the KB's entities."""

import re
from difflib import SequenceMatcher

import numpy as np
from msgspec.structs import replace

from onomast.corrections.names import WORD, name_key
from onomast.corrections.rows import IGNORE, NIL, Correction, CorrectionsFile, is_keyword, plain_link
from onomast.errors import InputError, quoted
from onomast.kb.base import WIKIDATA_ID, KnowledgeBase
from onomast.kb.titles import bare_title
from onomast.linking.pipeline import Pipeline
from onomast.records import Document, Item, Query

_PUBLIC_ID = re.compile("[EQ][0-9]+")
_SENSES_SEARCHED = 200
_WORDS_SEARCHED = 8
_SHORTEST_START = 3
_PLACES_SCANNED = 20_000
_LONGEST_SEARCH = 200
_TITLES_OFFERED = 3
_FAULTS_SHOWN = 10


def lasting_links(kb: KnowledgeBase, entities: list[int]) -> list[str]:
    """Links that mean the same entities under any `ids`, and in a KB that is built from a later dump."""
    described = kb.describe(np.array(entities, np.int64), "wikipedia")
    links = [entity.link or entity.title for entity in described]
    return [link if entity.own_id else as_title(link) for entity, link in zip(described, links, strict=True)]


def as_title(title: str) -> str:
    """A link that cannot be taken for a keyword or an id, as the titles "Nil" and "Q5" would be."""
    return f"wikipedia:{title}" if is_keyword(plain_link(title)) or _PUBLIC_ID.fullmatch(title) else title


def _entities(pipeline: Pipeline, links: set[str]) -> dict[str, int]:
    """Q5 is a Wikidata id, whatever the job's `ids`, unless it is one of the reference KB's."""
    kb, ids = pipeline.kb, pipeline.settings.ids
    public = set(filter(WIKIDATA_ID.fullmatch, links)) if kb.has_wikidata else set()
    found = kb.entities_of_links(public, "wikidata") if public else {}
    rest = links - (set(found) if ids == "reference" else public)
    return found | (kb.entities_of_links(rest, ids) if rest else {})


def search(pipeline: Pipeline, text: str, limit: int) -> list[int]:
    """The entities that a title, an id or a name may mean, misspelt or not, the likeliest first."""
    kb, text = pipeline.kb, text.strip()[:_LONGEST_SEARCH]
    exact = list(_entities(pipeline, {text}).values())
    typed = " ".join(text.replace("_", " ").split())
    if not (words := WORD.findall(typed)[:_WORDS_SEARCHED]):
        return exact
    names = list(dict.fromkeys([typed, bare_title(typed)]))
    senses = kb.senses(kb.name_keys([*names, *words]), _SENSES_SEARCHED).rows
    # The linker's own candidates bring its speller, and the user's own entities.
    item = Item(Document("", typed), tuple(Query(name, name, "") for name in names))
    listed = [
        each.kb_id if each.kb_id and kb.is_own_id(each.kb_id) else f"wikipedia:{each.title}"
        for answer in pipeline.link([item])
        for each in answer.candidates
    ]
    meant = {
        *senses.data["entity"][: senses.ptr[len(names)]].tolist(),
        *kb.entities_of_links(listed, "wikipedia").values(),
    }
    begun = _titles_begun(kb, typed)
    entities = np.array(sorted({*meant, *begun, *senses.data["entity"].tolist()} - {*exact, -1}), np.int64)
    matcher = SequenceMatcher(b=name_key(typed), autojunk=False)

    def likeness(title: str) -> float:
        matcher.set_seq1(name_key(title))
        return matcher.ratio()

    scores = [
        max(likeness(title), likeness(bare_title(title)), 0.95 * (entity in begun))
        + 0.2 * (entity in meant or entity in begun)
        + 0.03 * np.log1p(links)
        for entity, title, links in zip(
            entities.tolist(), kb.titles(entities), kb.links(entities), strict=True
        )
    ]
    ranked: list[int] = entities[np.argsort(-np.array(scores), kind="stable")].tolist()
    return [*exact, *ranked][:limit]


def _titles_begun(kb: KnowledgeBase, typed: str) -> set[int]:
    """The most linked of those whose title starts so, for someone who is still typing."""
    starts = {typed[0].upper() + typed[1:], typed.title()} if len(typed) >= _SHORTEST_START else ()
    entities = np.array([e for start in starts for e in kb.titles_starting(start, _PLACES_SCANNED)], np.int64)
    return set(entities[np.argsort(-kb.links(entities), kind="stable")][:_SENSES_SEARCHED].tolist())


def unknown_entity(pipeline: Pipeline, link: str) -> str:
    """Why a link is refused, and what may have been meant."""
    if WIKIDATA_ID.fullmatch(link) and not pipeline.kb.has_wikidata:
        return f"{link} is a Wikidata id, and the KB has none. Add them with `onomast kb wikidata`."
    nearest = pipeline.kb.titles(np.array(search(pipeline, link, _TITLES_OFFERED), np.int64))
    offer = f" The nearest titles are {', '.join(map(quoted, nearest))}." if nearest else ""
    return (
        f"the KB has no entity {quoted(link)}.{offer} "
        f"Write a title or an id of the KB, {NIL} for what it lacks, or {IGNORE} for what is no name."
    )


def resolved(pipeline: Pipeline, rows: tuple[Correction, ...]) -> list[Correction | None]:
    """Each row with a lasting link, or None if the KB lacks its entity."""
    entities = _entities(pipeline, {row.link for row in rows if row.names_an_entity})
    lasting = dict(zip(entities, lasting_links(pipeline.kb, list(entities.values())), strict=True))
    return [
        replace(row, link=lasting[row.link]) if row.link in lasting else None if row.names_an_entity else row
        for row in rows
    ]


def checked(pipeline: Pipeline, file: CorrectionsFile) -> tuple[Correction, ...]:
    """The file's rows with lasting links. Unknown entities and rows that contradict others are refused."""
    rows = resolved(pipeline, file.rows)
    firsts: dict[object, tuple[int, Correction]] = {}
    faults: list[tuple[int, int | None]] = []
    for index, row in enumerate(rows):
        if row is None:
            faults.append((index, None))
        elif (first := firsts.setdefault(row.subject, (index, row)))[1].link != row.link:
            faults.append((index, first[0]))
    if faults:
        said = [
            f"{file.place(at)}: {_fault(pipeline, file, at, rival)}" for at, rival in faults[:_FAULTS_SHOWN]
        ]
        more = len(faults) - len(said)
        raise InputError("\n".join([*said, *[f"And {more:,} more."] * (more > 0)]))
    return tuple(row for _, row in firsts.values())


def _fault(pipeline: Pipeline, file: CorrectionsFile, index: int, rival: int | None) -> str:
    row = file.rows[index]
    if rival is None:
        return unknown_entity(pipeline, row.link)
    return (
        f"{quoted(row.name)} is {quoted(row.link)} here and {quoted(file.rows[rival].link)} on line "
        f"{file.lines[rival]}. Keep one row, or tell them apart by doc_id, start or near."
    )
