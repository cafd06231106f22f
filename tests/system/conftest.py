from pathlib import Path

import pytest

from onomast_workers.store.database import Store
from tests.needs import lacking
from tests.system.operator import Operator
from tests.system.servers import Missing, PgBouncer, Postgres, Redis
from tests.system.wiki import Wiki


def _installed(kind, *arguments):
    try:
        return kind(*arguments)
    except Missing as error:
        lacking(str(error))


@pytest.fixture(scope="session")
def redis():
    with _installed(Redis) as server:
        yield server


@pytest.fixture(scope="session")
def postgres():
    with _installed(Postgres) as server:
        yield server


@pytest.fixture
def pgbouncer(postgres):
    with _installed(PgBouncer, postgres) as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def store_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/store.db"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def store(store_url):
    with Store.open(store_url) as opened:
        yield opened


@pytest.fixture
def wiki():
    with Wiki() as server:
        yield server


@pytest.fixture
def operator(tmp_path):
    with Operator(tmp_path) as user:
        yield user
        # pytest shows this if the test has failed.
        for running in user.started:
            print(running.process.args, running.log[-3000:], sep="\n")


@pytest.fixture
def from_wheel(operator):
    """The operator, with the `onomast` of an environment that has the wheel and its dependencies alone."""
    program = Path(__file__).parents[2] / ".venv-wheel/bin/onomast"
    if not program.exists():
        lacking("`make test` has not installed the wheel")
    operator.program = [str(program)]
    operator.env.pop("PYTHONPATH", None)
    return operator


@pytest.fixture
def cluster(operator, postgres, redis, example_kb):
    """An operator whose environment names a new database, Redis and the example's KB. Nothing is started."""
    operator.env |= {
        "ONOMAST_STORE": postgres.new_database(),
        "ONOMAST_BROKER": redis.url,
        "ONOMAST_KB": str(example_kb),
    }
    return operator


@pytest.fixture
def desk(store, example_kb, tmp_path):
    from tests.system.desk import Desk

    return Desk(store, example_kb, tmp_path)
