import pytest

from tests.commands import need, unavailable
from tests.windows.wine import HOME, Wine


@pytest.fixture(scope="module")
def wine(tmp_path_factory):
    need("wine", "wineserver")
    if not (HOME / "ready").exists():
        unavailable("Python for Windows is not installed: run tests/windows/set-up")
    folder = tmp_path_factory.mktemp("wine") / "Zoë's première partie"
    folder.mkdir()
    wine = Wine(folder)
    wine.boot()
    try:
        wine.install()
        yield wine
    finally:
        wine.shut_down()
