"""/metrics. Every figure is read from the store, so none is lost when a process restarts.

Labels take their values from fixed lists: never a job, a host or a name.
"""

from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.utils import floatToGoString

from onomast_workers.queues import QUEUES
from onomast_workers.store.counters import BUCKETS
from onomast_workers.store.database import Store
from onomast_workers.store.jobs.deletion import store_size
from onomast_workers.store.queue import reports
from onomast_workers.store.queue.processes import broker_outages, count_of, live_processes
from onomast_workers.web.backlog import queues
from onomast_workers.web.overview import ANSWER_OUTCOMES, LOOKUP_OUTCOMES
from onomast_workers.web.site import Site

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_QUEUE_GAUGES = {
    "waiting": "Batches in the queue. For lookups, names.",
    "running": "Batches being worked on. For lookups, names.",
    "workers": "Live worker processes that serve the queue.",
    "unserved": "Work that no live worker can take.",
}
# The name, the store's counter, the label and its values, and the help.
_COUNTERS = (
    ("answers", "answers", "outcome", ANSWER_OUTCOMES, "Answers stored. A relinked query counts again."),
    ("lookups", "lookups", "outcome", LOOKUP_OUTCOMES, "Requests to the wiki."),
    ("job_events", "jobs", "event", ("submitted", "done"), "Jobs submitted, and runs finished."),
    ("task_failures", "failures", "queue", QUEUES, "Tasks that raised, crashed or passed their deadline."),
    ("resends", "resends", "reason", ("lost", "lease"), "Batches sent again."),
)


def exposition(site: Site) -> bytes:
    return generate_latest(_Collector(site.store))


class _Collector:
    def __init__(self, store: Store) -> None:
        self._store = store

    def collect(self) -> Iterator[Metric]:
        store = self._store
        at, alive = store.now(), live_processes(store)
        with store.read() as connection:
            totals = reports.totals(connection)
            loads = reports.loads(connection, at)
            jobs = reports.jobs_by_state(connection)
            idle = reports.longest_idle(connection, at)
            dead_letters = reports.dead_letter_count(connection)
            breakers = sum(each.breaker != "closed" for each in reports.endpoints(connection, at))
        unsent = sum(load.size for load in loads if load.state == "waiting")
        for name, help, value in (
            ("job_idle_seconds", "The longest time since a running job finished any work.", idle),
            ("unsent_batches", "Batches of running jobs that are not yet in a queue.", unsent),
            ("dead_letters", "Documents that could not be linked, in the store now.", dead_letters),
            ("lookup_breakers_open", "Endpoints whose circuit breaker is not closed.", breakers),
            ("coordinators", "Live coordinators.", count_of(alive, "coordinator")),
            ("brokers_down", "Brokers that their coordinator cannot use.", len(broker_outages(alive))),
            ("store_bytes", "The store's size on disk.", store_size(store)),
        ):
            yield GaugeMetricFamily(f"onomast_{name}", help, value)
        yield _filled(GaugeMetricFamily("onomast_jobs", "Jobs in the store.", labels=["state"]), jobs, jobs)
        backlog = queues(loads, {}, alive, at)
        for name, help in _QUEUE_GAUGES.items():
            values = {queue.name: getattr(queue, name) for queue in backlog}
            yield _filled(GaugeMetricFamily(f"onomast_queue_{name}", help, labels=["queue"]), QUEUES, values)
        for name, counter, label, known, help in _COUNTERS:
            yield _filled(
                CounterMetricFamily(f"onomast_{name}", help, labels=[label]), known, totals[counter]
            )
        yield _histogram("wait", "Time that a task spent in its queue.", totals)
        yield _histogram("service", "Time that a task took.", totals)


def _filled(
    family: GaugeMetricFamily | CounterMetricFamily, labels: Iterable[str], values: Mapping[str, float]
) -> Metric:
    for label in labels:
        family.add_metric([label], values[label])
    return family


def _histogram(time: str, help: str, totals: Mapping[str, Mapping[str, float]]) -> Metric:
    family = HistogramMetricFamily(f"onomast_queue_{time}_seconds", help, labels=["queue"])
    for queue in QUEUES:
        counts = accumulate(totals[f"{time}_bucket"][f"{queue} {bound}"] for bound in BUCKETS)
        buckets = list(zip(map(floatToGoString, BUCKETS), counts, strict=True))
        family.add_metric([queue], buckets, totals[f"{time}_seconds"][queue])
    return family
