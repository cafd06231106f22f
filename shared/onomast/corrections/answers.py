"""An answer as a correction decides it. The row holds all that is needed of its entity, so no KB is read."""

from typing import Protocol

from msgspec.structs import replace

from onomast.clustering import nil_id
from onomast.clustering.profiles import decode
from onomast.corrections.names import name_key
from onomast.corrections.rows import LABEL, Correction, nil_number
from onomast.linking.mentions.cleaning import plain
from onomast.records import Answer, Ids, NilMention

NAMED = "NIL named:"
"""With a name's key, the label of the mentions of that name which corrections have made NIL."""

_NO_ENTITY = dict.fromkeys(
    ("link", "title", "page_id", "url", "kb_id", "wikidata_id", "description", "own_id")
)


def decided(answer: Answer, row: Correction, full_name: str, ids: Ids | None) -> Answer:
    """`full_name` is the longest name of the answer's chain that has the same row."""
    bare = replace(answer, confidence=1.0, corrected=True, nil=None, nil_cluster=None, **_NO_ENTITY)
    if row.target is None:
        if row.gives_a_cluster:
            return regrouped(bare, row)
        # One that was NIL already stays in its cluster.
        return replace(bare, nil=answer.nil or NilMention(NAMED + name_key(plain(full_name)), b""))
    entity = row.target.entity
    if (link := row.target.link_by(ids)) is None:
        label = NAMED + name_key(entity.title)
        nil = answer.nil if bears(answer, label) else NilMention(label, b"")
        return replace(bare, type=entity.type, nil=nil)
    return replace(
        bare,
        link=link,
        title=entity.title,
        page_id=entity.page_id,
        url=entity.url,
        kb_id=entity.own_id or entity.reference_id,
        own_id=entity.own_id,
        type=entity.type,
        wikidata_id=entity.wikidata_id,
        description=entity.description,
    )


def regrouped(answer: Answer, row: Correction) -> Answer:
    """A NIL answer in the cluster that the row names, by its id or by a label."""
    if (number := nil_number(row.link)) is not None:
        return replace(answer, nil=None, nil_cluster=nil_id(number))
    return replace(answer, nil=NilMention(row.link, b""), nil_cluster=None)


def label_of(answer: Answer, document: int) -> str | None:
    """NIL answers with one label share an id. None where clustering or a row has given the id.

    A query that `min_confidence` has made NIL is alone under its label.
    """
    if answer.link or answer.error or answer.nil_cluster:
        return None
    if answer.nil is None:
        return f"{document} {answer.start} {answer.name}"
    return answer.nil.block if answer.nil.block.startswith((LABEL, NAMED)) else None


class Nil(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def nil(self) -> NilMention | None: ...


def named_label(answer: Nil) -> str:
    """The label that stands for one of the ranker's NIL answers: by its title, or else its fullest name."""
    if not answer.nil or not answer.nil.signature:
        return NAMED + name_key(plain(answer.name))
    profile = decode(answer.nil.signature)
    return NAMED + name_key(profile.title or profile.name.written)


def bears(answer: Answer, label: str) -> bool:
    """Whether a `NAMED` label means this answer of the ranker's, and so takes its cluster."""
    return answer.nil is not None and named_label(answer) == label
