"""Collections, and their largest unknown entities."""

from typing import Any

import msgspec

from onomast_workers.store.collections import list_collections
from onomast_workers.store.unknowns import largest_clusters
from onomast_workers.web.site import Limit, Parameters, Site


class OfCollection(Parameters, frozen=True):
    collection: str
    limit: Limit = 25


def list_all(site: Site, _: Parameters) -> dict[str, Any]:
    return {"collections": list_collections(site.store)}


def show(site: Site, asked: OfCollection) -> dict[str, Any]:
    largest = largest_clusters(site.store, asked.collection, asked.limit)
    (collection,) = (each for each in list_collections(site.store) if each.name == asked.collection)
    return msgspec.structs.asdict(collection) | {"largest": largest}
