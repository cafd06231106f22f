"""The fault harness. Each run puts one job through every fault, in a seeded order and at seeded moments.

    python -m tests.system.faults --runs 20 --clusters 5 --lease 4

Its export must be a calm run's, byte for byte. The harness restarts a command that it has killed, as systemd
would, and gives no other help. Workers sleep a little in each stage, so that a small job lasts.
"""

import argparse
import io
import os
import random
import signal
import sys
import tempfile
import time
import traceback
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil
from redis.exceptions import OutOfMemoryError
from sqlalchemy import select

from onomast.formats.answers import write_answers
from onomast.formats.corpus import Corpus
from onomast_workers.brokers.addresses import redis_name
from onomast_workers.jobs.producer import JobOptions, submit
from onomast_workers.outages import Outage
from onomast_workers.queues import LINK_STAGES
from onomast_workers.store.answers.rows import export
from onomast_workers.store.database import Store
from onomast_workers.store.jobs.deletion import delete_older_than
from onomast_workers.store.records import get_job
from onomast_workers.store.schema import batches, processes
from onomast_workers.timing import Timing
from tests.system import corpora
from tests.system.operator import Operator, until
from tests.system.proxy import Proxy
from tests.system.servers import Postgres, Redis
from tests.system.wiki import Wiki

WHILE_RANKING = (
    "kill_worker",
    "freeze_worker",
    "kill_coordinator",
    "empty_redis",
    "crash_postgres",
    "repeat_messages",
    "fill_redis",
    "cut_off_redis",
    "silence_redis",
    "cut_off_postgres",
    "silence_postgres",
)
FAULTS = (*WHILE_RANKING, "kill_nil_consumer")
RESUME_SECONDS = 60

_WORKER = ("worker", "--workers", 1, "--queues")
_PARTITIONED = "first host"
_COMMANDS = {
    "coordinator": ("serve", "--port", 0),
    # It alone serves the second stage, so the job can end only if it finds its way back after a partition.
    _PARTITIONED: (*_WORKER, ",".join([*LINK_STAGES, "lookups"])),
    "second host": (*_WORKER, ",".join([LINK_STAGES[0], *LINK_STAGES[2:], "lookups"])),
    "nil": (*_WORKER, "nil"),
}


class Outcome(NamedTuple):
    export: str
    recovery: dict
    """By fault, the seconds until every batch then in flight, and the next to go, was finished or split."""


