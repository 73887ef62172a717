"""npm packages, fetched by the real npm from a loopback registry."""

import sys

import pytest

from referee.entries.packages.manifests import node_needs
from referee.protocol.faults import BrokenBot
from tests.commands import need
from tests.registries import elsewhere, registry, run_entry, write_files  # noqa: F401

pytestmark = pytest.mark.slow

# ruff: noqa: F811


@pytest.fixture(autouse=True)
def node_is_installed():
    need("node", "npm")


def bot(tmp_path, code, files=None, **manifest):
    return write_files(tmp_path / "bot", {"main.js": code, "package.json": manifest} | (files or {}))


def test_each_package_finds_the_version_that_it_asks_for(tmp_path, registry):
    for version in ("1.0.0", "1.1.0", "2.0.0"):
        registry.add_npm("leaf", version)
    relay = {"index.js": "exports.version = require('leaf').version"}
    registry.add_npm("@scope/stem", "1.0.0", relay, dependencies={"leaf": "^2", "twig": "*"})
    registry.add_npm(
        "twig", "1.0.0", relay, dependencies={"@scope/stem": "1"}, peerDependencies={"leaf": "1.x"}
    )
    wanted = {"leaf": "^1.0.0", "@scope/stem": "latest", "other": "npm:leaf@1.0.0"}
    code = """
        import {createRequire} from 'module'; import {version} from 'leaf'
        const require = createRequire(import.meta.url)
        console.log(version, ...['@scope/stem', 'twig', 'other'].map(name => require(name).version))
    """
    entry = bot(tmp_path, code, type="module", dependencies=wanted)
    ran = run_entry(entry)
    assert ran.output == "leaf 1.1.0 leaf 2.0.0 leaf 1.1.0 leaf 1.0.0"
    registry.requests.clear()
    assert run_entry(entry, pins=ran.pins, sandbox="off") == ran
    assert registry.requests == []
    pins = [pin for pin in ran.pins if pin != "leaf@1.1.0"]
    assert run_entry(entry, pins=pins).output.startswith("leaf 1.0.0 leaf 2.0.0")


def test_a_build_gets_dev_dependencies_and_their_programs_for_this_machine_only(tmp_path, registry):
    program = "#!/usr/bin/env node\nconsole.log(`console.log('${require('native').version}')`)"
    optional = dict.fromkeys(("native", "tool-win32-x64", "foreign"), "1.0.0")
    registry.add_npm("tool", "1.0.0", {"cli.js": program}, bin="cli.js", optionalDependencies=optional)
    registry.add_npm("native", "1.0.0", os=[sys.platform])
    registry.add_npm("foreign", "1.0.0", os=["win32"])
    settings = {"bot.toml": 'build = ["sh", "-c", "node -v && tool > out.js"]\ncommand = "node out.js"'}
    ran = run_entry(bot(tmp_path, "", settings, devDependencies={"tool": "1"}))
    assert (ran.output, ran.pins, ran.missing) == ("native 1.0.0", ["tool@1.0.0", "native@1.0.0"], {})
    assert "/tool-win32-x64" not in registry.requests
    with pytest.raises(BrokenBot, match=r"Not installed: tool, because that is not allowed"):
        run_entry(tmp_path / "bot", allowed=[])


def test_vendored_packages_are_used_as_they_are_and_a_lock_file_gives_versions(tmp_path, registry, elsewhere):
    for version in ("1.0.0", "1.1.0"):
        registry.add_npm("@s/locked", version)
    lock = {
        "packages": {"node_modules/@s/locked": {"version": "1.0.0", "resolved": f"{elsewhere.url}/a.tgz"}}
    }
    files = {"node_modules/@s/mine/index.js": "exports.version = 'vendored'", "package-lock.json": lock}
    code = "console.log(require('@s/mine').version, require('@s/locked').version)"
    entry = bot(tmp_path, code, files, dependencies={"@s/mine": "file:../mine", "@s/locked": "^1"})
    ran = run_entry(entry)
    assert (ran.output, ran.missing) == ("vendored @s/locked 1.0.0", {})


def test_an_entry_cannot_redirect_the_installer_or_make_it_run_code(
    tmp_path, registry, elsewhere, monkeypatch
):
    mark, url = tmp_path / "ran", f"{elsewhere.url}/a.tgz"
    scripts = dict.fromkeys(("preinstall", "install", "postinstall", "prepare", "prepack"), f"touch {mark}")
    shrinkwrap = f'{{"lockfileVersion": 3, "packages": {{"node_modules/leaf": {{"resolved": "{url}"}}}}}}'
    registry.add_npm("leaf", "1.0.0", optionalDependencies={"x": url}, bin={"../../x": "index.js"})
    registry.add_npm(
        "good", "1.0.0", {"npm-shrinkwrap.json": shrinkwrap}, scripts=scripts, dependencies={"leaf": "1"}
    )
    registry.add_npm("viaurl", "1.0.0", dependencies={"x": url})
    registry.add_npm("viagit", "1.0.0", dependencies={"x": f"git+{elsewhere.url}/x.git"})
    registry.add_npm("viaalias", "1.0.0", dependencies={"x": "npm:viaurl@1"})
    wanted = dict.fromkeys(("good", "viaurl", "viagit", "viaalias"), "1") | {
        "direct": url,
        "aliased": f"npm:x@{url}",
    }
    files = {".npmrc": f"registry={elsewhere.url}\nignore-scripts=false"}
    entry = bot(tmp_path, "console.log(require('good').version)", files, dependencies=wanted, scripts=scripts)
    monkeypatch.chdir(entry)
    ran = run_entry(entry)
    assert (ran.output, ran.pins) == ("good 1.0.0", ["good@1.0.0", "leaf@1.0.0"])
    assert not mark.exists()
    assert ran.missing.keys() == wanted.keys() - {"good"}
    assert all("only by name and version" in reason for reason in ran.missing.values())


@pytest.mark.parametrize(
    ("name", "spec"),
    [
        *(
            ("a", spec)
            for spec in (".", "..", "~/a", "user/repo", "github:a/b", "a.tgz", "1.0.0+a.tgz", "link:a")
        ),
        *(("a", spec) for spec in ("npm:../b@1", "npm:b@npm:c", "npm:-b", "workspace:*")),
        *((name, "1") for name in ("../a", "@a/..", "a/b", "--registry=x", "a.tgz", ".bin", "")),
        ("a", None),
    ],
)
def test_only_a_name_with_a_range_is_ever_passed_to_npm(tmp_path, name, spec):
    declared = node_needs(tmp_path, bot(tmp_path, "", dependencies={name: spec}), builds=True)
    assert (declared.needs, len(declared.refused)) == ([], 1)


def test_an_alias_does_not_get_round_the_list_and_each_missing_package_has_its_reason(tmp_path, registry):
    registry.add_npm("twig", "1.0.0")
    wanted = {"twig": "npm:barred@1", "absent": "1", "new": "npm:twig@9"}
    entry = bot(tmp_path, "console.log('tried')", dependencies=wanted, devDependencies={"jest": "*"})
    ran = run_entry(entry, ["twig", "absent"])
    assert ran.output == "tried"
    assert "not allowed" in ran.missing.pop("barred")
    assert ran.missing == {
        "absent": "the registry has no package called absent",
        "twig": "the registry has no fitting version of twig",
    }
    registry.stop()
    assert "cannot be reached" in run_entry(entry).missing["barred"]
