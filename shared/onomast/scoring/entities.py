"""Labels in a KB's terms, so that an entity is one however it is named: by any title, address or id."""

from pathlib import Path

from msgspec.structs import replace

from onomast.errors import InputError, quoted
from onomast.formats.gold import Label, Labels, is_nil, read_gold_labels
from onomast.kb.base import KnowledgeBase
from onomast.scoring.queries import kind_of_ids

_NIL = -1


def read_resolved_gold(path: Path, kb: KnowledgeBase, *, encoding: str = "utf-8") -> Labels:
    gold = read_gold_labels(path, encoding=encoding)
    try:
        gold = resolved(gold, kb)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    linked = [label for label in gold.by_id.values() if label.entity != _NIL]
    if linked and all(label.entity is None for label in linked):
        example = quoted(linked[0].link.partition(":")[2])
        raise InputError(f"{path}: no link, such as {example}, is an entity of {kb.path}. Check it and --kb.")
    return gold


def resolved(labels: Labels, kb: KnowledgeBase) -> Labels:
    """Each label gets its `entity`, and a link that is the same for all of that entity's names."""
    if labels.ids:
        return labels
    linked = [label for label in labels.by_id.values() if not is_nil(label.link)]
    ids = kind_of_ids({link for link in {label.link for label in linked} if not kb.is_own_id(link)})
    if not any(label.title for label in linked):
        if ids == "reference" and not kb.manifest.has_reference:
            raise InputError(
                f"its links are reference ids, and {kb.path} has none. Build it with --reference-kb."
            )
        if ids == "wikidata" and not kb.has_wikidata:
            raise InputError(
                f"its links are Wikidata ids, and {kb.path} has none. Run `onomast kb wikidata`."
            )
    names = {name for each in labels.by_id.values() for name in (*_names(each), *(each.candidates or ()))}
    entities = kb.entities_of_links(names, ids)

    def link_of(name: str) -> str:
        return f"entity:{entities[name]}" if name in entities else f"absent:{name}"

    def one(label: Label) -> Label:
        name = next((name for name in _names(label) if name in entities), label.link)
        link, entity = (label.link, _NIL) if is_nil(label.link) else (link_of(name), entities.get(name))
        candidates = label.candidates and frozenset(map(link_of, label.candidates))
        return replace(
            label, link=link, entity=entity, candidates=candidates, title=None, kb_id=None, wikidata_id=None
        )

    return replace(
        labels, by_id={id: one(label) for id, label in labels.by_id.items()}, ids=ids or "wikipedia"
    )


def _names(label: Label) -> list[str]:
    return [name for name in (label.link, label.wikidata_id, label.title) if name]
