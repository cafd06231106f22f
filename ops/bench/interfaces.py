"""Wall time through each interface, on a small and a large input, with both KBs.

At the real size each case runs twice in new processes: first with the KB's files dropped from the page cache,
and then with what that run read. Commands are timed from start to exit. The library, spaCy and the server are
timed after they have linked some other text, which loads their code.
"""

import json
import os
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from ops.bench import finding, inputs, real_size
from ops.bench.figures import Bench, Figure
from ops.bench.measure import in_new_process, measure, onomast, wall_time
from ops.bench.serving import served
from tests.system.servers import Postgres, Redis

_OTHER_TEXT = "Mr Zorblat of Qwertonia met Ann Zorblat, a dentist, and Anne Zorblat in Lodnon."
_MOST = 3
"""How many times as long as with the test dump a warm case may take at the real size."""
_NOISE = 0.3
"""Seconds. One pause to collect garbage can take half of that."""
Case = Callable[[Path, Path], float]
"""From a KB and an empty folder to seconds."""


def _library(texts: list[str], kb: Path) -> float:
    many, one = finding.ours(kb)
    one(_OTHER_TEXT)
    return wall_time(many, texts)


def _component(texts: list[str], kb: Path) -> float:
    import spacy

    nlp = spacy.blank("en")
    nlp.add_pipe("onomast", config={"kb": str(kb)})
    nlp(_OTHER_TEXT)
    return wall_time(list, nlp.pipe(texts))


def _link(texts: list[str], kb: Path, folder: Path, *options: object) -> float:
    (folder / "docs.jsonl").write_text("".join(f"{json.dumps({'text': text})}\n" for text in texts))
    command = onomast("link", "--docs", "docs.jsonl", "--kb", kb, "-o", "out.jsonl", *options)
    return measure(command, cwd=folder).wall


def _cluster(texts: list[str], kb: Path, folder: Path) -> float:
    with Redis() as redis, Postgres(durable=True) as postgres:
        return _link(texts, kb, folder, "--broker", redis.url, "--store", postgres.url)


def _http(bench: Bench, texts: list[str], kb: Path, folder: Path) -> float:
    """A request for each text."""
    with served(bench, f"sqlite:///{folder}/store.db", "--kb", kb) as server:
        server.send("POST", "/api/link", {"text": _OTHER_TEXT})
        return sum(wall_time(server.send, "POST", "/api/link", {"text": text}) for text in texts)


def _search(bench: Bench, kb: Path, folder: Path) -> float:
    """The slowest of a title's beginning, an acronym and a search in vain."""
    store = f"sqlite:///{folder}/store.db"
    _link([_OTHER_TEXT], kb, folder, "--store", store)
    with served(bench, store, "--kb", kb) as server:
        path = f"/api/jobs/{server.get('/api/jobs')['jobs'][0]['id']}/kb"
        server.get(path, search=_OTHER_TEXT)
        return max(wall_time(server.get, path, search=text) for text in ("Barack Ob", "SEC", "Qqzxv"))


def _match(rows: list[str], kb: Path, folder: Path) -> float:
    (folder / "list.csv").write_text("".join(rows), "utf-8")
    return measure(onomast("match", "list.csv", "--kb", kb, "-o", "out.csv"), cwd=folder).wall


def _add(rows: list[str], kb: Path, folder: Path) -> float:
    """To a KB that shares the other's tables. `kb add` writes into no file that is there."""
    (folder / "list.csv").write_text("".join(rows), "utf-8")
    (folder / "kb").mkdir()
    for part in kb.iterdir():
        if part.is_dir():
            (folder / "kb" / part.name).symlink_to(part)
        else:
            shutil.copy(part, folder / "kb")
    return measure(onomast("kb", "add", "kb", "list.csv"), cwd=folder).wall


def _cases(bench: Bench) -> dict[str, Case]:
    news = inputs.news(bench)[: bench.scaled(1000)]
    heading, *rows = (bench.data / "lists" / "watched.csv").read_text("utf-8").splitlines(keepends=True)
    cases: dict[str, Case] = {}
    for size, texts in {"one sentence": [inputs.SENTENCE], f"{len(news):,} articles": news}.items():
        cases |= {
            f"the library, {size}": lambda kb, _, texts=texts: in_new_process(_library, texts, kb),
            f"spaCy, {size}": lambda kb, _, texts=texts: in_new_process(_component, texts, kb),
            f"/api/link, {size}": partial(_http, bench, texts),
            f"link, {size}": partial(_link, texts),
            f"link on Redis and PostgreSQL, {size}": partial(_cluster, texts),
        }
    for some in (rows[:10], rows):
        cases[f"match, {len(some):,} rows"] = partial(_match, [heading, *some])
        cases[f"kb add, {len(some):,} rows"] = partial(_add, [heading, *some])
    return cases | {"the dashboard's search of the KB": partial(_search, bench)}


def _drop_from_cache(kb: Path) -> None:
    for path in kb.rglob("*.*"):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def every_interface(bench: Bench) -> Iterator[Figure]:
    def run(case: Case, kb: Path) -> float:
        with bench.scratch() as folder:
            return case(kb, folder)

    small, large = inputs.kb(bench), real_size.kb(bench)
    for name, case in _cases(bench).items():
        _, test_dump = run(case, small), run(case, small)  # The first compiles what the case needs.
        _drop_from_cache(large)
        cold, warm = run(case, large), run(case, large)
        detail = f"test dump {test_dump:.3f} s; real size {warm:.3f} s, and {cold:.3f} s from disk"
        most = _MOST if warm > _NOISE else None
        yield Figure(f"{name}: real size over test dump", warm / test_dump, at_most=most, detail=detail)
