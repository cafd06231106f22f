import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.needs import lacking

PATIENCE_MS = 60_000

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        lacking("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    """No test may raise a dialog or a script error, break the content policy, or reach another server."""
    faults, servers = [], set()
    with browser.new_context() as context:
        page = context.new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: re.search("Policy|TypeError", said.text) and faults.append(said.text))
        page.on("request", lambda request: servers.add(request.url.split("/")[2]))
        yield page
    assert faults == []
    assert len(servers) == 1
