from types import SimpleNamespace

from onomast_workers.queues import QUEUES, route
from onomast_workers.store.queue.processes import Process
from onomast_workers.store.queue.reports import Load, Times
from onomast_workers.web.backlog import queues

TIMES = {"candidates": Times(10, 0, 20), "features": Times(10, 0, 30), "ranking": Times(10, 90, 5)}


def job(broker="redis", state="active"):
    fields = {"kb_path": "/my kb", "kb_fingerprint": "new", "code_version": "1", "route": route("new", "1")}
    return SimpleNamespace(
        id="j1", broker=broker, state=state, phase="rank", phase_at=0, contact=None, **fields
    )


def worker(*served, kb="new"):
    return Process(
        role="worker", pid=1, broker="redis", queues=served, kb_fingerprints=(kb,), code_version="1"
    )


def marked(loads, alive, flag):
    return [queue for queue in queues(loads, TIMES, alive, 100) if getattr(queue, flag)]


def test_the_bottleneck_is_the_stage_that_takes_longest_for_each_worker():
    loads = [Load(job(), "ranking", "queued", 9)]
    assert [queue.name for queue in marked(loads, [worker(*QUEUES)], "bottleneck")] == ["features"]
    helped = [worker(*QUEUES), worker("features")]
    assert [queue.name for queue in marked(loads, helped, "bottleneck")] == ["candidates"]
    assert marked([], helped, "bottleneck") == []


def test_workers_with_another_kb_do_not_serve_a_queue():
    (queue,) = marked([Load(job(), "nil", "queued", 1)], [worker("nil", kb="old")], "unserved")
    assert queue.command == "onomast worker --kb '/my kb'"
    assert "lack the KB new" in queue.advice


def test_the_advised_command_serves_every_queue_that_the_job_lacks():
    loads = [Load(job(), "expansion", "queued", 1)]
    assert marked(loads, [], "unserved")[0].command == "onomast worker --kb '/my kb'"
    some = [worker("features", "ranking")]
    assert marked(loads, some, "unserved")[0].command.endswith(" --queues expansion,candidates,nil")


def test_an_embedded_job_whose_run_has_ended_is_to_be_resumed():
    (queue,) = marked([Load(job("embedded-1"), "ranking", "queued", 2)], [worker(*QUEUES)], "unserved")
    assert queue.command == "onomast resume j1"


def test_a_paused_job_needs_no_worker():
    assert marked([Load(job(state="paused"), "ranking", "queued", 2)], [], "unserved") == []
