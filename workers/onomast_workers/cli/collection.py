"""`onomast collection`: listing and deleting collections, their unknown entities, and their merged ids."""

import io
from pathlib import Path
from typing import Annotated

import typer

from onomast.errors import InputError
from onomast_workers.cli.destination import Destination
from onomast_workers.cli.options import Out, StoreUrl, Yes
from onomast_workers.cli.phrases import confirm, counted, say

app = typer.Typer(help="Documents and NIL ids that last from job to job.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="The name that --collection was given.")]


@app.command("list")
def list_them(store_url: StoreUrl = None) -> None:
    """List the collections, with their sizes."""
    from onomast_workers.store.collections.records import list_collections
    from onomast_workers.store.database import Store

    with Store.open(store_url, create=False, read_only=True) as store:
        found = list_collections(store)
    for each in found:
        sizes = f"{counted(each.mentions, 'mention')} in {counted(each.clusters, 'cluster')}"
        print(f"{each.name}: {sizes}, clustered by {each.clusterer}, {counted(each.documents, 'document')}")
    if not found:
        say("There is no collection yet. `onomast link --collection NAME` starts one.")


@app.command()
def export(
    name: Name,
    out: Out = None,
    top: Annotated[int, typer.Option(min=1, max=1_000_000, help="How many of the largest to write.")] = 100,
    format: Annotated[str | None, typer.Option(help="csv or jsonl. By default, from the extension.")] = None,
    kb: Annotated[
        Path | None,
        typer.Option(help="Leave out what this KB has gained. By default the KB of the last job."),
    ] = None,
    store_url: StoreUrl = None,
) -> None:
    """Write the largest unknown entities, in the form that `onomast kb add` reads."""
    from onomast.lists.files import write_entities
    from onomast_workers.entities.unknowns import as_own_entity, largest_clusters
    from onomast_workers.store.database import Store

    destination = Destination(out)
    with Store.open(store_url, create=False, read_only=True) as store:
        destination.keep_clear_of_jobs(store)
        entities = [as_own_entity(name, each) for each in largest_clusters(store, name, top, kb)]
    text = io.StringIO(newline="")
    by_extension = "jsonl" if out and out.suffix.lower() in (".jsonl", ".ndjson") else "csv"
    write_entities(entities, text, (format or by_extension).lower())
    if destination.path and destination.path.is_file():
        raise InputError(f"{out} exists, and may hold your edits. Remove it, or name another file.")
    with destination.open() as stream:
        stream.write(text.getvalue().encode())
    if destination.path:
        say(f"Wrote {counted(len(entities), 'entity', 'entities')}. Edit them, then: onomast kb add KB {out}")


@app.command()
def aliases(name: Name, store_url: StoreUrl = None) -> None:
    """Print each NIL id that was merged into an older one, a tab, and that older id."""
    from onomast_workers.store.collections import records
    from onomast_workers.store.database import Store

    with Store.open(store_url, create=False, read_only=True) as store:
        for merged, survivor in records.aliases(store, name):
            print(f"{merged}\t{survivor}")


@app.command()
def delete(name: Name, yes: Yes = False, store_url: StoreUrl = None) -> None:
    """Remove a collection, with its jobs, documents, corrections and NIL ids."""
    from onomast_workers.processes.embedded import RunFolder
    from onomast_workers.store.collections.records import get_collection
    from onomast_workers.store.database import Store
    from onomast_workers.store.jobs import deletion
    from onomast_workers.store.records import list_jobs

    with Store.open(store_url, create=False) as store:
        with store.read() as connection:
            documents = counted(get_collection(connection, name).documents, "document")
        jobs = counted(sum(job.collection == name for job in list_jobs(store)), "job")
        say(f"Collection {name} has {documents} and {jobs}. They will go, with its corrections and NIL ids.")
        confirm("Delete it? This cannot be undone.", yes)
        deletion.delete_collection(store, name)
        say(f"Deleted collection {name}.", *deletion.scrub(store))
        RunFolder.clear_abandoned()
