import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.needs import lacking

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real dumps and labelled sets."""
    folder = os.environ.get("ONOMAST_DATA")
    if not folder or not Path(folder).is_dir():
        lacking("ONOMAST_DATA does not name the folder of real data")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    """The example's files. Read them only."""
    from onomast.example import write_example

    return write_example(tmp_path_factory.mktemp("example"))


@pytest.fixture(scope="session")
def example_kb(example, tmp_path_factory):
    """A KB built and trained from the example wiki, with no reference KB. Copy it before changing it."""
    from onomast.kb.build import build_kb
    from onomast.training.retrain import retrain

    path = tmp_path_factory.mktemp("example-kb") / "kb"
    build_kb([example.dump], path, train=retrain)
    return path
