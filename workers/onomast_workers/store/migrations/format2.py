"""Moving the rows of a store of format 2 into the tables of format 3. Every job shows what it did."""

import secrets
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection, MetaData, bindparam, select, update

from onomast.clustering.mentions import BY_NAME
from onomast.corrections.answers import NAMED, label_of, named_label
from onomast.corrections.matching import in_field, surroundings
from onomast.corrections.names import name_key
from onomast.corrections.rows import LABEL, Correction
from onomast.records import Answer, Item, NilMention
from onomast.text.markup import readable
from onomast_workers.store.sql import bulk_insert, in_parts, short_hash, storable

_DOCUMENTS_A_PAGE = 1000
_LABEL_BLOCK = BY_NAME + LABEL

_encode, _decode = msgspec.msgpack.encode, msgspec.msgpack.decode
_decode_answer = msgspec.msgpack.Decoder(Answer).decode


class _Entry(msgspec.Struct, omit_defaults=True):
    id: str
    kind: str
    rows: tuple[Correction, ...]
    job: str
    made_at: float
    summary: str = ""


@dataclass
class _Document:
    """Of a collection."""

    key: int
    doc_id: str
    text: bytes
    counted_in: tuple[int, int] | None = None
    """The job and number under which 0.2.0 counted its mentions."""
    version: tuple[Any, int] | None = None
    """The latest finished job that has its text, and its number there."""
    item: bytes = b""


@dataclass
class _Scope:
    number: int
    labels: dict[str, int] = field(default_factory=dict)
    entries: list[_Entry] = field(default_factory=list)


def convert(connection: Connection) -> None:
    old = _Converter(connection)
    for collection in old.rows("collections"):
        old.collection(collection)
    for job in old.rows("jobs", collection=None):
        scope = _Scope(job.key)
        old.change("documents", {"job": job.key}, doc_key=old.tables["documents"].c.number)
        old.job(job, scope)
        old.put_labels(scope)


