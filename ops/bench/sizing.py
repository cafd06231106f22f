"""Where a cluster's CPU time goes, and so which part that runs alone limits it first."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from subprocess import DEVNULL

from onomast.text.markup import readable, without_fillers
from onomast_workers.queues import QUEUES
from ops.bench import inputs
from ops.bench.figures import Bench, Figure
from ops.bench.measure import Usage, Watch, measure, onomast, running
from tests.system.servers import Postgres, Redis

QUERIES = 100_000
SERIAL = ("submit", "NIL clustering", "export")


def _job(corpus: Sequence[object], pids: Mapping[str, int], env: Mapping[str, str]) -> dict[str, Usage]:
    with ExitStack() as stack:
        watches = {part: stack.enter_context(Watch([pid])) for part, pid in pids.items()}
        submitted = measure(onomast("submit", *corpus), env=env)
        job = submitted.stdout.strip()
        measure(onomast("status", job, "--wait"), env=env)
        exported = measure(onomast("export", job), env=env)
    return {"submit": submitted, **{part: watch.usage for part, watch in watches.items()}, "export": exported}


def _queries(bench: Bench, count: int, seed: int) -> Sequence[object]:
    queries, documents = inputs.corpus(bench, count, seed)
    return queries, "--docs", documents


def _raw_text(bench: Bench, count: int, seed: int) -> Sequence[object]:
    """As JSON Lines, the documents that would hold that many queries. No other job has had them."""

    def make(folder: Path) -> None:
        with (folder / "docs.jsonl").open("w") as lines:
            for item in inputs.rewriter(bench, seed + 10).items(count):
                text = " ".join(without_fillers(readable(item.document)).split())
                print(json.dumps({"id": item.document.id, "text": text}), file=lines)

    return "--docs", bench.cached(f"raw-corpus-{count}-{seed}", make) / "docs.jsonl"


def _figures(kind: str, count: int, fixed: dict[str, Usage], whole: dict[str, Usage]) -> Iterator[Figure]:
    for part, usage in whole.items():
        seconds = max(0, usage.cpu - fixed[part].cpu) * 1e6 / count
        yield Figure(f"{kind}: {part}", seconds, "CPU-s a million", detail=f"{usage}; ten {fixed[part]}")
    alone = {part: whole[part].busiest - fixed[part].busiest for part in SERIAL}
    total = sum(usage.cpu - fixed[part].cpu for part, usage in whole.items())
    detail = ", ".join(f"{part} {seconds * 1e6 / count:.1f}" for part, seconds in alone.items())
    share = 100 * sum(alone.values()) / total
    yield Figure(f"{kind}: the share that one process must do", share, "%", at_most=6, detail=detail)


def parts_of_a_cluster(bench: Bench) -> Iterator[Figure]:
    """For given queries and for raw text. A part's serial work is the CPU time of its busiest process."""
    count = bench.scaled(QUERIES)
    sizes = [(500, 1), (10, 2), (count, 0)]
    given, raw = ([make(bench, *each) for each in sizes] for make in (_queries, _raw_text))
    stages = ",".join(queue for queue in QUEUES if queue != "nil")
    commands = {
        "the coordinator": onomast("serve", "--port", 0),
        "the four stages": onomast("worker", "--workers", 2, "--queues", stages),
        "NIL clustering": onomast("worker", "--workers", 2, "--queues", "nil"),
    }
    with Redis() as redis, Postgres(durable=True) as postgres, ExitStack() as stack:
        env = {
            "ONOMAST_STORE": postgres.url,
            "ONOMAST_BROKER": redis.url,
            "ONOMAST_KB": str(inputs.kb(bench)),
        }
        pids = {
            part: stack.enter_context(running(command, env, stderr=DEVNULL)).pid
            for part, command in commands.items()
        }
        pids |= {"PostgreSQL": postgres.pid, "Redis": redis.pid}
        # The first job warms the workers. The second shows what any job costs, such as starting a command.
        _, fixed, whole = (_job(corpus, pids, env) for corpus in given)
        yield from _figures("given queries", count, fixed, whole)
        stored = json.loads(measure(onomast("status", "--json"), env=env).stdout)["store_bytes"]
        yield Figure("the store", stored / count / 1e3, "GB a million queries")
        _, fixed, whole = (_job(corpus, pids, env) for corpus in raw)
        yield from _figures("found names", len(whole["export"].stdout.splitlines()), fixed, whole)
