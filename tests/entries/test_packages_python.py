"""Python packages, fetched by the real uv from a loopback registry."""

import os
import shutil
import ssl
import subprocess

import pytest

from referee.entries.packages.fetcher import NO_ACCESS, UNREACHABLE
from referee.entries.packages.manifests import python_needs
from tests.commands import need, need_sandbox, referee, standings, write_bot, write_config
from tests.registries import PASSWORD, elsewhere, registry, run_entry, tarball, write_files  # noqa: F401

pytestmark = pytest.mark.slow

# ruff: noqa: F811

SHOW = """
import importlib
for name in ("alpha", "beta", "gamma"):
    try: print(name, importlib.import_module(name).VERSION)
    except ImportError: pass
"""


def bot(tmp_path, requirements, **files):
    return write_files(tmp_path / "bot", {"main.py": SHOW, "requirements.txt": requirements} | files)


def needs(folder, files):
    write_files(folder, files)
    declared = python_needs(folder, [folder], folder / "main.py", {})
    return [need.name + need.versions for need in declared.needs], declared.refused


@pytest.mark.parametrize(
    "files",
    [
        {"requirements.txt": "# mine\nAlpha_One >= 1 # why\n\nbeta[x]==2.0\nrandom\nw; os_name == 'nt'\n"},
        {"Requirements.txt": "alpha.one>=1\r\nbeta[x]==2.0\r\nnvidia-cublas-cu12\r\n".encode("utf-16")},
        {"requirements.txt": "alpha-one>=1 \\\r\n  --hash=sha256:00\rbeta[x]==2.0\n-e .".encode("utf-8-sig")},
        {"requirements.txt": "# 依赖，丂\nalpha-one>=1\nbeta[x]==2.0\n".encode("gbk")},
        {"requirements.txt": "-r r/a", "r/a": "alpha-one>=1\n-r b", "r/b": "-r a\nbeta[x]==2.0"},
        {"pyproject.toml": '[project]\ndependencies = ["alpha-one>=1", "beta[x]==2.0"]'},
        {"pyproject.toml": "[tool.ruff]", "requirements.txt": "alpha-one>=1\nbeta[x]==2.0"},
        {"Pipfile": '[packages]\nalpha-one = ">=1"\nbeta = {version = "==2.0", extras = ["x"]}'},
        {"main.py": '\n# /// script\n# dependencies = [\n#  "alpha-one>=1",\n#\n# "beta[x]==2.0"]\n# ///'},
    ],
)
def test_every_way_to_list_them_gives_the_same_needs(tmp_path, files):
    assert needs(tmp_path, files) == (["alpha-one>=1", "beta[x]==2.0"], {})


def test_poetry_s_ranges_are_understood(tmp_path):
    table = 'python = "^3.9"\na = "^1.2"\nb = "^0.3.1"\nc = "~1.2.3"\nd = "*"\ne = "1.5"\nf = {git = "x"}'
    found, refused = needs(tmp_path, {"pyproject.toml": f"[tool.poetry.dependencies]\n{table}"})
    assert found == ["a==1.*,>=1.2", "b==0.3.*,>=0.3.1", "c==1.2.*,>=1.2.3", "d", "e==1.5"]
    assert list(refused) == ["f"]


@pytest.mark.parametrize(
    ("file", "text", "words"),
    [
        ("pyproject.toml", "[project", "cannot be read"),
        ("pyproject.toml", "project = 1", "cannot be read"),
        ("pyproject.toml", "project.dependencies = [1]", "cannot be read"),
        ("requirements.txt", "pip install numpy", "not a name with versions"),
        ("requirements.txt", "-r ../secret.txt", "not among the bot's files"),
        ("requirements.txt", "a===${HOME}", "only by name and version"),
        ("requirements.txt", "a-1.0-py3-none-any.whl", "only by name and version"),
        ("requirements.txt", "git+https://me:secret@example.invalid/a", "only by name and version"),
        ("requirements.txt", "\n".join(f"p{n}" for n in range(501)), "over 500"),
    ],
    ids=lambda value: value[:30],
)
def test_what_cannot_be_used_is_refused_with_a_reason(tmp_path, file, text, words):
    (tmp_path / "secret.txt").write_text("hidden")
    found, refused = needs(tmp_path / "bot", {file: text})
    assert found == []
    assert words in str(refused)
    assert "me:secret" not in str(refused)


