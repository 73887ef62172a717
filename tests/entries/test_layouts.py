"""Projects start as their authors lay them out. tests/benchmarks/layouts.py gives each a whole `check`."""

import json
import os
import random
import re
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest

from referee.entries.cache import cache_folder
from referee.entries.snapshot import take_snapshot
from referee.entries.source import from_path
from referee.protocol.faults import BrokenBot
from tests import projects
from tests.commands import need, referee, write_config
from tests.projects import PROJECTS, PY_BOT, PY_LOGIC, as_folder, as_github_zip

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", PROJECTS)
def test_a_layout_starts_as_a_folder_and_as_githubs_zip(tmp_path, admit, name):
    tools, main, files = PROJECTS[name]
    need(*tools.split())
    files = {"README.md": "# Mine", ".gitignore": "build"} | files
    ran, snapshot = admit(as_folder(files, tmp_path / "entry")).ran, admit.snapshot
    assert os.path.basename(main) in ran
    assert "dist/index.js" not in ran
    assert not re.search(r"(^| )/", ran)
    kept = Path(snapshot.folder)
    assert {str(file.relative_to(kept)) for file in kept.rglob("*") if file.is_file()} == set(files)
    # The same files and the same choice are the same bot, so these need not be started again.
    for number, other in enumerate([as_github_zip(files, tmp_path / "entry"), kept]):
        again = take_snapshot(from_path(other, "entry"), tmp_path / str(number), ())
        assert (again.choice, again.digest) == (snapshot.choice, snapshot.digest)


@pytest.mark.parametrize("name", ["python in src", "python package that is the top", "make", "lua"])
def test_a_layout_starts_without_the_sandbox(tmp_path, admit, name):
    need(*PROJECTS[name].tools.split())
    assert admit(as_folder(PROJECTS[name].files, tmp_path), sandbox=False).ran


@pytest.mark.parametrize(
    "files",
    [
        {"liar/__main__.py": "from .logic import decide" + projects.PY_MAIN, "liar/logic.py": PY_LOGIC},
        {"bot/main.py": "from bot.bot import decide" + projects.PY_MAIN, "bot/bot.py": PY_LOGIC},
    ],
)
def test_a_zip_of_only_a_package_starts(tmp_path, admit, files):
    assert "main" in admit(projects.as_tarball(files, tmp_path / "entry")).ran


def test_a_folder_that_holds_one_zip_is_that_zip(tmp_path, admit):
    inner = as_github_zip({"main.py": PY_BOT}, tmp_path / "ann/handed in/bot")
    (tmp_path / "ann/report.pdf").write_text("%PDF")
    admit(inner)
    digest = admit.snapshot.digest
    assert admit(tmp_path / "ann").ran == "python ./main.py"
    assert admit.snapshot.digest == digest


def test_the_usual_file_stays_whatever_a_manifest_says(tmp_path, admit):
    files = PROJECTS["javascript with a start script"].files | {"main.py": PY_BOT}
    assert admit(as_folder(files, tmp_path)).ran == "python ./main.py"


def test_the_usual_file_plays_whatever_is_broken_beside_it(tmp_path, admit):
    files = {"main.py": "exec(open('code').read())", "code": PY_BOT, "other/bot.toml": "["}
    assert admit(as_folder(files, tmp_path)).ran == "python ./main.py"


def test_a_broken_bot_is_not_replaced_by_an_older_one(tmp_path, admit):
    with pytest.raises(BrokenBot, match=r"(?s)ZeroDivisionError.*ran: +python ./bot.py"):
        admit(as_folder({"bot.py": "1 / 0" + PY_BOT, "first_try.py": PY_BOT}, tmp_path))


def test_the_failure_shown_is_the_bots_and_not_a_helpers(tmp_path, admit):
    with pytest.raises(BrokenBot, match="ZeroDivisionError") as caught:
        admit(as_folder({"src/main.py": "1 / 0" + PY_BOT, "setup.py": "raise KeyError"}, tmp_path))
    assert "KeyError" not in str(caught.value)


