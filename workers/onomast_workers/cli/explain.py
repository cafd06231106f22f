"""`onomast explain`: why one query got its answer."""

from collections.abc import Iterator
from typing import Annotated

import msgspec
import typer

from onomast.errors import quoted
from onomast.records import Explanation
from onomast_workers.cli.options import AsJson, JobId, Kb, StoreUrl
from onomast_workers.cli.phrases import counted, plain

_CANDIDATES_SHOWN = 5
_FEATURES_SHOWN = 12


def explain(
    job_id: JobId,
    query_id: Annotated[str, typer.Argument(help="The query's id, as the job's answers have it.")],
    as_json: AsJson = False,
    kb: Kb = None,
    store_url: StoreUrl = None,
) -> None:
    """Show a query's expansions, candidates and features, and why its answer won."""
    from onomast.formats.answers import as_record
    from onomast_workers.jobs import explaining
    from onomast_workers.store.database import Store
    from onomast_workers.store.records import get_job

    with Store.open(store_url, create=False, read_only=True) as store:
        found = explaining.explain(store, get_job(store, job_id), query_id, kb)
    if as_json:
        print(
            msgspec.json.encode({**msgspec.structs.asdict(found), "answer": as_record(found.answer)}).decode()
        )
    else:
        print("\n".join(_lines(found)))


def _lines(found: Explanation) -> Iterator[str]:
    answer, best = found.answer, found.candidates[:_CANDIDATES_SHOWN]
    span = "" if answer.start is None else f", characters {answer.start} to {answer.end}"
    yield f"Query       {answer.query_id}: {quoted(answer.name)} in {quoted(answer.doc_id)}{span}"
    if found.expansions:
        yield f"Expansions  {', '.join(map(quoted, found.expansions))}"
    link = plain(answer.link or answer.nil_cluster or "NIL")
    yield f"Answer      {link}, with confidence {answer.confidence:.2f}, by {found.ranker}"
    yield f"Why         {plain(found.verdict)}"
    if not best:
        return
    yield "\n   Score  Candidate"
    for rank, each in enumerate(best, 1):
        origins = f"  ({', '.join(each.origins)})" if each.origins else ""
        yield f"{rank} {each.score:6.3f}  {plain(each.title or 'NIL')}{origins}"
    if more := len(found.candidates) - len(best):
        yield f"and {counted(more, 'other')}, which --json lists"
    if names := list(dict.fromkeys(name for each in best for name in each.features))[:_FEATURES_SHOWN]:
        width = max(map(len, (*names, "Feature")))
        yield f"\n{'Feature':{width}}" + "".join(f"{rank:>11}" for rank in range(1, len(best) + 1))
        for name in names:
            cells = (f"{each.features[name]:11.4g}" if name in each.features else " " * 11 for each in best)
            yield f"{name:{width}}{''.join(cells)}".rstrip()
