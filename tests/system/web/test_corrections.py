"""Corrections in jobs and through the API, on each database."""

import json
import random
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest
from msgspec.structs import replace

from onomast import Document, InputError, Item, Linker
from onomast.corrections.rows import read_corrections
from onomast.formats.answers import as_record
from onomast.formats.corpus import Corpus
from onomast.records import Settings
from onomast_workers.store import schema
from onomast_workers.store.answers import rows
from onomast_workers.store.database import Store
from onomast_workers.store.jobs import controls
from onomast_workers.store.jobs.deletion import delete_jobs
from onomast_workers.tasks import stages
from tests.system.desk import Desk
from tests.system.web import newsroom

FOOTBALLER, POLITICIAN = "Tom Varley (footballer)", "Tom Varley (politician)"
TEXTS = {
    "match": "The striker Tom Varley scored for Kelmouth Rovers. Later Varley thanked Zed Quillfeather.",
    "goal": "Tom Varley scored for Kelmouth Rovers, and the coach Zed Quillfeather praised the striker.",
    "town": "Helen Ashby met Ulric Fenhaxwick in Kelmouth. She flew home to Lissom with skyjet.",
    "bank": "The banker Oswin Drobarwick left Thornby for Kelmouth. Drobarwick hired Ulric Fenhaxwick.",
}
_unique = count()


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def desk(request, tmp_path_factory, example_kb):
    folder = tmp_path_factory.mktemp("corrections")
    on_sqlite = request.param == "sqlite"
    url = f"sqlite:///{folder}/store.db" if on_sqlite else request.getfixturevalue("postgres").new_database()
    with Store.open(url) as store:
        yield Desk(store, example_kb, folder)


@pytest.fixture(scope="module")
def client(desk):
    with newsroom.served(desk) as client:
        yield client


@pytest.fixture
def collection():
    return f"c{next(_unique)}"


class Linked:
    """A finished job, and the API's calls on it."""

    def __init__(self, desk, client, items, **options):
        self.desk, self.client, self.items = desk, client, items
        self.job = newsroom.link(desk, items, **options)
        self.path = f"/api/jobs/{self.job.id}"

    @property
    def answers(self):
        return list(self.desk.answers(self.job).values())

    def of(self, name, doc_id=None):
        return [a for a in self.answers if a.name == name and doc_id in (None, a.doc_id)]

    def says(self, name):
        return [answer.title or answer.nil_cluster for answer in self.of(name)]

    def post(self, **body):
        return self.client.post(f"{self.path}/corrections", body)

    def correct(self, name, link, scope="everywhere", doc_id=None):
        return self.post(position=str(self.of(name, doc_id)[0].position), link=link, scope=scope)

    def merge(self, gone, kept):
        return self.post(merge=[self.says(gone)[0], self.says(kept)[0]])

    def undo(self, made):
        reply = self.client.send("DELETE", f"{self.path}/corrections/{made['id']}")
        assert reply.status == 200, reply.text

    def download(self, format="csv"):
        path = self.desk.folder / f"downloaded.{format}"
        path.write_bytes(self.client.text(f"{self.path}/corrections/export", format=format).encode())
        return path

    def check_counts(self):
        """Every count that the store keeps must be that of the export."""
        answers, job = self.answers, self.desk.fresh(self.job)
        sizes = Counter(answer.nil_cluster for answer in answers if answer.link is None)
        assert None not in sizes
        assert (job.queries, job.nil, job.clusters) == (len(answers), sizes.total(), len(sizes))
        assert job.linked + job.nil == sum(job.histogram) == len(answers)
        clusters = self.client.every(f"{self.path}/clusters", "clusters")
        assert {each["id"]: each["size"] for each in clusters} == sizes
        rows = self.client.every("/api/entities", "entities", job=job.id)
        assert {row["link"]: row["mentions"] for row in rows} == Counter(
            a.link or a.nil_cluster for a in answers
        )
        if job.collection:
            shown = self.client.get(f"/api/collections/{job.collection}", limit=500)
            assert {each["id"]: each["size"] for each in shown["largest"]} == sizes
            assert (shown["mentions"], shown["clusters"]) == (sizes.total(), len(sizes))