def test_check_says_what_it_ran_and_what_it_passed_over(tmp_path):
    as_folder({"bot.py": PY_BOT, "bot_v2_final.py": PY_BOT, "train.py": ""}, tmp_path)
    said = referee("check", tmp_path).stdout
    assert "note  ran: python ./bot.py\nnote  passed over: bot_v2_final.py. " in said


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"a.py": PY_BOT, "b.py": PY_BOT, "test_a.py": "import a"}, "of a.py, b.py. "),
        ({"one/main.py": PY_BOT, "two/main.py": PY_BOT}, "two files are called main"),
    ],
)
def test_a_truly_ambiguous_project_is_given_a_bot_toml_that_works(tmp_path, admit, files, words):
    with pytest.raises(BrokenBot, match=words) as caught:
        admit(as_folder(files, tmp_path))
    (tmp_path / "bot.toml").write_text(str(caught.value).splitlines()[-1])
    assert os.path.basename(next(iter(files))) in admit(tmp_path).ran


def test_a_submission_keeps_the_file_that_its_old_name_picked(tmp_path, admit):
    as_folder({"ada.py": PY_BOT, "zed.py": PY_BOT, "util.py": ""}, tmp_path / "ada")
    referee("submit", tmp_path / "ada", write_config(tmp_path, submissions="bots"), "--name", "other")
    assert admit(tmp_path / "bots/other").ran == "python ./ada.py"


def test_a_jar_in_lib_is_used_and_a_missing_one_is_named(tmp_path, admit):
    need("javac")
    needs = "<dependency><artifactId>{}</artifactId><scope>{}</scope></dependency>"
    files = {
        "src/main/java/Main.java": projects.java_main("import kit.Logic;"),
        "pom.xml": needs.format("junit", "test") + needs.format("card-kit", "compile"),
    }
    with pytest.raises(BrokenBot, match=r"(?s)needs card-kit, which.*mvn dependency:copy-dependencies"):
        admit(as_folder(files, tmp_path / "ann"))
    as_folder({"Logic.java": "package kit;" + projects.JAVA_LOGIC}, tmp_path)
    subprocess.run(["javac", "-d", ".", "Logic.java"], cwd=tmp_path, check=True)
    (tmp_path / "ann/lib").mkdir()
    with zipfile.ZipFile(tmp_path / "ann/lib/card-kit-1.0.jar", "w") as jar:
        jar.write(tmp_path / "kit/Logic.class", "kit/Logic.class")
    assert "Main.java" in admit(tmp_path / "ann").ran


@pytest.mark.parametrize(
    ("name", "command"),
    [("cargo with a vendored crate", "cargo vendor >"), ("go with a vendored module", "go mod vendor")],
)
def test_code_that_is_not_vendored_gets_the_command_that_vendors_it(tmp_path, admit, name, command):
    need(*PROJECTS[name].tools.split())
    files = {file: text for file, text in PROJECTS[name].files.items() if not file.startswith("vendor/")}
    with pytest.raises(BrokenBot, match=command):
        admit(as_folder(files, tmp_path))


def test_a_go_build_gets_a_copy_of_the_shared_cache_and_cannot_write_to_it(tmp_path, admit):
    need("go")
    script = 'test -f "$GOCACHE/README" && ! touch /go-cache/planted && go build -o bot .'
    settings = f"build = ['sh', '-c', '{script}']\ncommand = ['./bot']"
    admit(as_folder(PROJECTS["go with a vendored module"].files | {"bot.toml": settings}, tmp_path))
    assert list(cache_folder().glob("go-*/README"))
    assert not list(cache_folder().glob("go-*/planted"))