class _Converter:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        (metadata := MetaData()).reflect(connection)
        self.tables = metadata.tables

    def rows(self, table: str, *conditions: Any, **where: Any) -> Sequence[Any]:
        query = select(self.tables[table]).filter_by(**where).where(*conditions)
        return self._connection.execute(query.order_by(*self.tables[table].primary_key)).all()

    def change(self, table: str, where: dict[str, Any], **values: Any) -> None:
        self._connection.execute(update(self.tables[table]).filter_by(**where).values(values))

    def put(self, table: str, rows: Iterable[tuple[Any, ...]]) -> None:
        bulk_insert(self._connection, self.tables[table], list(rows))

    def put_labels(self, scope: _Scope) -> None:
        labels = scope.labels.items()
        self.put(
            "nil_labels", ((scope.number, short_hash(each), n, each.startswith(NAMED)) for each, n in labels)
        )

    def collection(self, old: Any) -> None:
        name, scope = old.name, _Scope(-1 - secrets.randbits(62))
        jobs = self.rows("jobs", collection=name)
        documents = self._documents(old, jobs)
        clusters = self.rows("collection_clusters", collection=name)
        scope.labels = {
            row.block.removeprefix(BY_NAME): row.number
            for row in clusters
            if row.block.startswith(_LABEL_BLOCK)
        }
        latest = {each.doc_id: each.key for each in documents}
        for row in self.rows("collection_corrections", collection=name):
            entry = _decode(row.body, type=_Entry)
            scope.entries.append(
                self._anchored(entry, next((j for j in jobs if j.id == entry.job), None), latest)
            )
        self.put("corrections", ((scope.number, each.id, True, _encode(each)) for each in scope.entries))
        for feed, job in enumerate(jobs, 1):
            self.job(job, scope)
            self.change("jobs", {"key": job.key}, collection_scope=scope.number, feed={"number": feed})
        self.put_labels(scope)
        aliases = {row.number: row.survivor for row in self.rows("collection_aliases", collection=name)}
        self.put("nil_aliases", ((scope.number, *each) for each in aliases.items()))
        self.put(
            "nil_adoptions",
            ((scope.number, *row[1:]) for row in self.rows("collection_entities", collection=name)),
        )
        names = {row.number: _encode(list(_decode(row.summary)[0])) for row in clusters}
        self.put(
            "nil_profiles",
            ((scope.number, row.number, row.block, row.profile, names[row.number]) for row in clusters),
        )
        sizes = self._untraced(old, jobs, clusters, aliases)
        for number, size in self._versions(scope.number, documents, jobs).items():
            sizes[aliases.get(number, number)] += size
        self.put("nil_sizes", ((scope.number, *each) for each in sizes.items()))
        kept = list(dict.fromkeys(each for job in jobs for each in job.reading.get("kept", ())))
        kb = {"kb_path": jobs[-1].kb_path, "kb_fingerprint": jobs[-1].kb_fingerprint} if jobs else {}
        counts = {"clusters": len(sizes), "mentions": sizes.total(), "feeds": len(jobs)}
        counts |= {
            "documents": sum(each.version is not None for each in documents),
            "last_key": len(documents),
        }
        self.change(
            "collections",
            {"name": name},
            scope=scope.number,
            edition=len(documents),
            kept=kept,
            **kb,
            **counts,
        )

    def _documents(self, collection: Any, jobs: Sequence[Any]) -> list[_Document]:
        """0.2.0 listed them. For 0.1.0, which did not, its jobs are fed again in order."""
        documents = [
            _Document(key, row.doc_id, row.text, (row.holder, row.document))
            for key, row in enumerate(self.rows("old_collection_documents", collection=collection.name), 1)
        ]
        counted = {each.counted_in: each for each in documents}
        same = {(each.doc_id, each.text): each for each in documents}
        by_id, by_text = {each.doc_id: each for each in documents}, {each.text: each for each in documents}
        for job in jobs:
            its = self.rows("documents", job=job.key)
            known = [(row.doc_id, row.text) in same for row in its if row.doc_id in by_id]
            ids_last = bool(collection.analysis) or 2 * sum(known) >= len(known)
            found = [counted.get((job.key, row.number)) or same.get((row.doc_id, row.text)) for row in its]
            taken, keys = {each.key for each in found if each}, []
            for row, document in zip(its, found, strict=True):
                others = (
                    by_text.get(row.text) if collection.analysis else None,
                    by_id.get(row.doc_id) if ids_last else None,
                )
                document = document or next((each for each in others if each and each.key not in taken), None)
                if document is None:
                    documents.append(document := _Document(len(documents) + 1, row.doc_id, row.text))
                taken.add(document.key)
                keys.append({"its": row.number, "doc_key": document.key})
                if is_finished := job.complete_generation and job.state != "deleting":
                    document.text = document.text if document.counted_in else row.text
                if is_finished and document.text == row.text:
                    document.version, document.item = (job, row.number), row.item
                same[row.doc_id, row.text] = by_id[row.doc_id] = document
            change = update(self.tables["documents"]).filter_by(job=job.key, number=bindparam("its"))
            for part in in_parts(keys):
                self._connection.execute(change, part)
        return documents

    def _versions(self, scope: int, documents: list[_Document], jobs: Sequence[Any]) -> Counter[int]:
        """Store the collection's documents. Returns their mentions by NIL number."""
        feeds, rows = {job.key: feed for feed, job in enumerate(jobs, 1)}, []
        for each in documents:
            values = _decode(each.item, type=Item).document.fields if each.item else {}
            fields = _encode({name: short_hash(repr(value)) for name, value in values.items()})
            version: tuple[Any, ...] = (None, None, 0, None, 0)
            if each.version:
                job, number = each.version
                version = (job.key, number, feeds[job.key], job.id, each.key)
            elif each.counted_in and self._keep_mentions(scope, each, *each.counted_in):
                version = (scope, each.key, 0, None, 0)
            rows.append((scope, each.key, each.doc_id, None, each.text, fields, version[2], *version))
        self.put("collection_documents", rows)
        ids, current = self.tables["nil_ids"], {row[7:9] for row in rows}
        query = select(ids.c.job, ids.c.document, ids.c.number).where(ids.c.job.in_([scope, *feeds]))
        return Counter(row[2] for row in self._connection.execute(query) if row[2] and row[:2] in current)

    def _keep_mentions(self, scope: int, document: _Document, holder: int, number: int) -> bool:
        """Its jobs were deleted, and only its unknown names are left. They keep their ids."""
        mentions = self.rows("collection_mentions", holder=holder, document=number)
        for position, row in enumerate(mentions, document.key << 32):
            answer = Answer("", document.doc_id, row.name, None, None, position, 0.0, nil=NilMention("", b""))
            self.put("answers", [_row(scope, (1, None), document.key, answer, derived=False, shown=True)])
            self.put("nil_ids", [(scope, document.key, position, 1, row.number, row.number)])
        return bool(mentions)

    def _untraced(
        self, collection: Any, jobs: Sequence[Any], clusters: Sequence[Any], aliases: dict[int, int]
    ) -> Counter[int]:
        """The mentions of the jobs that 0.1.0 deleted, of which nothing else is left."""
        if collection.analysis:
            return +Counter({row.number: row.untraced for row in clusters})
        sizes = Counter({row.number: row.size for row in clusters})
        for job in jobs:
            for row in self.rows(
                "nil_clusters", job=job.key, generation=job.complete_generation or job.generation
            ):
                sizes[aliases.get(row.number, row.number)] -= row.size
        return +sizes

    def _anchored(self, entry: _Entry, job: Any, latest: dict[str, int]) -> _Entry:
        """With its documents' keys and its mentions' words, where its job still has them."""
        rows = []
        for row in (replace(each, id=entry.id) for each in entry.rows):
            found = (
                self.rows("documents", job=job.key, doc_id=storable(row.doc_id)) if job and row.doc_id else ()
            )
            if not row.doc_id:
                row = row if row.merge else replace(row, only="found")
            elif found:
                row = self._with_words(replace(row, doc_key=found[0].doc_key), found[0])
            else:
                row = replace(row, doc_key=latest.get(row.doc_id or "", 0))
            rows.append(row)
        return replace(entry, rows=tuple(rows))

    def _with_words(self, row: Correction, stored: Any) -> Correction:
        where = {"job": stored.job, "document": stored.number}
        saved = next((each.answers for each in self.rows("uncorrected", **where)), None)
        ranked = _decode(saved, type=list[Answer]) if saved else []
        spans = [(a.start or 0, a.end or 0) for a in ranked if name_key(a.name) == name_key(row.name)]
        text = self.rows("texts", hash=stored.text)[0].content.decode()
        document = replace(_decode(stored.item, type=Item).document, text=text)
        for span in (each for each in spans if in_field(document, each[0]) == (row.field, row.start)):
            before, after = surroundings(document, readable(document), span, spans)
            return replace(row, before=before, after=after, only="found")
        return row

    def job(self, job: Any, scope: _Scope) -> None:
        bodies = {row.id: row.body for row in self.rows("job_corrections", job=job.key)}
        last_number = _decode(bodies.pop("", b"\x80")).get("last_number", 0)
        shared = {entry.id: entry for entry in scope.entries}
        own = [_decode(body, type=_Entry) for id, body in bodies.items() if id not in shared]
        own = [entry if entry.kind == "file" else self._anchored(entry, job, {}) for entry in own]
        # A job never showed what was corrected in its collection after it.
        lacked = [replace(entry, rows=()) for entry in scope.entries if entry.id not in bodies]
        self.put("corrections", ((job.key, each.id, bool(each.rows), _encode(each)) for each in own + lacked))
        rows = [row for entry in (*own, *(shared[id] for id in bodies if id in shared)) for row in entry.rows]
        sizes, generation = Counter[int](), job.complete_generation or job.generation
        mover = _AnswerMover(self, job, generation, scope.labels, rows)
        for first in range(-_DOCUMENTS_A_PAGE, job.documents_stored, _DOCUMENTS_A_PAGE):
            sizes += mover.move(range(first, first + _DOCUMENTS_A_PAGE))
        self.put("nil_sizes", ((job.key, *each) for each in sizes.items()))
        values = {"last_number": max([last_number, *sizes]), "reading": job.reading | {"own_ids": False}}
        self.change(
            "jobs",
            {"key": job.key},
            published=job.documents_stored if job.complete_generation else None,
            **values,
        )

    def numbers(self, job: int, generation: int) -> dict[int, int]:
        """The number of each NIL answer's id, by position."""
        members, clusters = self.tables["nil_members"], self.tables["nil_clusters"]
        firsts, of_firsts = (
            dict(self._connection.execute(select(*columns).filter_by(job=job, generation=generation)).all())
            for columns in ((members.c.position, members.c.first), (clusters.c.first, clusters.c.number))
        )
        return {position: of_firsts[first] for position, first in firsts.items()}