@pytest.fixture
def link(desk, client):
    def link(texts=TEXTS, **options):
        # Outside a collection, only another corpus makes another job.
        texts = texts if "collection" in options else texts | {f"empty{next(_unique)}": "so it goes"}
        return Linked(desk, client, [Item(Document(*pair)) for pair in texts.items()], **options)

    return link


@pytest.fixture
def file(tmp_path):
    def write(*rows):
        (path := tmp_path / "fixes.csv").write_text("\n".join(["name,link,doc_id", *rows]))
        return read_corrections(path)

    return write


def by_linker(linked, path, **options):
    with Corpus.of(linked.items) as corpus:
        return Linker(linked.desk.kb, corrections=path, **options).link(corpus.items())


def partition(answers):
    groups = defaultdict(set)
    for answer in answers:
        groups[answer.link or answer.nil_cluster].add(answer.query_id)
    return set(map(frozenset, groups.values()))


@pytest.mark.parametrize("least", [0.0, 0.9])
def test_a_job_with_a_file_gives_the_librarys_answers(link, file, least):
    rows = f"Tom Varley,{POLITICIAN}", "Lissom,IGNORE", "skyjet,Meridian Airways", "Kelmouth,NIL,town"
    rows += (
        "Thornby,NIL0009",
        "NIL0009,NIL0002",
        "Helen Ashby,NIL:x",
        "Kelmouth Rovers,NIL:x",
        "NIL0003,NIL0001",
    )
    fixes = file(*rows)
    linked = link(corrections=fixes, settings=Settings(min_confidence=least))
    assert linked.answers == by_linker(linked, fixes.label, min_confidence=least)
    assert linked.says("Varley") == [POLITICIAN] and linked.says("Thornby") == ["NIL0002"]
    linked.check_counts()


def test_the_file_is_part_of_a_jobs_identity(link, file, collection):
    files = None, file("Lissom,Kelmouth"), file("Lissom,City of Kelmouth"), file("Lissom,Thornby")
    plain, first, same, other = (link(collection=collection, corrections=each) for each in files)
    assert len({plain.job.id, first.job.id, other.job.id}) == 3 and same.job.id == first.job.id
    assert [each.says("Lissom") for each in (plain, first, other)] == [["Lissom"], ["Kelmouth"], ["Thornby"]]


@pytest.mark.parametrize(
    ("scope", "changed"),
    [("mention", {"match"}), ("document", {"match"}), ("everywhere", {"match", "goal"})],
)
def test_a_correction_shows_at_once_in_its_scope_and_is_undone(link, client, scope, changed):
    linked = link()
    before = linked.answers
    made = linked.correct("Tom Varley", POLITICIAN, scope)
    differing = [answer for answer in linked.answers if answer not in before]
    assert {answer.doc_id for answer in differing} == changed
    assert {(answer.title, answer.corrected) for answer in differing} == {(POLITICIAN, True)}
    assert linked.says("Varley") == [POLITICIAN]
    assert (made["mentions"], made["documents"]) == (len(differing), len(changed))
    assert made["summary"].startswith(f"“Tom Varley” is {POLITICIAN} ")
    assert client.get(f"{linked.path}/corrections")["corrections"] == [made]
    verdict = client.get(f"{linked.path}/explanation", query_id=differing[0].query_id)["verdict"]
    assert verdict.startswith(f"A correction says {POLITICIAN}.")
    linked.undo(made)
    assert linked.answers == before
    assert client.send("DELETE", f"{linked.path}/corrections/{made['id']}").status == 404


def test_only_the_documents_concerned_are_read(link, monkeypatch):
    linked, read, real = link(), [], rows.stored_rows
    monkeypatch.setattr(rows, "stored_rows", lambda *given: read.extend(given[3]) or real(*given))
    linked.undo(linked.correct("Lissom", "IGNORE"))
    assert set(read) == {2}


