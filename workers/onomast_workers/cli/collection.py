"""`onomast collection`: a collection's unknown entities, and the ids that were merged."""

import io
from pathlib import Path
from typing import Annotated

import typer

from onomast.errors import InputError
from onomast_workers.cli.destination import Destination
from onomast_workers.cli.options import Out, StoreUrl
from onomast_workers.cli.phrases import counted, say

app = typer.Typer(help="NIL clusters that last from job to job.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="The name that --collection was given.")]


@app.command("list")
def list_them(store_url: StoreUrl = None) -> None:
    """List the collections, with their sizes."""
    from onomast_workers.store.collections import list_collections
    from onomast_workers.store.database import Store

    with Store.open(store_url, create=False, read_only=True) as store:
        found = list_collections(store)
    for each in found:
        sizes = f"{counted(each.mentions, 'mention')} in {counted(each.clusters, 'cluster')}"
        print(f"{each.name}: {sizes}, clustered by {each.clusterer}")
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
    from onomast_workers.jobs.clustering import as_own_entity
    from onomast_workers.store.database import Store
    from onomast_workers.store.unknowns import largest_clusters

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
    from onomast_workers.store import collections
    from onomast_workers.store.database import Store

    with Store.open(store_url, create=False, read_only=True) as store:
        for merged, survivor in collections.aliases(store, name):
            print(f"{merged}\t{survivor}")
