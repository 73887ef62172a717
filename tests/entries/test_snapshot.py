import os
import stat
import zipfile
from pathlib import Path

import pytest

from referee.entries.snapshot import take_snapshot
from referee.entries.source import from_argument, from_command, from_path
from referee.protocol.faults import BrokenBot


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


def put(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)


def snap(source, tmp_path, private=()):
    return take_snapshot(source, tmp_path / f"snapshot{len(os.listdir(tmp_path))}", set(private))


def files(snapshot):
    return sorted(
        str(p.relative_to(snapshot.folder)) for p in Path(snapshot.folder).rglob("*") if p.is_file()
    )


def test_a_class_path_of_dot_does_not_carry_off_rivals_secrets_or_caches(home, tmp_path):
    put(home, "Bot.class", "t.toml", "rival.py", "bots/x.py", ".git/HEAD", "__pycache__/x.pyc")
    put(home, "any.results/results.sqlite", ".venv/pyvenv.cfg")
    private = [home / "t.toml", home / "rival.py", home / "bots"]
    source = from_command(["java", "-cp", ".", "Bot", "t.toml"], home, private=private)
    assert files(snap(source, tmp_path, private)) == ["Bot.class"]


def test_a_commands_files_default_to_its_words_without_the_interpreter(home, tmp_path):
    put(home, "bot.py", "weights.bin", "other.py", ".venv/bin/python", "python3")
    for program in (".venv/bin/python", "python3", "/bin/sh"):
        source = from_command([program, str(home / "bot.py"), "weights.bin", "--fast"], home)
        assert (source.name, source.command[1:]) == ("bot", ["./bot.py", "weights.bin", "--fast"])
        assert files(snap(source, tmp_path)) == ["bot.py", "weights.bin"]


def test_files_outside_the_configs_folder_keep_their_layout(home, tmp_path):
    put(tmp_path, "src/bot.py", "src/lib/a.py", "src/secret.txt")
    source = from_command(["python3", "../src/bot.py"], home, files=["../src/bot.py", "../src/lib"])
    assert source.command == ["python3", "./outside/bot.py"]
    assert files(snap(source, tmp_path)) == ["outside/bot.py", "outside/lib/a.py"]


def test_the_digest_follows_content_and_command_but_not_place_mode_or_clutter(home, tmp_path):
    def digest(folder, *words):
        return snap(from_command(["python3", "bot", *words], folder), tmp_path).digest

    put(home, "bot/main.py")
    put(tmp_path / "elsewhere", "bot/main.py", "bot/.DS_Store")
    (home / "bot/main.py").chmod(0o700)
    first = digest(home)
    assert first == digest(tmp_path / "elsewhere") != digest(home, "--bold")
    (home / "bot/main.py").write_text("changed")
    assert digest(home) != first


def test_a_link_may_stay_inside_the_bot_but_not_leave_it(home, tmp_path):
    put(home, "bot/main.py", "t.toml")
    (home / "bot/alias.py").symlink_to(home / "bot/main.py")
    assert os.readlink(Path(snap(from_path(home / "bot"), tmp_path).folder, "alias.py")) == "main.py"
    (home / "bot/seed").symlink_to("../t.toml")
    with pytest.raises(BrokenBot, match="outside the bot's folder"):
        snap(from_path(home / "bot"), tmp_path)


@pytest.mark.parametrize(
    ("names", "main"),
    [(["main.py", "lib.py"], "main.py"), (["x.rb", "README.md"], "x.rb"), (["ann.py", "lib.py"], "ann.py")],
)
def test_a_folder_needs_no_bot_toml_if_its_main_file_is_plain(home, tmp_path, names, main):
    put(home / "ann", *names)
    assert snap(from_path(home / "ann"), tmp_path).recipe.command[-1] == f"./{main}"


def test_an_ambiguous_folder_is_refused_with_the_fix(home, tmp_path):
    put(home, "a.py", "b.py")
    with pytest.raises(BrokenBot, match=r"a\.py, b\.py.*bot\.toml"):
        snap(from_path(home), tmp_path)


def test_a_bot_argument_is_a_path_a_sample_or_a_command(home, monkeypatch):
    put(home, "my bot.py", "b.js")
    monkeypatch.chdir(home)
    assert from_argument("my bot.py").path == home / "my bot.py"
    assert from_argument("sample:honest").name == "honest"
    assert from_argument("node b.js 'a b'").command == ["node", "b.js", "a b"]


def zipped(home, *members):
    with zipfile.ZipFile(home / "ann.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for member in members:
            archive.writestr(member, "text")
    return from_path(home / "ann.zip")


@pytest.mark.parametrize("prefix", ["", "ann/", "Desktop/final v2/", "ann\\"])
def test_a_zip_may_have_wrapping_folders_and_macos_clutter(home, tmp_path, prefix):
    source = zipped(home, f"{prefix}main.py", f"{prefix}lib/a.py", "__MACOSX/ann/._main.py", ".DS_Store")
    assert (source.name, files(snap(source, tmp_path))) == ("ann", ["lib/a.py", "main.py"])


def link_member():
    member = zipfile.ZipInfo("link")
    member.external_attr = (stat.S_IFLNK | 0o777) << 16
    return member


@pytest.mark.parametrize(
    ("member", "words"),
    [
        ("../escaped.py", "outside"),
        ("a\\..\\..\\escaped.py", "outside"),
        ("C:/escaped.py", "outside"),
        (link_member(), "link"),
        ("main.py/x", "one name"),
    ],
)
def test_an_unsafe_zip_is_refused(home, tmp_path, member, words):
    with pytest.raises(BrokenBot, match=words):
        snap(zipped(home, "main.py", member), tmp_path)
    assert not list(tmp_path.rglob("escaped.py"))


def test_a_zip_with_an_absolute_path_is_refused(home, tmp_path):
    with pytest.raises(BrokenBot, match="outside"):
        snap(zipped(home, "main.py", f"{tmp_path}/escaped.py"), tmp_path)
    assert not (tmp_path / "escaped.py").exists()


def test_a_zip_bomb_is_refused_unpacked(home, tmp_path):
    with (
        zipfile.ZipFile(home / "ann.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("main.py", "w") as member,
    ):
        for _ in range(257):
            member.write(bytes(1 << 20))
    with pytest.raises(BrokenBot, match="256 MiB"):
        snap(from_path(home / "ann.zip"), tmp_path)
    assert not list(tmp_path.rglob("main.py"))


def test_a_damaged_zip_is_refused_wherever_it_is_damaged(home, tmp_path):
    whole = zipped(home, "main.py").path.read_bytes()
    refused = 0
    for at in range(len(whole)):
        (home / "ann.zip").write_bytes(whole[:at] + b"\xfe" + whole[at + 1 :])
        try:
            take_snapshot(from_path(home / "ann.zip"), tmp_path / str(at), ())
        except BrokenBot:
            refused += 1
    assert refused > 40
