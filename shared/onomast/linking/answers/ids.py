"""What an entity is called in a job's answers."""

from onomast.kb.base import Entity
from onomast.records import Settings


def link_of(entity: Entity, settings: Settings) -> str | None:
    return entity.own_id or (
        entity.reference_id if settings.ids == "reference" else entity.title.replace(" ", "_")
    )
