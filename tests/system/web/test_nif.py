"""`POST /api/nif`, with pynif as the client."""

import pytest
from pynif import NIFCollection

from onomast_workers.web.submitting import LARGEST_BODY
from tests.system.client import Client
from tests.system.operator import Operator

TEXT = "Zoë Okker met Helen Ashby in Thornby."
TURTLE = {"Content-Type": "application/x-turtle"}


@pytest.fixture(scope="module")
def client(tmp_path_factory, example_kb):
    with Operator(tmp_path_factory.mktemp("nif"), ONOMAST_KB=str(example_kb), ONOMAST_TOKEN="t" * 20) as user:
        user.serve()
        yield Client(user.started[0].url, "t" * 20)
        assert "request.crashed" not in user.started[0].log


def request(*spans):
    collection = NIFCollection()
    context = collection.add_context(uri=f"http://example.org/request_0#char=0,{len(TEXT)}", mention=TEXT)
    for start, end in spans:
        context.add_phrase(
            start, end, uri=f"http://example.org/m{start}", taIdentRef="http://example.org/Old"
        )
    return collection.dumps(format="turtle").encode()


def entities(client, body, **options):
    reply = client.send("POST", "/api/nif", body, TURTLE, **options)
    assert (reply.status, reply.headers["Content-Type"]) == (200, "application/x-turtle; charset=utf-8")
    [context] = NIFCollection.loads(reply.text, format="turtle").contexts
    assert context.mention == TEXT and "example.org/Old" not in reply.text
    return {
        TEXT[each.beginIndex : each.endIndex]: each.taIdentRef.split("/", 3)[3] for each in context.phrases
    }


def test_the_mentions_of_a_request_are_linked_and_no_others(client):
    assert entities(client, request((0, 9), (14, 25))) == {
        "Zoë Okker": "notInWiki/NIL0001",
        "Helen Ashby": "wiki/Helen_Ashby",
    }


def test_a_request_without_mentions_has_its_names_found(client):
    found = entities(client, request())
    assert (found["Helen Ashby"], found["Thornby"]) == ("wiki/Helen_Ashby", "wiki/Thornby")


def test_it_has_the_rules_and_limits_of_every_request(client):
    assert Client(client.url).send("POST", "/api/nif", request(), TURTLE).status == 401
    too_large = TURTLE | {"Content-Length": str(LARGEST_BODY + 1)}
    assert client.send("POST", "/api/nif", b"", too_large).status == 413
    reply = client.send("POST", "/api/nif", b'{"text": "Kel"}', TURTLE)
    assert (reply.status, "line 1: it is not NIF in Turtle" in reply.error) == (400, True)
