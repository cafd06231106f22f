"""The private folder that holds the default store and embedded runs."""

from pathlib import Path

HOME = Path(".onomast")


def make_home() -> Path:
    HOME.mkdir(mode=0o700, exist_ok=True)
    ignore = HOME / ".gitignore"
    if not ignore.exists():
        ignore.write_text("*\n")
    return HOME.absolute()
