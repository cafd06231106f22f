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
