"""From the links that people type to the KB's entities."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import pairwise

import numpy as np
from msgspec.structs import replace

from onomast.arrays import EntityIds
from onomast.corrections.names import WORD, is_acronym, name_key
from onomast.corrections.rows import IGNORE, NIL, Correction, CorrectionsFile, Target, is_keyword, plain_link
from onomast.errors import InputError, quoted
from onomast.kb.base import WIKIDATA_ID, KnowledgeBase
from onomast.kb.titles import bare_title
from onomast.linking.pipeline import Pipeline
from onomast.records import Document, Item, Query

_PUBLIC_ID = re.compile("[EQ][0-9]+")
_SENSES_SEARCHED = 200
_USUAL_SENSES = 3
_WORDS_SEARCHED = 8
_SHORTEST_START = 3
_TITLES_SPELT_OUT = 20_000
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
    # Someone who types a short name seldom means the last of the many entities that it has been linked to.
    usual = (
        senses.data["entity"][start:end][:_USUAL_SENSES]
        for start, end in pairwise(senses.ptr[: len(names) + 1])
    )
    likely = _spelling_out(kb, typed) if is_acronym(typed) else _titles_begun(kb, typed)
    likely.update(entity for each in usual for entity in each.tolist())
    meant = {
        *likely,
        *senses.data["entity"][: senses.ptr[len(names)]].tolist(),
        *kb.entities_of_links(listed, "wikipedia").values(),
    }
    entities = np.array(sorted({*meant, *senses.data["entity"].tolist()} - {*exact, -1}), np.int64)
    matcher = SequenceMatcher(b=name_key(typed), autojunk=False)

    def likeness(title: str) -> float:
        matcher.set_seq1(name_key(title))
        return matcher.ratio()

    scores = [
        max(likeness(title), likeness(bare_title(title)), 0.95 * (entity in likely))
        + 0.2 * (entity in meant)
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
    return {entity for start in starts for entity in _most_linked(kb, start, _SENSES_SEARCHED).tolist()}


def _spelling_out(kb: KnowledgeBase, acronym: str) -> set[int]:
    """Those whose title's capitals are these: "SEC" is the Securities and Exchange Commission."""
    entities = _most_linked(kb, acronym[0], _TITLES_SPELT_OUT)
    spelt = re.compile(r"\S*(?: [a-z]+)* ".join(map(re.escape, acronym)) + r"\S*").fullmatch
    return {
        entity for entity, title in zip(entities.tolist(), kb.titles(entities), strict=True) if spelt(title)
    }


def _most_linked(kb: KnowledgeBase, start: str, most: int) -> EntityIds:
    entities = kb.titles_starting(start)
    return (
        entities
        if len(entities) <= most
        else entities[np.argpartition(-kb.links(entities).astype(int), most)[:most]]
    )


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


def targeted(kb: KnowledgeBase, rows: Sequence[Correction], entities: Sequence[int]) -> list[Correction]:
    """Each row with that entity as its target, under its present title and ids. -1 leaves a row as it is."""
    distinct = np.array(sorted({*entities} - {-1}), np.int64)
    others = (kb.links_of(distinct, ids, ()) for ids in ("reference", "wikidata"))
    targets = map(Target, kb.describe(distinct, "wikipedia"), *others)
    changes = {
        entity: {
            "target": to,
            "link": link,
            "page_id": to.entity.page_id,
            "wikidata_id": to.entity.wikidata_id,
        }
        for entity, to, link in zip(
            distinct.tolist(), targets, lasting_links(kb, distinct.tolist()), strict=True
        )
    }
    return [replace(row, **changes.get(entity, {})) for row, entity in zip(rows, entities, strict=True)]


def _by_ids(kb: KnowledgeBase, page_ids: Sequence[int | None], items: Sequence[str | None]) -> list[int]:
    """The entities with those Wikidata ids, or else with those page ids, or -1."""
    found = kb.find_wikidata([item or "" for item in items])
    pages = np.array([-1 if page is None else page for page in page_ids], np.int64)
    if (unfound := (found < 0) & (pages >= 0)).any():
        found[unfound] = kb.find_pages(pages[unfound])
    return list(found.tolist())


def rebound(kb: KnowledgeBase, rows: Sequence[Correction]) -> list[Correction]:
    """Rows with the targets that they have in this KB, or with none. A title plays no part in that."""
    then = {index: row.target.entity for index, row in enumerate(rows) if row.target}
    # Page ids are those of one wiki.
    pages = [
        each.page_id if (each.url or "").startswith(kb.manifest.url_prefix) else None
        for each in then.values()
    ]
    found = dict(zip(then, _by_ids(kb, pages, [each.wikidata_id for each in then.values()]), strict=True))
    own = {index: each.own_id for index, each in then.items() if each.own_id and kb.is_own_id(each.own_id)}
    by_own_id = kb.entities_of_links(own.values(), "wikipedia") if own else {}
    found |= {index: by_own_id[id] for index, id in own.items()}
    return targeted(
        kb, [replace(row, target=None) for row in rows], [found.get(n, -1) for n in range(len(rows))]
    )


def resolved(pipeline: Pipeline, rows: Sequence[Correction]) -> list[Correction | None]:
    """Each row with its target. None if the KB lacks the entity, or its link and ids disagree."""
    kb = pipeline.kb
    by_link = _entities(pipeline, {row.link for row in rows if row.names_an_entity})
    by_ids = _by_ids(kb, [row.page_id for row in rows], [row.wikidata_id for row in rows])
    entities = []
    for row, same in zip(rows, by_ids, strict=True):
        named = by_link.get(row.link, same if row.names_an_entity else -1)
        entities.append(named if row.page_id is None or named == same or kb.is_own_id(row.link) else -1)
    return [row if row.target or not row.names_an_entity else None for row in targeted(kb, rows, entities)]


def checked(pipeline: Pipeline, file: CorrectionsFile) -> tuple[Correction, ...]:
    """The file's rows with their targets. Unknown entities and rows that contradict others are refused."""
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
    if rival is None and row.page_id is not None:
        return (
            f"the row was written for page {row.page_id}, and {quoted(row.link)} is not that page here. "
            "Delete the row, or write the link that you mean and clear its page_id and wikidata_id."
        )
    if rival is None:
        return unknown_entity(pipeline, row.link)
    return (
        f"{quoted(row.name)} is {quoted(row.link)} here and {quoted(file.rows[rival].link)} on line "
        f"{file.lines[rival]}. Keep one row, or tell them apart by doc_id, start or near."
    )
