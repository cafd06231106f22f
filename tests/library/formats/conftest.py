from itertools import count

import pytest


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    """Writes text or bytes under a name in a fresh folder. Its wide scope lets property tests use it."""
    root, numbers = tmp_path_factory.mktemp("saved"), count()

    def save(name, content):
        path = root / str(next(numbers)) / name
        path.parent.mkdir(parents=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save