def test_a_wider_correction_changes_the_mention_that_it_was_made_on(link):
    linked = link()
    linked.correct("Kelmouth", "Lissom", "mention", "town")
    linked.correct("Kelmouth", "Thornby", "everywhere", "town")
    assert linked.says("Kelmouth") == ["Thornby", "Thornby"]


def test_a_correction_reaches_what_min_confidence_left_out(link):
    least = max(answer.confidence for answer in link().of("Varley")) + 0.0001
    linked = link(settings=Settings(min_confidence=least))
    assert not linked.of("Varley")
    linked.post(name="Tom Varley", link=POLITICIAN, doc_id="match")
    assert linked.says("Varley") == [POLITICIAN]


@pytest.mark.parametrize("collected", [False, True])
def test_a_new_nil_joins_its_namesakes_and_no_other_id_changes(link, file, collection, collected):
    linked = link(corrections=file("Tom Varley,NIL,match"), **{"collection": collection} if collected else {})
    before = {answer.query_id: answer.nil_cluster for answer in linked.answers if answer.nil_cluster}
    linked.correct("Tom Varley", "NIL", "document", "goal")
    linked.correct("Lissom", "NIL")
    assert len(set(linked.says("Tom Varley"))) == 1
    assert linked.says("Lissom")[0] not in before.values()
    assert before.items() < {answer.query_id: answer.nil_cluster for answer in linked.answers}.items()
    linked.check_counts()


def test_moving_out_moves_one_mention(link):
    linked = link()
    [id] = set(linked.says("Oswin Drobarwick") + linked.says("Drobarwick"))
    assert linked.post(move_out=linked.of("Oswin Drobarwick")[0].position)["mentions"] == 1
    assert linked.says("Drobarwick") == [id] != (moved := linked.says("Oswin Drobarwick"))
    for scope in ("mention", "everywhere"):
        linked.correct("Oswin Drobarwick", "NIL", scope)
        assert linked.says("Oswin Drobarwick") == moved


@pytest.mark.parametrize("collected", [False, True])
@pytest.mark.parametrize("raw", [False, True])
def test_any_corrections_keep_the_counts_download_and_undo_in_any_order(
    desk, client, example, collection, collected, raw
):
    items = [replace(i, queries=None) if raw else i for i in newsroom.stories(example, 1).values()][:12]
    linked = Linked(desk, client, items, collection=collection if collected else None)
    chance, before, made = random.Random(2 * collected + raw), linked.answers, []
    for step in range(14):
        answers = linked.answers
        nils = [answer for answer in answers if answer.nil_cluster]
        ids = chance.sample(sorted({answer.nil_cluster for answer in nils}), 2)
        if step % 5 == 1:
            made.append(linked.post(merge=ids))
        elif step % 5 == 3:
            made.append(linked.post(move_out=chance.choice(nils).position))
        else:
            link = ["NIL", "Lissom", "IGNORE", ids[0]][len(made) % 4]
            position = chance.choice(chance.choice([answers, nils])).position
            scope = chance.choice(["mention", "document", "everywhere"])
            made.append(linked.post(position=position, link=link, scope=scope))
        if step % 4 == 0:
            now = linked.answers
            linked.undo(linked.post(position=chance.choice(now).position, link="NIL", scope="everywhere"))
            assert linked.answers == now
            linked.check_counts()
    again = by_linker(linked, linked.download("jsonl" if raw else "csv"))
    assert [(a.query_id, a.link) for a in again] == [(a.query_id, a.link) for a in linked.answers]
    assert partition(again) == partition(linked.answers)
    for each in chance.sample(made, len(made)):
        linked.undo(each)
    assert linked.answers == before
    linked.check_counts()


