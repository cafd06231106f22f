from tests.library.formats.conftest import save  # noqa: F401
