"""`onomast link` and `onomast submit`: a corpus becomes a job, which runs here or on a cluster."""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import wraps
from inspect import Signature, signature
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


@dataclass(frozen=True)
class _Given:
    """The arguments that `link` and `submit` share."""

    docs: Docs
    queries: Queries = None
    kb: Kb = None
    encoding: Encoding = "utf-8"
    id_field: IdField = None
    text_fields: TextFields = None
    keep: Keep = None
    context: Context = None
    whole_page: WholePage = False
    no_quotes: NoQuotes = False
    find_names: FindNames = False
    workers: Workers = None
    store_url: StoreUrl = None
    broker: BrokerUrl = None
    ranker: Ranker = None
    model: Model = None
    clusterer: ClustererName = "context"
    ids: IdKind = None
    min_confidence: MinConfidence = 0.0
    only_own: OnlyOwn = False
    candidates: Candidates = LISTED_CANDIDATES
    corrections: Corrections = None
    batch_size: BatchSize = BATCH_QUERIES
    contact: Contact = None
    lookup_url: LookupUrl = None
    lookup_wait: LookupWait = LOOKUP_WAIT
    collection: CollectionName = None
    known_ids: KnownIds = None
    sync: Sync = False
    accept_kb: AcceptKb = False
    yes: Yes = False
    as_json: Annotated[bool, typer.Option("--json", help="Print the job's id and summary as JSON.")] = False

    @property
    def inputs(self) -> tuple[Path, ...]:
        return tuple(filter(None, (self.queries, self.docs, self.model, self.corrections)))

    @property
    def label(self) -> str:
        return str(self.queries or self.docs)

    def plan(self) -> "Plan":
        from onomast.corrections.rows import read_corrections
        from onomast.linking.model import read_model_file
        from onomast_workers.jobs.producer import JobOptions, Plan
        from onomast_workers.store.collections.feeds import FeedOptions

        if self.model and self.ranker:
            raise InputError("Give --ranker or --model, not both: a model knows its ranker.")
        options = JobOptions(
            settings=Settings(
                self.ranker, self.clusterer, self.ids, self.min_confidence, self.only_own, self.candidates
            ),
            model=read_model_file(self.model) if self.model else None,
            corrections=read_corrections(self.corrections) if self.corrections else None,
            batch_size=self.batch_size,
            contact=self.contact,
            lookup_url=self.lookup_url,
            lookup_wait=self.lookup_wait,
            collection=self.collection,
            feed=FeedOptions(self.known_ids, self.sync, self.yes, self.accept_kb),
            inputs=self.inputs,
        )
        return Plan(required_kb(self.kb), options)

    def read(self, plan: "Plan | None") -> "Corpus":
        """For a collection, a day with no documents is no fault."""
        from onomast.formats.corpus import Corpus
        from onomast.formats.documents.fields import Choices, field_names
        from onomast.formats.documents.foreign import ForeignTest

        choices = Choices(
            id_field=self.id_field,
            text_fields=field_names(self.text_fields or ()),
            keep=field_names(self.keep or ()),
            whole_page=self.whole_page,
            quotes=not self.no_quotes,
            find_names=self.find_names,
            context=self.context or 0,
            is_foreign=ForeignTest(plan.kb.language.stopwords, plan.kb.folding.version) if plan else None,
        )
        if sys.stderr.isatty():
            say("Reading the corpus")  # A spinner's thread would keep the reading from forking.
        return Corpus.read(
            self.queries,
            self.docs,
            encoding=self.encoding,
            choices=choices,
            workers=self.workers or usable_cores(),
            may_be_empty=self.collection is not None,
        )


def _taking_given(command: Callable[..., None]) -> Callable[..., None]:
    """Typer reads a command's signature, so that gets the fields of `_Given` in place of its first."""
    shared = signature(_Given).parameters

    @wraps(command)
    def run(**values: Any) -> None:
        command(_Given(**{name: values.pop(name) for name in shared}), **values)

    _, *own = signature(command).parameters.values()
    run.__signature__ = Signature([*shared.values(), *own])  # type: ignore[attr-defined]
    return run


@_taking_given
def link(
    given: _Given,
    out: Out = None,
    format: Format = None,
    check: Annotated[
        bool, typer.Option("--check", help="Report faults in the input, and link nothing.")
    ] = False,
    dashboard: Annotated[bool, typer.Option("--dashboard", help="Serve the dashboard for this run.")] = False,
) -> None:
    """Link a corpus with workers on this machine. The same command again carries on where it stopped."""
    output, workers, broker = Output(out, format), given.workers, given.broker
    if given.as_json and not output.path:
        raise InputError("--json prints on stdout, so name a file for the answers with -o.")
    output.keep_clear_of(*given.inputs)
    broker_name = redis_name(broker) if broker else EMBEDDED
    if check:
        with given.read(given.plan() if given.kb or given.corrections else None) as corpus:
            raise typer.Exit(_report(corpus))

    from onomast_workers.processes.children import spare_children

    drivers = {"brokers.redis": broker, "store.postgresql": (given.store_url or "").startswith("postgres")}
    with ExitStack() as stack:
        spares = stack.enter_context(spare_children(workers, filter(drivers.get, drivers)))
        plan = given.plan()

        from onomast_workers.cli.following import Follower
        from onomast_workers.cli.serve import dashboard_of_one_run
        from onomast_workers.cli.summary import conclude, summary_json
        from onomast_workers.processes.embedded import OwnRun
        from onomast_workers.store.database import Store

        output.keep_clear_of_store(given.store_url)
        with given.read(plan) as corpus:
            output.check_columns(corpus.report.raw, keep=given.keep, context=given.context)
            store = stack.enter_context(Store.open(given.store_url))
            output.keep_clear_of_jobs(store)
            if dashboard:
                stack.enter_context(dashboard_of_one_run(store, plan.kb_path, broker, workers))
            job = plan.register(store, corpus, broker=broker_name, label=given.label)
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
        if given.as_json:
            print(summary_json(store, job))
    raise typer.Exit(status)


@_taking_given
def submit(given: _Given) -> None:
    """Store a corpus as a job for `serve` and the workers, and print its id."""
    from onomast_workers.cli.summary import feed_lines, summary_json
    from onomast_workers.jobs.status import job_status
    from onomast_workers.store.database import Store

    broker_name, plan = redis_name(given.broker) if given.broker else "", given.plan()
    with Store.open(given.store_url) as store:
        with given.read(plan) as corpus:
            job = plan.submit(store, corpus, broker=broker_name, label=given.label, ask=_ask)
            _report(corpus)
        print(summary_json(store, job) if given.as_json else job.id)
        say(*feed_lines(job), *job_status(store, job).blockers)


def _ask(removal: str) -> bool:
    return ask(f"{removal} Go ahead?")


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