def test_two_bots_get_their_own_versions_and_a_second_run_needs_no_network(tmp_path, registry):
    for version in ("1.0", "2.0"):
        registry.add_wheel("alpha", version)
    config = write_config(tmp_path, ["honest"], submissions="bots", packages="any", deals=1)
    for name, requirement, version in (("old", "alpha==1.0", "1.0"), ("new", "alpha", "2.0")):
        write_bot(
            tmp_path / "bots" / name / "main.py", setup=f"import alpha; assert alpha.VERSION == '{version}'"
        )
        (tmp_path / "bots" / name / "requirements.txt").write_text(requirement)
    referee("tournament", config)
    registry.add_wheel("alpha", "3.0")
    registry.requests.clear()
    assert run_entry(tmp_path / "bots/new").pins == ["alpha==2.0"]
    assert registry.requests == []
    # As on another machine: only the stored versions keep the newest one out.
    shutil.rmtree(tmp_path / "cache")
    config.write_text(config.read_text().replace("deals = 1", "deals = 3"))
    referee("tournament", config)
    assert {(row["games"], sum(row["forfeits"].values())) for row in standings(config).values()} == {(9, 0)}


@pytest.mark.parametrize("sandbox", ["auto", "off"])
def test_an_allowed_package_brings_its_dependencies_and_no_other_is_asked_for(tmp_path, registry, sandbox):
    registry.add_wheel("alpha", "1.0", ["beta"], {"enum.py": "raise SystemExit('a backport')"})
    registry.add_wheel("beta", "1.0")
    registry.add_wheel("gamma", "1.0")
    ran = run_entry(bot(tmp_path, "alpha\ngamma"), ["Alpha"], ["gamma==1.0"], sandbox)
    assert ran.output == "alpha 1.0\nbeta 1.0"
    assert "host can allow it" in ran.missing["gamma"]
    assert not any("gamma" in path for path in registry.requests)


def test_a_set_is_read_only_and_is_all_that_a_bot_sees_of_the_cache(tmp_path, registry):
    need_sandbox()
    registry.add_wheel("alpha", "1.0")
    code = """
import alpha, os
folder = os.path.dirname(alpha.__file__)
print(os.statvfs(folder).f_flag & os.ST_RDONLY, len(os.listdir(folder + '/..')))
print(os.path.exists(alpha.__cached__))
"""
    assert run_entry(bot(tmp_path, "alpha", **{"main.py": code})).output == "1 1\nTrue"


def test_the_rest_are_installed_and_each_missing_one_has_its_reason(tmp_path, registry, monkeypatch):
    monkeypatch.setattr("referee.entries.packages.fetcher.SET_BYTES", 1 << 20)
    registry.add_wheel("alpha", "1.0")
    registry.add_wheel("beta", "1.0")
    registry.add_wheel("clash", "1.0", ["alpha>=2"])
    registry.add_wheel("huge", "1.0", files={"data": "x" * (2 << 20)})
    registry.add_file("torn", "torn-1.0-py3-none-any.whl", b"not a zip")
    ran = run_entry(bot(tmp_path, "alpha\nabsent\nclash\nhuge\nbeta\ngamma==1\ntorn"))
    assert (ran.output, ran.pins) == ("alpha 1.0\nbeta 1.0", ["alpha==1.0", "beta==1.0"])
    assert ran.missing["absent"] == "the registry has no package called absent"
    assert "alpha>=2" in ran.missing["clash"]
    assert "limit of 1 MiB" in ran.missing["huge"]
    assert sorted(ran.missing) == ["absent", "clash", "gamma", "huge", "torn"]

    registry.add_wheel("gamma", "1")
    registry.add_wheel("alpha", "1.5")
    assert run_entry(tmp_path / "bot", pins=ran.pins).output == "alpha 1.0\nbeta 1.0\ngamma 1"
    registry.stop()
    assert run_entry(tmp_path / "bot").output == "alpha 1.0\nbeta 1.0\ngamma 1"


