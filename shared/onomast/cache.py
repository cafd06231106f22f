"""The user's folder for what Onomast remembers between commands and can do without."""

import os
from pathlib import Path


def cache_folder() -> Path:
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "onomast")
    folder.mkdir(parents=True, exist_ok=True)
    return folder