def test_later_jobs_inherit_and_a_document_that_comes_again_is_not_linked_again(link, client, collection):
    first = link(collection=collection)
    first.correct("Tom Varley", POLITICIAN)
    first.correct("Lissom", "IGNORE")
    first.correct("Thornby", first.says("Zed Quillfeather")[0])
    merge = first.merge("Ulric Fenhaxwick", "Oswin Drobarwick")
    first.post(move_out=first.of("Drobarwick")[0].position)
    more = {"new": "Tom Varley scored in Lissom. Helen Ashby met Ulric Fenhaxwick in Kelmouth and Thornby."}
    second = link(TEXTS | more, collection=collection)
    assert second.job.documents_reused == len(TEXTS)
    assert [answer for answer in second.answers if answer.doc_id != "new"] == first.answers
    assert set(second.says("Tom Varley")) == {POLITICIAN} and not second.of("Lissom")
    assert set(second.says("Ulric Fenhaxwick")) == set(first.says("Oswin Drobarwick"))
    assert set(second.says("Thornby")) == set(first.says("Zed Quillfeather"))
    second.check_counts()
    downloaded = client.text(f"/api/collections/{collection}/corrections/export", format="jsonl").splitlines()
    assert sum(json.loads(row).get("only") != "NIL" for row in downloaded) == 5

    second.undo(merge)
    assert (
        set(second.says("Ulric Fenhaxwick"))
        == set(first.says("Ulric Fenhaxwick"))
        == {merge["rows"][0]["name"]}
    )
    second.check_counts()
    delete_jobs(first.desk.store, [first.job.id])
    for each in client.every(f"/api/collections/{collection}/corrections", "corrections", limit=3):
        assert client.send("DELETE", f"/api/collections/{collection}/corrections/{each['id']}").status == 200
    assert not any(answer.corrected for answer in second.answers) and second.of("Lissom")
    second.check_counts()


def test_a_file_moves_mentions_that_the_collection_has_counted(link, file, collection):
    first = link(collection=collection)
    rows = "Zed Quillfeather,NIL:coach,goal", f"Ulric Fenhaxwick,{first.says('Drobarwick')[0]}"
    second = link(collection=collection, corrections=file(*rows))
    assert len(set(second.says("Zed Quillfeather"))) == 2
    assert set(second.says("Ulric Fenhaxwick")) == set(first.says("Drobarwick"))
    second.check_counts()
    with pytest.raises(InputError, match=f'line 2: collection "{collection}" has no NIL0099'):
        link(collection=collection, corrections=file("Lissom,NIL99"))


def test_a_correction_reaches_every_job_of_the_collection_and_each_counts_its_own(link, client, collection):
    first = link(collection=collection)
    later = link({"later": "We flew to Lissom. Lissom was warm."}, collection=collection)
    later.correct("Lissom", "Thornby")
    assert first.says("Lissom") == ["Thornby"]
    paths = first.path, later.path, f"/api/collections/{collection}"
    counts = [client.get(f"{path}/corrections")["corrections"][0] for path in paths]
    assert [(each["mentions"], each["documents"]) for each in counts] == [(1, 1), (2, 1), (3, 2)]


@pytest.mark.parametrize("collected", [False, True])
def test_a_retry_keeps_the_corrections_and_their_ids(link, desk, monkeypatch, collection, collected):
    real = stages.store_answers

    def failing(runner, claim, answers, *rest):
        assert all(answer.doc_id != "match" for answer in answers)
        real(runner, claim, answers, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(stages, "store_answers", failing)
        linked = link(**{"collection": collection} if collected else {})
    assert linked.job.dead_letters == 1
    made = [linked.correct("Tom Varley", POLITICIAN), linked.merge("Ulric Fenhaxwick", "Zed Quillfeather")]
    made.append(linked.correct("Lissom", linked.says("Drobarwick")[0]))
    before = linked.answers
    retried = controls.retry(desk.store, linked.job.id)
    assert (
        "has not finished" in linked.client.send("POST", f"{linked.path}/corrections", {"move_out": 1}).error
    )
    desk.finish(retried)
    assert [answer for answer in linked.answers if answer.doc_id != "match"] == before
    assert linked.says("Varley") == [POLITICIAN]
    linked.check_counts()
    for each in made:
        linked.undo(each)
    assert linked.says("Varley") == [FOOTBALLER]
    assert not set(linked.says("Ulric Fenhaxwick")) & set(linked.says("Zed Quillfeather"))


def test_corrections_made_at_once_all_hold(link):
    linked, names = link(), ["Helen Ashby", "Ulric Fenhaxwick", "Kelmouth", "Lissom"]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: linked.post(name=name, link="Thornby"), names))
    assert {title for name in names for title in linked.says(name)} == {"Thornby"}
    linked.check_counts()