class _AnswerMover:
    """0.2.0 stored what a job shows, and for each corrected document what the ranker had given."""

    def __init__(
        self, old: _Converter, job: Any, generation: int, labels: dict[str, int], rows: list[Correction]
    ) -> None:
        self._old, self._job, self._generation, self._labels = old, job, generation, labels
        self._numbers = old.numbers(job.key, generation) if job.complete_generation else {}
        self._merges = {row.merge[0]: row for row in rows if row.merge}
        self._named: dict[int, list[Correction]] = defaultdict(list)
        for row in rows:
            self._named[_name_hash(row.name)].append(row)
        self._used: dict[int, list[int]] = defaultdict(list)
        for row in old.rows("corrected_names", job=job.key):
            self._used[row.document].append(row.name)

    def move(self, page: range) -> Counter[int]:
        """The answers of these documents. Below 0 are the rejected queries. Returns the NIL ids' sizes."""
        old, job = self._old, self._job

        def in_page(table: str, column: str = "document") -> Sequence[Any]:
            its = old.tables[table].c[column]
            return old.rows(
                table, its.between(page[0], page[-1]) if page[0] >= 0 else its.is_(None), job=job.key
            )

        stored = defaultdict(list)
        for row in in_page("old_answers"):
            if row.generation <= self._generation < (row.retired or self._generation + 1):
                stored[row.document].append(row)
        saved = {row.document: row for row in in_page("uncorrected")}
        keys = {row.number: row.doc_key for row in in_page("documents", "number")}
        answers, ids, uses = (list[tuple[Any, ...]]() for _ in range(3))
        for number in {*stored, *saved}:
            shown = [self._with_own_id(_decode_answer(row.body)) for row in stored[number]]
            _, _, its_ranked, its_numbers = saved.get(number, (None,) * 4)
            ranked = (
                list(map(self._with_own_id, _decode(its_ranked, type=list[Answer]))) if its_ranked else shown
            )
            natural = {_key(a): self._numbers[a.position] for a in shown if a.position in self._numbers}
            natural |= _decode(its_numbers) if its_numbers else {}
            span = (
                (stored[number][0].generation, stored[number][0].retired)
                if stored[number]
                else (self._generation, None)
            )
            kept = set(shown) & set(ranked)
            answers += (
                _row(job.key, span, number, each, derived=False, shown=each in kept) for each in ranked
            )
            derived = (
                self._labelled(each, ranked, natural, keys[number]) for each in shown if each not in kept
            )
            answers += (_row(job.key, span, number, each, derived=True, shown=True) for each in derived)
            of_ranked = {
                a.position: natural[_key(a)] for a in ranked if a.link is None and _key(a) in natural
            }
            of_shown = {a.position: self._numbers[a.position] for a in shown if a.position in self._numbers}
            place = (job.key, -1 if number is None else number)
            ids += (
                (*place, at, self._generation, of_ranked.get(at), of_shown.get(at))
                for at in {*of_ranked, *of_shown}
            )
            own = (natural[_key(each)] for each in shown if each.position in of_shown)
            uses += (
                (*place, *each) for each in self._uses(number, ranked, own).items() if number is not None
            )
        for table, rows in (("answers", answers), ("nil_ids", ids), ("correction_uses", uses)):
            old.put(table, sorted(rows, key=lambda row: row[:3]))
        return Counter(row[-1] for row in ids if row[-1])

    def _with_own_id(self, answer: Answer) -> Answer:
        is_reference = self._job.settings.get("ids") == "reference" and answer.page_id is not None
        return (
            replace(answer, own_id=answer.kb_id)
            if answer.link and answer.link == answer.kb_id and not is_reference
            else answer
        )

    def _labelled(self, answer: Answer, ranked: list[Answer], natural: dict[str, int], key: int) -> Answer:
        """A NIL that a correction made was clustered like the ranker's. Now a label gives its id."""
        number = natural.get(_key(answer))
        if answer.nil and all(answer.nil != each.nil for each in ranked):
            block = answer.nil.block
            answer = replace(
                answer,
                nil=NilMention(
                    block.removeprefix(BY_NAME) if block.startswith(_LABEL_BLOCK) else named_label(answer),
                    b"",
                ),
            )
        if number and (label := label_of(answer, key)):
            self._labels.setdefault(label, number)
        return answer

    def _uses(self, number: int, ranked: list[Answer], nil_numbers: Iterable[int]) -> Counter[int]:
        """Only the names that corrections had changed were noted, so these counts leave out their chains."""
        uses = Counter(short_hash(self._merges[each].id) for each in nil_numbers if each in self._merges)
        for name in self._used.get(number, ()):
            its = [answer for answer in ranked if _name_hash(answer.name) == name]
            for row in self._named.get(name, ()):
                if row.doc_id is None or not ranked or row.doc_id == ranked[0].doc_id:
                    uses[short_hash(row.id or f"file {name_key(row.name)}")] = max(
                        len(its) * (row.start is None), 1
                    )
        return uses


def _key(answer: Answer) -> str:
    """Under which 0.2.0 saved the number that clustering gave it."""
    return f"{answer.query_id}\n{answer.nil.block if answer.nil else ''}"


def _name_hash(name: str) -> int:
    return short_hash(name_key(name))


def _row(
    job: int,
    span: tuple[int, int | None],
    document: int | None,
    answer: Answer,
    *,
    derived: bool,
    shown: bool,
) -> tuple[Any, ...]:
    generation, retired = span
    block = None if derived or answer.link else answer.nil.block if answer.nil else f"!{answer.position}"
    return (
        job, answer.position, generation, derived, retired, shown, document, answer.query_id,
        storable(answer.name), _name_hash(answer.name), answer.link, answer.confidence,
        answer.error is not None, block, _encode(answer),
    )  # fmt: skip
