"""Where a cluster's CPU time goes, and so which part that runs alone limits it first."""

import json
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from onomast_workers.queues import QUEUES
from ops.bench import inputs
from ops.bench.figures import Bench, Figure
from ops.bench.measure import Usage, Watch, environment, measure, onomast
from tests.system.servers import Postgres, Redis

QUERIES = 100_000
SERIAL = ("submit", "NIL clustering", "export")


@contextmanager
def _running(command: Sequence[object], env: Mapping[str, str]) -> Iterator[int]:
    with subprocess.Popen(
        list(map(str, command)), env=environment(env), stderr=subprocess.DEVNULL
    ) as process:
        try:
            yield process.pid
        finally:
            process.terminate()


def _job(corpus: tuple[Path, Path], pids: Mapping[str, int], env: Mapping[str, str]) -> dict[str, Usage]:
    with ExitStack() as stack:
        watches = {part: stack.enter_context(Watch([pid])) for part, pid in pids.items()}
        submitted = measure(onomast("submit", corpus[0], "--docs", corpus[1]), env=env)
        job = submitted.stdout.strip()
        measure(onomast("status", job, "--wait"), env=env)
        exported = measure(onomast("export", job), env=env)
    return {"submit": submitted, **{part: watch.usage for part, watch in watches.items()}, "export": exported}


def parts_of_a_cluster(bench: Bench) -> Iterator[Figure]:
    count = bench.scaled(QUERIES)
    corpora = [
        inputs.corpus(bench, 500, seed=1),
        inputs.corpus(bench, 10, seed=2),
        inputs.corpus(bench, count),
    ]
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
        pids = {part: stack.enter_context(_running(command, env)) for part, command in commands.items()}
        pids |= {"PostgreSQL": postgres.pid, "Redis": redis.pid}
        # The first job warms the workers. The second shows what any job costs, such as starting a command.
        _, fixed, whole = (_job(corpus, pids, env) for corpus in corpora)
        stored = json.loads(measure(onomast("status", "--json"), env=env).stdout)["store_bytes"]
    for part, usage in whole.items():
        seconds = max(0, usage.cpu - fixed[part].cpu) * 1e6 / count
        yield Figure(part, seconds, "CPU-s a million queries", detail=f"{usage}; ten queries {fixed[part]}")
    alone = {part: whole[part].busiest - fixed[part].busiest for part in SERIAL}
    total = sum(usage.cpu - fixed[part].cpu for part, usage in whole.items())
    detail = ", ".join(f"{part} {seconds * 1e6 / count:.1f}" for part, seconds in alone.items())
    yield Figure(
        "the share that one process must do", 100 * sum(alone.values()) / total, "%", None, 5, detail
    )
    yield Figure("the store", stored / count / 1e3, "GB a million queries")
