"""Check the package as users get it, outside the checkout."""

import shutil
import subprocess
import sys
import sysconfig
import venv

import pytest

from tests.commands import ROOT, need

pytestmark = pytest.mark.slow


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_installed_referee_runs_init_tournament_and_report(tmp_path, route):
    source = tmp_path / "source"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "tests", "__pycache__", "*.results"))
    if route == "git":
        need("git")
        identity = [
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.invalid",
            "-c",
            "commit.gpgsign=false",
        ]
        for words in (["init"], ["add", "."], [*identity, "commit", "-m", "test"]):
            run("git", *words, cwd=source)
    # Built with this environment's tools and dependencies, so that the test needs no network.
    target = f"git+{source.as_uri()}" if route == "git" else str(source)
    pip = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
    offline = ["--no-deps", "--no-index", "--no-build-isolation"]
    run(*pip, "wheel", *offline, target, cwd=tmp_path)
    shutil.rmtree(source)
    venv.create(tmp_path / "venv", symlinks=True)
    python = tmp_path / "venv/bin/python"
    run(*pip, "--python", python, "install", *offline, *tmp_path.glob("*.whl"), cwd=tmp_path)
    next(tmp_path.glob("venv/lib/*/site-packages")).joinpath("dependencies.pth").write_text(
        sysconfig.get_path("purelib")
    )
    assert run(python, "-c", "import referee; print(referee.__file__)", cwd=tmp_path).startswith(
        str(tmp_path)
    )

    command = tmp_path / "venv/bin/referee"
    run(command, "init", "contest", cwd=tmp_path)
    table = run(command, "tournament", "contest/tournament.toml", cwd=tmp_path)
    assert all(words in table for words in ("96 games", "my_bot", "honest", "counter", "random"))
    run(command, "report", "contest/tournament.toml", "--out", "site", cwd=tmp_path)
    assert "my_bot" in (tmp_path / "site/index.html").read_text()
    run(command, "new", "in-go", "--lang", "go", cwd=tmp_path)
    assert (tmp_path / "in-go/strategy.go").exists()
    if route == "wheel":
        need("c++")
        assert "passed every check" in run(command, "check", "sample:champion-native", cwd=tmp_path)
