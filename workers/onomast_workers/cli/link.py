"""`onomast link` and `onomast submit`: a corpus becomes a job, which runs here or on a cluster."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from onomast.errors import InputError
from onomast.progress import usable_cores
from onomast.records import LISTED_CANDIDATES, Settings
from onomast_workers.batching import BATCH_QUERIES
from onomast_workers.brokers.addresses import redis_name
from onomast_workers.cli.notes import reading_notes, rejected_lines
from onomast_workers.cli.options import (
    AcceptKb,
    BatchSize,
    BrokerUrl,
    Candidates,
    ClustererName,
    CollectionName,
    Contact,
    Context,
    Corrections,
    FindNames,
    Format,
    IdField,
    IdKind,
    Kb,
    Keep,
    KnownIds,
    LookupUrl,
    LookupWait,
    MinConfidence,
    Model,
    NoQuotes,
    OnlyOwn,
    Out,
    Ranker,
    StoreUrl,
    Sync,
    TextFields,
    WholePage,
    Workers,
    Yes,
    required_kb,
)
from onomast_workers.cli.output import Output
from onomast_workers.cli.phrases import ask, counted, say
from onomast_workers.queues import EMBEDDED
from onomast_workers.timing import LOOKUP_WAIT

if TYPE_CHECKING:
    from onomast.formats.corpus import Corpus
    from onomast.formats.documents.fields import Choices
    from onomast_workers.jobs.producer import Plan


Queries = Annotated[
    Path | None,
    typer.Argument(help="TAC XML, JSON, CSV, TSV, Excel or Parquet. Without it, the names are found."),
]
Docs = Annotated[
    Path,
    typer.Option(
        help="A file, folder or archive: text, HTML, Markdown, mail, Word, PDF, JSON, a table, NIF or CoNLL."
    ),
]
Encoding = Annotated[str, typer.Option(help="The encoding of the queries and the documents.")]


def link(
    docs: Docs,
    queries: Queries = None,
    kb: Kb = None,
    out: Out = None,
    format: Format = None,
    encoding: Encoding = "utf-8",
    id_field: IdField = None,
    text_fields: TextFields = None,
    keep: Keep = None,
    context: Context = None,
    whole_page: WholePage = False,
    no_quotes: NoQuotes = False,
    find_names: FindNames = False,
    check: Annotated[
        bool, typer.Option("--check", help="Report faults in the input, and link nothing.")
    ] = False,
    dashboard: Annotated[bool, typer.Option("--dashboard", help="Serve the dashboard for this run.")] = False,
    workers: Workers = None,
    store_url: StoreUrl = None,
    broker: BrokerUrl = None,
    ranker: Ranker = None,
    model: Model = None,
    clusterer: ClustererName = "context",
    ids: IdKind = None,
    min_confidence: MinConfidence = 0.0,
    only_own: OnlyOwn = False,
    candidates: Candidates = LISTED_CANDIDATES,
    corrections: Corrections = None,
    batch_size: BatchSize = BATCH_QUERIES,
    contact: Contact = None,
    lookup_url: LookupUrl = None,
    lookup_wait: LookupWait = LOOKUP_WAIT,
    collection: CollectionName = None,
    known_ids: KnownIds = None,
    sync: Sync = False,
    accept_kb: AcceptKb = False,
    yes: Yes = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the job's id and summary as JSON.")] = False,
) -> None:
    """Link a corpus with workers on this machine. The same command again carries on where it stopped."""
    output = Output(out, format)
    if as_json and not output.path:
        raise InputError("--json prints on stdout, so name a file for the answers with -o.")
    inputs = tuple(filter(None, (queries, docs, model, corrections)))
    output.keep_clear_of(*inputs)
    broker_name = redis_name(broker) if broker else EMBEDDED
    settings = Settings(ranker, clusterer, ids, min_confidence, only_own, candidates)
    planned = partial(
        _plan,
        kb,
        settings,
        model,
        corrections,
        batch_size,
        contact,
        lookup_url,
        lookup_wait,
        collection,
        (known_ids, sync, yes, accept_kb),
        inputs,
    )
    chosen = partial(_choices, id_field, text_fields, keep, context, whole_page, no_quotes, find_names)
    if check:
        with _read(
            queries, docs, encoding, chosen(planned() if kb or corrections else None), workers, collection
        ) as corpus:
            raise typer.Exit(_report(corpus))

    from onomast_workers.processes.children import spare_children

    with ExitStack() as stack:
        spares = stack.enter_context(spare_children(workers))
        plan = planned()

        from onomast_workers.cli.following import Follower
        from onomast_workers.cli.serve import dashboard_of_one_run
        from onomast_workers.cli.summary import conclude, summary_json
        from onomast_workers.processes.embedded import OwnRun
        from onomast_workers.store.database import Store

        output.keep_clear_of_store(store_url)
        with _read(queries, docs, encoding, chosen(plan), workers, collection) as corpus:
            output.check_columns(corpus.report.raw, keep=keep, context=context)
            store = stack.enter_context(Store.open(store_url))
            output.keep_clear_of_jobs(store)
            if dashboard:
                stack.enter_context(dashboard_of_one_run(store, plan.kb_path, broker, workers))
            job = plan.register(store, corpus, broker=broker_name, label=str(queries or docs))
            if job.done:
                say("This corpus has been linked in this way before, so these are the stored answers.")
            elif job.documents_done:
                say(f"Job {job.id} carries on from {counted(job.answered, 'answer')}.")
            run = OwnRun(store, plan.kb_path, workers=workers, redis=broker, spares=spares)
            with run, Follower(store, run, "The same command carries on from here.") as follower:
                follower.step(job)
                job = plan.fill(store, job, corpus, _ask)
                corpus.close()
                job = follower.to_the_end(job)
        output.write(store, job, workers=workers)
        status = conclude(store, job, output)
        if as_json:
            print(summary_json(store, job))
    raise typer.Exit(status)


def submit(
    docs: Docs,
    queries: Queries = None,
    kb: Kb = None,
    encoding: Encoding = "utf-8",
    id_field: IdField = None,
    text_fields: TextFields = None,
    keep: Keep = None,
    context: Context = None,
    whole_page: WholePage = False,
    no_quotes: NoQuotes = False,
    find_names: FindNames = False,
    workers: Annotated[
        int | None,
        typer.Option(
            min=1, max=1024, help="Processes that parse PDFs and mail. By default one for each core."
        ),
    ] = None,
    store_url: StoreUrl = None,
    broker: BrokerUrl = None,
    ranker: Ranker = None,
    model: Model = None,
    clusterer: ClustererName = "context",
    ids: IdKind = None,
    min_confidence: MinConfidence = 0.0,
    only_own: OnlyOwn = False,
    candidates: Candidates = LISTED_CANDIDATES,
    corrections: Corrections = None,
    batch_size: BatchSize = BATCH_QUERIES,
    contact: Contact = None,
    lookup_url: LookupUrl = None,
    lookup_wait: LookupWait = LOOKUP_WAIT,
    collection: CollectionName = None,
    known_ids: KnownIds = None,
    sync: Sync = False,
    accept_kb: AcceptKb = False,
    yes: Yes = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the job's id and summary as JSON.")] = False,
) -> None:
    """Store a corpus as a job for `serve` and the workers, and print its id."""
    from onomast_workers.cli.summary import feed_lines, summary_json
    from onomast_workers.jobs.status import job_status
    from onomast_workers.store.database import Store

    broker_name = redis_name(broker) if broker else ""
    settings = Settings(ranker, clusterer, ids, min_confidence, only_own, candidates)
    inputs = tuple(filter(None, (queries, docs, model, corrections)))
    feed = (known_ids, sync, yes, accept_kb)
    plan = _plan(
        kb,
        settings,
        model,
        corrections,
        batch_size,
        contact,
        lookup_url,
        lookup_wait,
        collection,
        feed,
        inputs,
    )
    with Store.open(store_url) as store:
        choices = _choices(id_field, text_fields, keep, context, whole_page, no_quotes, find_names, plan)
        with _read(queries, docs, encoding, choices, workers, collection) as corpus:
            job = plan.submit(store, corpus, broker=broker_name, label=str(queries or docs), ask=_ask)
            _report(corpus)
        print(summary_json(store, job) if as_json else job.id)
        say(*feed_lines(job), *job_status(store, job).blockers)


def _ask(removal: str) -> bool:
    return ask(f"{removal} Go ahead?")


def _plan(
    kb: Path | None,
    settings: Settings,
    model: Path | None,
    corrections: Path | None,
    batch_size: int,
    contact: str | None,
    lookup_url: str | None,
    lookup_wait: float,
    collection: str | None,
    feed: tuple[Any, ...],
    inputs: tuple[Path, ...],
) -> "Plan":
    from onomast.corrections.rows import read_corrections
    from onomast.linking.model import read_model_file
    from onomast_workers.jobs.producer import JobOptions, Plan
    from onomast_workers.store.collections.feeds import FeedOptions

    if model and settings.ranker:
        raise InputError("Give --ranker or --model, not both: a model knows its ranker.")
    options = JobOptions(
        settings=settings,
        model=read_model_file(model) if model else None,
        corrections=read_corrections(corrections) if corrections else None,
        batch_size=batch_size,
        contact=contact,
        lookup_url=lookup_url,
        lookup_wait=lookup_wait,
        collection=collection,
        feed=FeedOptions(*feed),
        inputs=inputs,
    )
    return Plan(required_kb(kb), options)


def _choices(
    id_field: str | None,
    text_fields: list[str] | None,
    keep: list[str] | None,
    context: int | None,
    whole_page: bool,
    no_quotes: bool,
    find_names: bool,
    plan: "Plan | None",
) -> "Choices":
    from onomast.formats.documents.fields import Choices, field_names
    from onomast.formats.documents.foreign import ForeignTest

    return Choices(
        id_field=id_field,
        text_fields=field_names(text_fields or ()),
        keep=field_names(keep or ()),
        whole_page=whole_page,
        quotes=not no_quotes,
        find_names=find_names,
        context=context or 0,
        is_foreign=ForeignTest(plan.kb.language.stopwords, plan.kb.folding.version) if plan else None,
    )


@contextmanager
def _read(
    queries: Path | None,
    docs: Path,
    encoding: str,
    choices: "Choices",
    workers: int | None,
    collection: str | None,
) -> Iterator["Corpus"]:
    """For a collection, a day with no documents is no fault."""
    from onomast.formats.corpus import Corpus

    with ExitStack() as stack:
        if sys.stderr.isatty():
            from rich.console import Console

            stack.enter_context(Console(stderr=True).status("Reading the corpus"))
        corpus = Corpus.read(
            queries,
            docs,
            encoding=encoding,
            choices=choices,
            workers=workers or usable_cores(),
            may_be_empty=collection is not None,
        )
    with corpus:
        yield corpus


def _report(corpus: "Corpus") -> int:
    """Say what the corpus holds and what is wrong with it, and return the exit status for that."""
    report = corpus.report
    say(*rejected_lines(rejection.reason for rejection in corpus.rejections()))
    found = [counted(report.documents, "document")]
    if report.queries:
        found.append(counted(report.queries, "query", "queries"))
    if report.raw:
        found.append("names to be found")
    say(f"{', '.join(found)}. {report.rejected:,} rejected, {counted(report.repaired, 'span')} repaired.")
    say(*reading_notes(corpus.reading, report.documents))
    return 1 if report.rejected else 0