def test_a_bad_request_is_refused_and_changes_nothing(link, client):
    linked = link()
    before = linked.answers
    for body, status, message in [
        ({"position": "0", "link": "Tom Varley (politican)"}, 400, f'nearest titles are "{POLITICIAN}"'),
        ({"position": "0", "link": "Q42"}, 400, "Wikidata"),
        ({"position": "0", "link": " "}, 400, "has no link"),
        ({"position": "0", "link": "NIL:\0"}, 400, "NUL"),
        ({"position": "0", "link": "NIL0099"}, 400, "no NIL cluster"),
        ({"position": "0", "link": "NIL", "scope": "all"}, 400, "scope"),
        ({"position": "77", "link": "NIL"}, 404, "no answer at position 77"),
        ({"position": "0"}, 400, "make no correction"),
        ({"move_out": "0"}, 400, "has a link"),
        ({"merge": ["NIL0001", "nil1"]}, 400, "one cluster already"),
        ({"merge": ["NIL0001", "Lissom"]}, 400, "no NIL cluster"),
        ({"name": "A", "link": "NIL", "doc_id": "lost"}, 400, "no document"),
        ({"name": "A", "link": "NIL", "start": 3}, 400, "no doc_id"),
        ("[", 400, "Send UTF-8 JSON"),
        ({"name": "A" * 70_000, "link": "NIL"}, 413, "limit"),
    ]:
        reply = client.send("POST", f"{linked.path}/corrections", body)
        assert (reply.status, message in reply.error) == (status, True), reply.error
    assert linked.answers == before and not client.get(f"{linked.path}/corrections")["total"]


def test_the_kb_is_searched_by_name_misspelling_and_start(link, client):
    path = f"{link().path}/kb"
    for typed, title in ("varley", FOOTBALLER), ("Kelmuth", "Kelmouth"), ("meridian air", "Meridian Airways"):
        assert title in [each["title"] for each in client.get(path, search=typed, limit=3)["entities"]]
    assert client.get(path, search="Thornb", limit=1)["entities"][0]["link"] == "Thornby"
    assert client.get(path, search="KM", limit=1)["entities"][0]["title"] == "Kestrel Motors"
    assert client.get(path, search="?!")["entities"] == []


def test_one_text_is_linked_as_the_library_does_and_nothing_is_stored(link, desk, client, collection):
    link(collection=collection).correct("Tom Varley", POLITICIAN)
    tables = schema.metadata.tables.values()
    rows = list(map(desk.rows, tables))
    answers = client.post("/api/link", {"text": TEXTS["match"]})["answers"]
    assert answers == json.loads(json.dumps(list(map(as_record, Linker(desk.kb).link_text(TEXTS["match"])))))
    spans = [{"start": 12, "end": 22}, {"id": "q", "name": "Nobody"}]
    found, lost = client.post(
        "/api/link", {"text": TEXTS["match"], "spans": spans, "collection": collection}
    )["answers"]
    assert (found["title"], lost["query_id"]) == (POLITICIAN, "q") and lost["error"]
    assert list(map(desk.rows, tables)) == rows
    for body in (
        {},
        {"text": "a", "kb": "x"},
        {"text": "a", "collection": "none"},
        {"text": "a", "ranker": "x"},
    ):
        assert client.send("POST", "/api/link", body).status == 400
    assert client.send("POST", "/api/link", {"text": "a"}, {"Origin": "http://other.test"}).status == 403
