import re
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_librarys_examples_run(example, example_kb, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(example.docs.parent, tmp_path / "demo"))
    Path("kb").symlink_to(example_kb)
    for page in ("README.md", "docs/library.md"):
        for code in re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL):
            exec(code, {})
    assert "0 11 Helen Ashby" in capsys.readouterr().out
    assert len(Path("answers.tab").read_text("utf-8").splitlines()) == 44


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