def test_without_a_tool_for_typescript_the_one_to_install_is_named(tmp_path):
    need("node")
    if subprocess.run(["node", "--experimental-transform-types", "-v"], capture_output=True).returncode == 0:
        pytest.skip("this Node runs TypeScript itself")
    referee("new", tmp_path / "ann", "--lang", "typescript")
    (tmp_path / "node").symlink_to(shutil.which("node"))
    said = referee("check", tmp_path / "ann", env={"PATH": str(tmp_path)}, code=1).stdout
    assert "apt-get install esbuild" in said


def test_a_build_command_that_is_too_long_is_the_bots_fault(tmp_path, admit):
    package = {"main": "dist/a.js", "scripts": {"build": "x" * 200_000}}
    need("node")
    with pytest.raises(BrokenBot, match="exited"):
        admit(as_folder({"a.js": "", "package.json": json.dumps(package)}, tmp_path))


def test_a_mistake_in_the_code_gets_no_advice_to_vendor(tmp_path, admit):
    need("cargo")
    with pytest.raises(BrokenBot, match=r"cannot find|unresolved|undeclared") as caught:
        admit(as_folder({"src/main.rs": projects.RS_MAIN, "Cargo.toml": projects.cargo("a")}, tmp_path))
    assert "vendor" not in str(caught.value)


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"a.py": "", "bot.toml": 'command = [".venv/bin/python", "a.py"]'}, "requirements.txt"),
        ({"a.py": "", "bot.toml": 'main = "b.py"'}, "no program starts at 'b.py'. Did you mean 'a.py'"),
        (
            {"gradlew": projects.HELPER, "src/Main.kt": ""},
            r'(?s)language of src/Main.kt.*\nbuild = \["kotlinc"',
        ),
        ({"report.pdf": "", "photo.png": ""}, "no source file, only photo.png, report.pdf"),
        ({"setup.py": "", "train.py": ""}, "helpers or tests: setup.py, train.py"),
        ({"src/Logic.java": projects.JAVA_LOGIC}, "None of src/Logic.java has a main function"),
        ({"v1.zip": "", "v2.zip": ""}, "several archives: v1.zip, v2.zip"),
        ({"bot.ipynb": "{"}, "bot.ipynb is not a readable notebook"),
    ],
)
def test_an_entry_that_cannot_run_is_told_why(tmp_path, admit, files, words):
    with pytest.raises(BrokenBot, match=words):
        admit(as_folder(files, tmp_path))


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("record Card(int rank) { void main() {} }\nvoid main() {}", "Bot"),
        ("record Card(int rank) {}\nvoid main() {}\nenum Suit {}", "Bot"),
        (
            'package a.b; class X { String s = "void main("; }\nclass Y { static void main(String[] a) {} }',
            "a.b.Y",
        ),
    ],
)
def test_javas_main_class_is_the_one_that_holds_main(tmp_path, source, name):
    file = as_folder({"Bot.java": source}, tmp_path) / "Bot.java"
    assert take_snapshot(from_path(file), tmp_path / "snapshot", ()).recipe.command[-1] == name


def test_no_damage_to_a_project_is_more_than_a_broken_bot(tmp_path):
    chance = random.Random(12)
    junk = [
        "",
        "\0",
        "[" * 3000,
        '{"scripts": [], "main": 1, "bin": {"a": "/"}}',
        "bin = 1\npackage = 2",
        "\udcff",
    ]
    taken = 0
    for number in range(300):
        files = dict(chance.choice(list(PROJECTS.values())).files)
        for name in chance.sample(sorted(files), k=min(2, len(files))):
            text = files.pop(name)
            if chance.random() < 0.8:
                kept = [text[: chance.randrange(len(text) + 1)], os.fsencode(chance.choice(junk))]
                files[chance.choice([name, name, f"-odd dir\udcff/{name}"])] = chance.choice(kept)
        (entry := tmp_path / f"entry{number}").mkdir()
        try:
            taken += bool(
                take_snapshot(
                    from_path(as_folder(files, entry)), tmp_path / str(number), ()
                ).recipe.describe()
            )
        except BrokenBot:
            continue
    assert taken > 100
