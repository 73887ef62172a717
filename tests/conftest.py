import pytest

pytest.register_assert_rewrite("tests.commands")


@pytest.fixture(scope="session", autouse=True)
def environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        # The command is started hundreds of times; compiling it each time would double that cost.
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        yield
