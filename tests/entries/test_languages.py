"""Real toolchains: source files run as they are, and the starters play."""

import json
import re
import shutil
import subprocess

import pytest

from referee.cli.new import write_starter
from referee.protocol.faults import BrokenBot
from tests.commands import PROGRAMS, need, need_sandbox, printed, referee, standings, write_bot, write_config
from tests.matches import play_match

pytestmark = pytest.mark.slow

TOOLCHAINS = {
    "python": "python3",
    "javascript": "node",
    "typescript": "esbuild",
    "csharp": "dotnet",
    "c": "cc",
    "cpp": "c++",
    "rust": "cargo",
    "go": "go",
    "java": "javac",
}


@pytest.fixture(scope="module")
def starters(tmp_path_factory):
    folder = tmp_path_factory.mktemp("starters")
    for language in TOOLCHAINS:
        referee("new", folder / "bots" / language, "--lang", language)
    return folder / "bots"


@pytest.mark.parametrize("language", TOOLCHAINS)
def test_a_starter_passes_check_with_every_variant_at_once(starters, language):
    need(TOOLCHAINS[language])
    variants = ("--seats", 2, "--decks", 2, "--play-on", "--hidden-cards")
    for flags in ((), variants):
        assert "passed every check" in referee("check", starters / language, *flags).stdout


def test_all_starters_play_one_sandboxed_tournament_with_no_forfeit(starters):
    need(*TOOLCHAINS.values())
    need_sandbox()
    config = write_config(starters.parent, [], submissions="bots", table_size=9, sandbox="required")
    referee("tournament", config)
    rows = standings(config)
    assert {
        bot: (row["games"], row["fouls"], sum(row["forfeits"].values())) for bot, row in rows.items()
    } == (dict.fromkeys(TOOLCHAINS, (18, 0, 0)))
    decisions = [json.loads(line) for line in printed("export", config, "--decisions").splitlines()]
    notes = {(bool(row["request"].get("last")), row["note"]) for row in decisions}
    assert notes == {(False, None), (True, "If nobody calls, this play wins.")}


@pytest.mark.parametrize(
    ("file", "tool"),
    [
        ("tiny.pl", "perl"),
        ("tiny.rb", "ruby"),
        ("tiny.sh", "bash"),
        ("trivial.c", "cc"),
        ("Churn.java", "javac"),
    ],
)
async def test_a_single_file_saved_on_windows_runs_without_a_run_bit(tmp_path, file, tool):
    need(tool)
    (tmp_path / file).write_bytes((PROGRAMS / file).read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    played = await play_match(tmp_path / file, max_turns=3, move_ms=20_000)
    assert (played.verdicts, played.tally.plays) == ([], 1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize(
    "line", ["#!/usr/bin/env python3", "#!/usr/bin/env -S python3 -u", "#!/no/such/python3"]
)
async def test_a_file_with_no_extension_runs_by_its_shebang(tmp_path, line, encoding):
    bot = write_bot(tmp_path / "a folder/my bot")
    bot.write_bytes(f"{line}\n{bot.read_text()}".replace("\n", "\r\n").encode(encoding))
    assert (await play_match(bot, max_turns=3)).verdicts == []


@pytest.mark.parametrize(("newline", "encoding"), [("\r\n", "utf-16"), ("\r", "utf-8")])
async def test_rarer_ways_to_save_a_source_file_work(tmp_path, newline, encoding):
    bot = tmp_path / "b.sh"
    bot.write_bytes((PROGRAMS / "tiny.sh").read_text().replace("\n", newline).encode(encoding))
    assert (await play_match(bot, max_turns=3)).verdicts == []


async def test_an_executable_runs_without_a_run_bit(tmp_path):
    need("cc")
    subprocess.run(["cc", "-o", tmp_path / "native", PROGRAMS / "trivial.c"], check=True)
    (tmp_path / "native").chmod(0o644)
    assert (await play_match(tmp_path / "native")).verdicts == []


async def test_a_bot_toml_build_is_timed_and_cached_by_content(tmp_path):
    need("cc")
    source = shutil.copy(PROGRAMS / "trivial.c", tmp_path / "source.txt")
    (tmp_path / "bot.toml").write_text(
        'name = "mine"\nbuild = "cc -x c -o out source.txt"\ncommand = ["./out"]'
    )

    async def builds():
        played = await play_match(tmp_path, max_turns=3)
        assert played.verdicts == []
        return sum(note.startswith("Built mine in ") for note in played.notes)

    assert [await builds(), await builds()] == [1, 0]
    source.write_text(source.read_text() + "\n")
    assert await builds() == 1
    assert not (tmp_path / "out").exists()


async def test_a_failed_build_shows_the_compilers_words(tmp_path):
    need("cc")
    (tmp_path / "b.c").write_text("int main(void) { return undeclared_thing; }")
    with pytest.raises(BrokenBot, match=r"b\.c:1.*undeclared_thing"):
        await play_match(tmp_path / "b.c")


async def test_a_build_that_never_ends_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr("referee.entries.build.BUILD_SECONDS", 0.3)
    (tmp_path / "bot.toml").write_text('build = "sleep 20"\ncommand = "./out"')
    with pytest.raises(BrokenBot, match="took over"):
        await play_match(tmp_path)


def test_a_missing_toolchain_is_named_with_how_to_install_it(tmp_path):
    (tmp_path / "b.go").write_text("package main")
    said = referee("check", tmp_path / "b.go", env={"PATH": str(tmp_path)}, code=1).stdout
    assert "'go' was not found" in said
    assert "apt-get install golang-go" in said


@pytest.mark.parametrize("language", ["c", "cpp", "java", "rust"])
def test_a_starter_that_writes_its_own_json_can_send_any_note(tmp_path, language):
    need(TOOLCHAINS[language])
    strategy = write_starter(tmp_path / "bot", language)
    code = strategy.read_text().replace("If nobody calls, this play wins.", r"a \"b\" \\ é\n")
    strategy.write_text(
        re.sub(r"(if \(?)claim(\.|->)last(\)? ?[{\s]+\S*note)", r"\1true\3", code), encoding="utf-8"
    )
    flags = ("--seats=2", "--deals=1", "--max-turns=2", "--jobs=1", "--results", tmp_path / "results")
    referee("match", tmp_path / "bot", "sample:honest", *flags)
    lines = printed("export", tmp_path / "results", "--decisions", "--bot=bot").splitlines()
    assert {json.loads(line)["note"] for line in lines} == {None, 'a "b" \\ é\n'}
