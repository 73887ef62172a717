"""Run headless Chromium, and fail a test on any console message, script error or request off the disk."""

import contextlib
import shutil

from playwright.sync_api import sync_playwright

from tests.commands import need

PHONE = {"width": 360, "height": 740}
DESKTOP = {"width": 1280, "height": 800}


@contextlib.contextmanager
def chromium_page():
    """Open one page for a whole module, since opening it costs more than most tests."""
    need("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        with contextlib.closing(browser):
            page = browser.new_page(reduced_motion="reduce")
            page.set_default_timeout(60_000)
            yield page


@contextlib.contextmanager
def watched(page):
    problems = []
    listeners = {
        "console": lambda message: problems.append(message.text),
        "pageerror": lambda error: problems.append(str(error)),
        "request": lambda request: request.url.startswith("file:") or problems.append(request.url),
    }
    page.set_viewport_size(DESKTOP)
    for event, listener in listeners.items():
        page.on(event, listener)
    yield page
    for event, listener in listeners.items():
        page.remove_listener(event, listener)
    assert not problems


def visit(page, site, address):
    url = f"{site.as_uri()}/{address}"
    # A change of fragment alone loads nothing, and would leave the page's earlier state.
    if page.url.partition("#")[0] == url.partition("#")[0]:
        page.goto("about:blank")
    page.goto(url)
    if address.startswith("replay.html"):
        page.wait_for_selector("#viewer:visible, #missing:visible")


def cells(page, table):
    """Return the text of a table's visible body."""
    script = "rows => rows.map(row => [...row.cells].map(cell => cell.innerText.trim()))"
    return page.eval_on_selector_all(f"#{table} tbody tr:not([hidden])", script)


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")
