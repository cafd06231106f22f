"""The guards, on a server with an empty store."""

import gzip
import re
import socket
import time
from contextlib import ExitStack

import pytest

from onomast.errors import InputError
from onomast_workers.store.database import Store
from onomast_workers.web import access, submitting
from onomast_workers.web.server import serving
from tests.system.client import Client
from tests.system.operator import until

TOKEN = "a-token-of-enough-length"
DATA = ["/api/jobs", "/api/overview", "/api/collections", "/metrics"]
DOCUMENT = {"id": "d", "text": "Kelmouth"}


@pytest.fixture
def start(tmp_path):
    with ExitStack() as stack:
        store = stack.enter_context(Store.open(f"sqlite:///{tmp_path}/store.db"))

        def start(host="127.0.0.1", port=0, token=None):
            return stack.enter_context(serving(store, host=host, port=port, token=token, kb=None, broker=""))

        yield start


@pytest.fixture
def client(start):
    return Client(start())


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "dashboard.invalid"])
def test_any_address_but_loopback_needs_a_token(host):
    with pytest.raises(InputError, match="ONOMAST_TOKEN"):
        access.Access(host, None)


def test_serve_refuses_a_short_token(operator):
    assert "16 or more" in operator.run("serve", "--token", "secret", "--port", 0, status=2).stderr


def test_a_port_that_is_taken_is_named(start):
    port = int(start().rpartition(":")[2])
    with pytest.raises(InputError, match=f"port {port}: Address already in use"):
        start(port=port)


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.invalid"},
        {"Host": "127.0.0.1.rebound.invalid:8642"},
        {"Origin": "https://other.invalid"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
    ids=str,
)
def test_another_site_can_neither_read_nor_act(client, headers):
    assert {client.send("GET", path, headers=headers).status for path in DATA} == {403}
    assert client.send("POST", "/api/jobs/any/cancel", headers=headers).status == 403


def test_its_own_page_is_served_under_any_name_of_loopback(client):
    own = {"Host": "localhost:9000", "Origin": "http://localhost:9000", "Sec-Fetch-Site": "same-origin"}
    assert {client.send("GET", path, headers=own).status for path in DATA} == {200}


def test_with_a_token_only_the_empty_page_and_the_health_check_are_open(start):
    url = start(token=TOKEN)
    for given, status in ((None, 401), (TOKEN[:-1], 401), ("é" * 20, 401), (TOKEN, 200)):
        assert {Client(url, given).send("GET", path).status for path in DATA} == {status}
    assert Client(url).send("POST", "/api/tickets").status == 401
    assert {Client(url).send("GET", path).status for path in ("/", "/static/app.js", "/healthz")} == {200}


def test_a_ticket_reads_one_path_for_a_while(start, monkeypatch):
    url = start(token=TOKEN)

    def ticket():
        return Client(url, TOKEN).post("/api/tickets", **{"for": "/api/jobs"})["ticket"]

    assert Client(url).send("GET", "/api/jobs", ticket=ticket()).status == 200
    assert Client(url).send("POST", "/api/jobs", ticket=ticket()).status == 401
    assert Client(url).send("GET", "/api/overview", ticket=ticket()).status == 401
    longer = f"{int(time.time()) + 9999}.{ticket().partition('.')[2]}"
    assert Client(url).send("GET", "/api/jobs", ticket=longer).status == 401
    monkeypatch.setattr(access, "TICKET_SECONDS", -1)
    assert Client(url).send("GET", "/api/jobs", ticket=ticket()).status == 401


@pytest.mark.parametrize("field", ["kb", "docs", "model", "lookup_url", "contact"])
def test_a_submit_can_name_no_file_and_no_url(client, field):
    reply = client.send("POST", "/api/jobs", {"documents": [DOCUMENT], field: "anything"})
    assert reply.status == 400 and f"unknown field `{field}`" in reply.error


def test_only_the_pages_own_files_are_served(client):
    assert client.send("GET", "/static/../access.py").status == 404


def test_the_page_loads_nothing_from_elsewhere(client):
    reply = client.send("GET", "/")
    assert "default-src 'none'; script-src 'self';" in reply.headers["Content-Security-Policy"]
    linked = re.findall(r'(?:src|href)="([^#"]+)"', reply.text)
    assert linked and {client.send("GET", f"/{path}").status for path in linked} == {200}


def test_a_body_over_the_limit_is_refused_unread_or_however_it_is_packed(client):
    over = submitting.LARGEST_BODY + 2
    announced = client.send("POST", "/api/jobs", headers={"Content-Length": str(over)})
    packed = client.send("POST", "/api/jobs", gzip.compress(b" " * over, 1), {"Content-Encoding": "gzip"})
    for reply in (announced, packed):
        assert reply.status == 413 and "32,000,000 bytes" in reply.error


@pytest.mark.parametrize(
    "body", [b"", b"[]", b'{"documents": 1}', b'{"documents": [{"id": "\xff"}]}', b"[" * 100_000], ids=len
)
def test_a_body_that_is_no_job_is_told_what_one_looks_like(client, body):
    reply = client.send("POST", "/api/jobs", body)
    assert reply.status == 400 and '{"documents": [' in reply.error


def test_uploads_that_stall_fill_their_own_lane_and_no_other(client):
    port = int(client.url.rpartition(":")[2])
    with ExitStack() as stack:
        for _ in range(8):
            upload = stack.enter_context(socket.create_connection(("127.0.0.1", port)))
            upload.sendall(b"POST /api/jobs HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{")
        client.get("/healthz")
        assert client.send("POST", "/api/jobs", b"{}").status == 429
        assert client.get("/api/jobs") == {"jobs": [], "next": None}
    until(lambda: client.send("POST", "/api/jobs", b"{}").status == 400)