class Harness:
    """One cluster for all the runs, so that a run also meets whatever earlier faults have left behind."""

    def __init__(self, folder, example, kb, lease):
        self._kb = kb
        self._lease = lease or Timing().lease
        documents = corpora.stories(example, 6)
        documents["misspelt"] = ("The prime minister, Qwrtzl Vvbn, passed the budget.", ["Qwrtzl Vvbn"])
        self._files = corpora.write(folder, documents)
        with ExitStack() as stack:
            self._redis, self._postgres = stack.enter_context(Redis()), stack.enter_context(Postgres())
            self._to_redis = stack.enter_context(Proxy(self._redis))
            self._to_postgres = stack.enter_context(Proxy(self._postgres))
            self._wiki = stack.enter_context(Wiki())
            self._wiki.suggestions["Qwrtzl Vvbn"] = "helen ashby"
            self._store = stack.enter_context(Store.open(self._postgres.url))
            urls = {"ONOMAST_STORE": self._postgres.url, "ONOMAST_BROKER": self._redis.url}
            self._operator = stack.enter_context(Operator(folder, ONOMAST_KB=str(kb), **urls))
            self._operator.env["ONOMAST_LOOKUP_RATE"] = "1200"
            if lease:
                self._operator.env |= {"ONOMAST_LEASE": str(lease), "ONOMAST_LOOKUP_TIMEOUT": str(lease)}
            # Faults last in proportion to the lease, and the job must outlast them all.
            self._operator.sabotage(delay=0.02 * max(self._lease, 4))
            self._running = {name: self._start(name) for name in _COMMANDS}
            self._frozen = None
            stack.callback(self._wake)
            self._close = stack.pop_all().close

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._close()

    def run(self, seed):
        """With no seed, a calm run."""
        delete_older_than(self._store, 0)
        options = JobOptions(batch_size=1, contact="harness@example.org", lookup_url=self._wiki.url)
        with Corpus.read(*self._files) as corpus:
            self._job = submit(
                self._store, corpus, self._kb, options, broker=redis_name(self._redis.url), label=""
            )
        self._random = random.Random(seed)
        self._copies, self._hit, self._recovery = [], {}, {}
        if seed is not None:
            moments = sorted(self._random.randrange(1, self._job.documents // 2) for _ in WHILE_RANKING)
            for fault, moment in zip(self._random.sample(WHILE_RANKING, len(moments)), moments, strict=True):
                self._until(lambda moment=moment: self._job.documents_done >= moment, fault)
                self._inflict(fault)
            self._until(lambda: self._job.last_block, "clustering")
            self._inflict("kill_nil_consumer")
        self._until(lambda: self._job.done, "the job's end")
        text = io.StringIO()
        write_answers(export(self._store, self._job), text, "jsonl")
        return Outcome(text.getvalue(), self._recovery)

    def _inflict(self, fault):
        getattr(self, f"_{fault}")(lambda: self._note(fault))

    def _note(self, fault):
        """Called at the moment of the fault."""
        assert not get_job(self._store, self._job.id).done, "The job ended before its fault."
        next_to_go = [row.id for row in self._batches() if row.state == "waiting"][:1]
        self._hit[fault] = (time.monotonic(), {*next_to_go, *(row.id for row in self._sent_batches())})

    def _kill_worker(self, note, stages=LINK_STAGES):
        """One that holds a batch. Half of the time its supervisor dies too, as when a host goes down."""
        pid, _ = self._catch(stages)
        note()
        if self._random.random() < 0.5:
            self._restart(self._host_of(pid))
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)

    def _kill_nil_consumer(self, note):
        self._kill_worker(note, stages=("nil",))

    def _freeze_worker(self, note):
        """It is woken once its batch has been taken from it."""
        self._frozen = self._catch(LINK_STAGES)
        note()

    def _kill_coordinator(self, note):
        note()
        self._restart("coordinator")

    def _empty_redis(self, note):
        self._until(self._messages, "a message to lose", pause=0.02)
        note()
        self._redis.crash()
        time.sleep(self._random.uniform(0, 1))
        self._redis.start()

    def _crash_postgres(self, note):
        note()
        self._postgres.crash()
        time.sleep(self._random.uniform(0, 1))
        self._postgres.start()

    def _repeat_messages(self, note):
        """Each waiting message is queued again at once, and once more when it is stale."""
        self._copies = self._until(self._messages, "a message to repeat", pause=0.02)
        note()
        self._queue(self._copies)

    def _fill_redis(self, note):
        """Another program takes all its memory, while a worker has output to publish."""
        client = self._redis.client
        with self._lasting(note), self._redis.limited_to(client.info("memory")["used_memory"] + 2_000_000):
            for size in (100_000, 1_000):
                with suppress(OutOfMemoryError):
                    while True:
                        client.sadd("filler", self._random.randbytes(8).ljust(size))
            self._let_time_pass(0.5)
            client.delete("filler")

    def _cut_off_redis(self, note):
        self._partition(note, self._to_redis, Proxy.cut)

    def _silence_redis(self, note):
        self._partition(note, self._to_redis, Proxy.silence)

    def _cut_off_postgres(self, note):
        self._partition(note, self._to_postgres, Proxy.cut)

    def _silence_postgres(self, note):
        self._partition(note, self._to_postgres, Proxy.silence)

    def _partition(self, note, network, fault):
        with self._lasting(note):
            fault(network)
            self._let_time_pass(1.5)
            network.heal()

    @contextmanager
    def _lasting(self, note):
        """A fault that begins in the middle of a task of the first host. No recovery counts its length."""
        self._caught, _ = self._catch(LINK_STAGES, host=_PARTITIONED)
        note()
        began = time.monotonic()
        yield
        lasted = time.monotonic() - began
        self._hit = {fault: (since + lasted, hit) for fault, (since, hit) in self._hit.items()}

    def _let_time_pass(self, most_leases):
        with suppress(ProcessLookupError):
            os.kill(self._caught, signal.SIGCONT)
        time.sleep(self._random.uniform(0.25, most_leases) * self._lease)

    def _messages(self):
        client = self._redis.client
        return [
            (queue, each) for queue in client.scan_iter(_type="list") for each in client.lrange(queue, 0, -1)
        ]

    def _queue(self, messages):
        for queue, message in messages:
            self._redis.client.lpush(queue, message)

    def _catch(self, stages, host=None):
        """Stops a worker in the middle of a task, and gives its pid and its hold on the batch."""

        def caught():
            for row in self._sent_batches():
                if row.pid and row.stage in stages and (not self._frozen or row.pid != self._frozen[0]):
                    with suppress(ProcessLookupError):
                        if self._host_of(row.pid) in ([host] if host else _COMMANDS):
                            os.kill(row.pid, signal.SIGSTOP)
                            if row in self._sent_batches():
                                return row.pid, row
                            os.kill(row.pid, signal.SIGCONT)
            assert not self._job.done, "The job ended before its fault."
            return None

        return self._until(caught, "a worker with a batch", pause=0.02)

    def _host_of(self, pid):
        """None if the process has died, so that a pid which is no longer ours gets no signal."""
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(pid).ppid()
            return next((name for name, each in self._running.items() if each.pid == parent), None)

    def _wake(self):
        if self._frozen:
            with suppress(ProcessLookupError):
                os.kill(self._frozen[0], signal.SIGCONT)
            self._frozen = None

    def _restart(self, name):
        self._running[name].stop(signal.SIGKILL)
        self._running[name] = self._start(name)

    def _start(self, name):
        proxied = {
            "ONOMAST_STORE": self._to_postgres.before(self._postgres.url),
            "ONOMAST_BROKER": self._to_redis.before(self._redis.url),
        }
        return self._operator.start(*_COMMANDS[name], env=proxied if name == _PARTITIONED else {})

    def _sent_batches(self):
        return [row for row in self._batches() if row.epoch]

    def _batches(self):
        query = select(batches.c.id, batches.c.epoch, batches.c.stage, batches.c.state, processes.c.pid)
        query = query.outerjoin(processes, processes.c.id == batches.c.owner).order_by(batches.c.id)
        with self._store.read() as connection:
            return connection.execute(query).all()

    def _until(self, condition, what, pause=0.15):
        def watched():
            with suppress(Outage):
                self._watch()
                return condition()

        return until(watched, what, pause)

    def _watch(self):
        self._job = get_job(self._store, self._job.id)
        assert self._job.state == "active", self._job.error
        unfinished = self._batches()
        if self._frozen and self._frozen[1] not in unfinished:
            self._wake()
        for fault, (since, hit) in list(self._hit.items()):
            if not hit & {row.id for row in unfinished}:
                self._recovery[fault] = time.monotonic() - since
                del self._hit[fault]
                if fault == "repeat_messages":
                    self._queue(self._copies)
        for name, each in self._running.items():
            assert each.process.poll() is None, f"{name} has exited:\n{each.log[-3000:]}"


def _series(folder, example, kb, lease, seeds):
    """For each seed, whether its export is the calm run's, and its recoveries."""
    folder.mkdir()
    results = []
    with Harness(folder, example, kb, lease) as harness:
        calm = harness.run(None)
        for seed in seeds:
            outcome = harness.run(seed)
            results.append((same := outcome.export == calm.export, outcome.recovery))
            print(
                f"seed {seed}: {'identical' if same else 'DIFFERENT'}; {_seconds(outcome.recovery)}",
                flush=True,
            )
    return results


def main():
    from onomast.example import write_example
    from onomast.kb.build import build_kb
    from onomast.training.retrain import retrain

    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1, help="the first run's")
    parser.add_argument("--clusters", type=int, default=1, help="side by side, since a run mostly waits")
    parser.add_argument("--lease", type=float, help="seconds, in place of the default, to make runs shorter")
    parser.add_argument("--logs", type=Path, help="a new folder in which to keep the logs")
    options = parser.parse_args()
    seeds = range(options.seed, options.seed + options.runs)
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(options.clusters) as pool:
        folder = (options.logs or Path(scratch)).absolute()
        example, kb = write_example(folder / "example"), folder / "kb"
        build_kb([example.dump], kb, train=retrain)
        # Otherwise every worker compiles the kernels for itself.
        corpora.by_linker(kb, corpora.many(folder, example, 5))
        series = [
            pool.submit(
                _series, folder / f"cluster-{n}", example, kb, options.lease, seeds[n :: options.clusters]
            )
            for n in range(options.clusters)
        ]
        for each in as_completed(series):
            if each.exception():
                traceback.print_exception(each.exception())
    results = [result for each in series for result in each.result()]
    same = sum(identical for identical, _ in results)
    longest = {fault: max(recovery[fault] for _, recovery in results) for fault in FAULTS}
    print(f"{same} of {options.runs} exports are the calm run's. Longest recoveries: {_seconds(longest)}")
    return 0 if same == options.runs and max(longest.values()) <= RESUME_SECONDS else 1


def _seconds(recovery):
    return ", ".join(f"{fault} {seconds:.1f} s" for fault, seconds in recovery.items())


if __name__ == "__main__":
    sys.exit(main())
