import shutil

import pytest
from playwright.sync_api import sync_playwright
from reader import LAPTOP, Reader

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("there is no chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def opened(browser):
    """Opens a page, which must give no message and ask for nothing else."""
    context, events = browser.new_context(offline=True), []

    def open_page(path, width=LAPTOP):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        for event in ("console", "pageerror", "dialog"):
            page.on(event, events.append)
        page.on("request", lambda r: r.url.split("?")[0] == path.as_uri() or events.append(r.url))
        page.goto(path.as_uri())
        return Reader(page)

    yield open_page
    context.close()
    assert events == []
