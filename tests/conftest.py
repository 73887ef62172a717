import pytest

pytest.register_assert_rewrite("tests.commands")

# These files take minutes. Started late, one of them would keep the run going while the other cores idle.
LONGEST = ("test_under_wine.py", "test_tutorials.py", "test_editor.py", "test_term.py", "test_browser.py")


def pytest_collection_modifyitems(items):
    """Run the longest files first, then the other slow ones, and the quick ones last."""
    slow = {item.path for item in items if item.get_closest_marker("slow")}
    items.sort(key=lambda item: (item.path.name not in LONGEST, item.path not in slow))


@pytest.fixture(scope="session", autouse=True)
def environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        # The command is started hundreds of times; compiling it each time would double that cost.
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        yield
