import pytest

from tests.reports.web_browser import chromium_page, watched


@pytest.fixture(scope="module")
def unwatched_page():
    with chromium_page() as page:
        yield page


@pytest.fixture
def page(unwatched_page):
    with watched(unwatched_page) as page:
        yield page
