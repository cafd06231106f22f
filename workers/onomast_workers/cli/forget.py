"""`onomast forget`: take documents out of a collection and out of every job."""

from typing import Annotated

import typer

from onomast.errors import quoted
from onomast_workers.cli.options import StoreUrl, Yes
from onomast_workers.cli.phrases import confirm, counted, plain, say

_LISTED = 20


def forget(
    collection: Annotated[str, typer.Option(metavar="NAME", help="The collection that holds the documents.")],
    doc_ids: Annotated[
        list[str] | None, typer.Argument(metavar="[DOC]...", help="The documents' ids.")
    ] = None,
    mentioning: Annotated[
        str | None,
        typer.Option(metavar="ENTITY", help="All documents that mention this title, id, NIL id or name."),
    ] = None,
    yes: Yes = False,
    store_url: StoreUrl = None,
) -> None:
    """Erase documents, with their answers and all that only they had brought. It first shows what will go."""
    from onomast_workers.entities.scopes import Scopes
    from onomast_workers.jobs import takedown
    from onomast_workers.processes.embedded import RunFolder
    from onomast_workers.store.database import Store

    with Store.open(store_url, create=False) as store:
        planned = takedown.plan(store, Scopes(store), collection, doc_ids or (), mentioning)
        ids, documents = list(planned.documents.values()), counted(len(planned.documents), "document")
        jobs = counted(len(planned.jobs), "job")
        about = f" that mention {plain(planned.entity)}" if planned.entity else ""
        say(f"{documents}{about} will go from collection {collection} and from {jobs}:")
        say(
            *(f"  {plain(id)}" for id in ids[:_LISTED]),
            *[f"  and {len(ids) - _LISTED:,} more"] * (len(ids) > _LISTED),
        )
        if planned.names:
            say(f"They write it as {', '.join(map(quoted, planned.names[:_LISTED]))}.")
        for name, count in planned.twins.items():
            say(f"{counted(count, 'other document')} of collection {name} with the same text will stay.")
        confirm("Forget them? This cannot be undone.", yes)
        notes = takedown.carry_out(store, planned)
        RunFolder.clear_abandoned()
    say(f"Forgot {documents}. Take them out of your sources too, or a later job brings them back.", *notes)
