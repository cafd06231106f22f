"""The server while its store is away."""

from onomast_workers.store.database import Store
from onomast_workers.web.server import serving
from tests.system.client import Client
from tests.system.servers import PASSWORD


def test_the_server_says_that_the_store_is_down_and_carries_on_when_it_is_back(postgres):
    paths = ("/healthz", "/metrics", "/api/overview", "/api/jobs")
    with (
        Store.open(postgres.new_database()) as store,
        serving(store, host="127.0.0.1", port=0, token=None, kb=None, broker="") as url,
    ):
        postgres.crash()
        try:
            replies = [Client(url).send("GET", path) for path in paths]
        finally:
            postgres.start()
        assert {reply.status for reply in replies} == {503}
        assert all("store" in reply.error and PASSWORD not in reply.error for reply in replies)
        assert {Client(url).send("GET", path).status for path in paths} == {200}