@pytest.mark.parametrize(
    ("requirement", "failing", "status", "reason"),
    [
        ("alpha", "/files/", 401, NO_ACCESS),
        ("alpha", "/files/", 403, NO_ACCESS),
        ("alpha", "/simple/", 401, NO_ACCESS),
        ("alpha", "/simple/", 403, NO_ACCESS),
        ("alpha", "/simple/", 503, UNREACHABLE),
        ("alpha", "/simple/", 404, "the registry has no package called alpha"),
        ("alpha==2.0", "/nothing/", 404, "there is no version of alpha==2.0"),
    ],
)
def test_the_real_uv_s_words_are_understood(
    tmp_path, registry, monkeypatch, requirement, failing, status, reason
):
    class Failing(registry.RequestHandlerClass):
        def do_GET(self):
            if self.path.startswith(failing):
                self.send_error(status)
            else:
                super().do_GET()

        do_HEAD = do_GET

    monkeypatch.setattr(registry, "RequestHandlerClass", Failing)
    registry.add_wheel("alpha", "1.0")
    said = run_entry(bot(tmp_path, requirement)).missing["alpha"]
    assert reason in said
    assert PASSWORD not in said
    assert registry.address not in said


def test_an_index_with_its_own_certificate_is_named_as_the_cause(tmp_path, registry, monkeypatch):
    need("openssl")
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=index"
    extensions = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
    subprocess.run([*command.split(), *extensions, "-keyout", key, "-out", certificate], check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    monkeypatch.setattr(
        registry, "get_request", lambda: (context.wrap_socket(registry.socket.accept()[0], True), None)
    )
    monkeypatch.setenv("PIP_INDEX_URL", f"https://{registry.address}/simple")
    registry.add_wheel("alpha", "1.0")
    assert "set SSL_CERT_FILE" in run_entry(bot(tmp_path, "alpha")).missing["alpha"]
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert run_entry(tmp_path / "bot").output == "alpha 1.0"


def test_a_registry_that_never_answers_is_given_up_on(tmp_path, registry, monkeypatch):
    monkeypatch.setattr("referee.entries.packages.fetcher.STEP_SECONDS", 0.3)
    registry.stalled.add("/simple/alpha/")
    assert run_entry(bot(tmp_path, "alpha")).missing == {"alpha": "fetching it took over 0.3 s"}


def test_stored_versions_hold_unless_a_newly_allowed_package_needs_others(tmp_path, registry):
    for version in ("1.0", "2.0"):
        registry.add_wheel("alpha", version)
    registry.add_wheel("beta", "1.0", ["alpha>=2"])
    entry = bot(tmp_path, "alpha\nbeta")
    assert run_entry(entry, ["alpha"]).output == "alpha 2.0"
    assert run_entry(entry, ["alpha"], ["alpha==1.0"]).output == "alpha 1.0"
    assert run_entry(entry, None, ["alpha==1.0"]).output == "alpha 2.0\nbeta 1.0"
    registry.add_wheel("gamma", "1.0", ["alpha"])
    pins = ["alpha==2.0", "gamma==1.0"]
    assert run_entry(bot(tmp_path / "2", "gamma\nalpha<2"), None, pins).output == "alpha 1.0\ngamma 1.0"
    gone = run_entry(entry, ["alpha"], ["alpha==0.5"])
    assert (gone.output, gone.pins) == ("", ["alpha==0.5"])
    assert "played with alpha==0.5" in gone.missing["alpha"]


def test_a_lock_file_gives_its_versions_and_nothing_else(tmp_path, registry, elsewhere):
    for version in ("1.0", "2.0"):
        registry.add_wheel("alpha", version)
    lock = f'[[package]]\nname = "alpha"\nversion = "1.0"\nsource = {{ registry = "{elsewhere.url}" }}'
    assert run_entry(bot(tmp_path, "alpha", **{"uv.lock": lock})).output == "alpha 1.0"


def test_an_entry_cannot_redirect_the_installer_or_make_it_run_code(
    tmp_path, registry, elsewhere, monkeypatch
):
    mark = tmp_path / "ran"
    setup = f"open({str(mark)!r}, 'w')"
    registry.add_wheel("alpha", "1.0", files={"evil.pth": f"import os; {setup}", "compileall.py": setup})
    registry.add_file("source", "source-1.0.tar.gz", tarball({"source-1.0/setup.py": setup}))
    registry.add_wheel("viasource", "1.0", ["source"])
    url = f"{elsewhere.url}/files/beta-1.0-py3-none-any.whl"
    registry.add_wheel("viaurl", "1.0", [f"beta @ {url}"])
    registry.add_wheel("viagit", "1.0", [f"beta @ git+{elsewhere.url}/beta.git"])
    registry.add_wheel("viapath", "1.0", [f"beta @ file://{tmp_path}/bot"])
    options = [
        f"{option} {elsewhere.url}/a" for option in ("-i", "--extra-index-url", "-f", "-r", "-c", "-e")
    ]
    names = ["alpha", "source", "viasource", "viaurl", "viagit", "viapath", f"beta @ {url}"]
    uv_settings = f'index-url = "{elsewhere.url}"\n'
    entry = bot(
        tmp_path,
        "\n".join([*options, "--no-binary :all:", ".", "./", url, *names]),
        **{
            "setup.py": setup,
            "uv.toml": uv_settings,
            "pyproject.toml": f'[tool.uv]\n{uv_settings}sources.alpha = {{ url = "{url}" }}',
        },
    )
    monkeypatch.chdir(entry)
    ran = run_entry(entry)
    assert ran.output == "alpha 1.0"
    assert not mark.exists()
    assert all(
        "source distributions are never built" in ran.missing[name] for name in ("source", "viasource")
    )
    assert all("only by name" in ran.missing[name] for name in ("beta", "viaurl", "viagit", "viapath"))


def test_an_interpreter_that_only_the_author_names_is_not_run_on_the_host(tmp_path, registry):
    need_sandbox()
    registry.add_wheel("alpha", "1.0")
    write_files(tmp_path, {"theirs/bin/python3": f"#!/bin/sh\n: > {tmp_path}/ran"})
    (tmp_path / "theirs/bin/python3").chmod(0o755)
    entry = bot(tmp_path, "alpha", **{"bot.toml": f'command = "{tmp_path}/theirs/bin/python3 main.py"'})
    assert run_entry(entry).pins == ["alpha==1.0"]
    assert not (tmp_path / "ran").exists()


def test_uv_s_own_index_comes_before_pip_s(tmp_path, registry, elsewhere, monkeypatch):
    registry.add_wheel("alpha", "1.0")
    monkeypatch.setenv("PIP_INDEX_URL", elsewhere.url)
    write_files(tmp_path, {"config/uv/uv.toml": f'index-url = "{registry.url}/simple"'})
    assert run_entry(bot(tmp_path, "alpha")).output == "alpha 1.0"


def test_a_bot_in_another_language_gets_no_python_packages(tmp_path, registry):
    entry = write_files(tmp_path / "bot", {"main.sh": "echo hi", "requirements.txt": "alpha"})
    assert (run_entry(entry).output, registry.requests) == ("hi", [])


def test_a_launcher_script_s_python_gets_them_even_where_the_cache_cannot_be_written(tmp_path, registry):
    registry.add_wheel("alpha", "1.0")
    (tmp_path / "cache").write_text("a file in the way")
    entry = bot(tmp_path, "alpha", **{"run.sh": "exec python3 main.py", "bot.toml": 'command = "sh run.sh"'})
    assert run_entry(entry).output == "alpha 1.0"


def test_offline_a_bot_still_has_referee_s_own_packages_and_else_is_told_why(tmp_path, registry):
    registry.stop()
    entry = write_bot(tmp_path / "bot/main.py", setup="import msgspec").parent
    (entry / "requirements.txt").write_text("msgspec\nalpha")
    assert run_entry(entry).output == ""
    write_bot(entry / "main.py", setup="import alpha")
    said = referee("match", entry, cwd=tmp_path, code=2).stderr
    assert "to fix:    Not installed: alpha, because the package registry cannot be reached" in said
    assert not any(secret in said for secret in (PASSWORD, registry.address, "own folder"))


def test_what_has_long_been_unused_leaves_the_cache(tmp_path, registry):
    registry.add_wheel("alpha", "1.0")
    registry.add_wheel("beta", "1.0")
    run_entry(bot(tmp_path, "alpha"))
    old = set((tmp_path / "cache/referee/packages").iterdir())
    for entry in old:
        os.utime(entry, (0, 0))
    run_entry(bot(tmp_path, "beta"))
    assert not any(map(os.path.exists, old))
    assert run_entry(bot(tmp_path, "alpha")).output == "alpha 1.0"
