import pytest

from referee.config.file import load_config
from referee.errors import BadInput
from tests.commands import ROOT, referee, write_bot, write_config
from tests.fuzzing import fuzz_config

BOTS = '[[bots]]\nsample = "honest"\n[[bots]]\nsample = "counter"\n'


def load(tmp_path, data):
    file = tmp_path / "club.toml"
    file.write_bytes(data if isinstance(data, bytes) else data.encode())
    return load_config(file)


def test_defaults(tmp_path):
    config = load(tmp_path, BOTS)
    assert (config.name, config.deals, config.sandbox, config.seed) == ("club", 24, "auto", None)
    assert config.results == tmp_path / "club.results"
    limits = config.limits
    assert (limits.startup_ms, limits.move_ms, limits.bank_ms, limits.memory_mb) == (10000, 1000, 2000, 1024)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_bom_and_any_line_ending_work(tmp_path, newline, encoding):
    config = load(tmp_path, f'name = "Zoë"\nseed = 7\n{BOTS}'.replace("\n", newline).encode(encoding))
    assert (config.name, config.seed, len(config.sources)) == ("Zoë", "7", 2)


BAD = {
    "misspelt key": ("deal = 5\n" + BOTS, 1, "Did you mean 'deals'"),
    "misspelt rule": ("[rules]\nmax_turn = 5\n" + BOTS, 2, "Did you mean 'max_turns'"),
    "slid below bots": (BOTS + "deals = 5\n", 5, "top of the file"),
    "slid below limits": ("[limits]\nseed = 5\n" + BOTS, 2, "top of the file"),
    "limit at the top": ("move_ms = 5\n" + BOTS, 1, "[limits]"),
    "curly quotes": ("\nname = “Club”\n" + BOTS, 2, "straight quotes"),
    "no-break space": ("deals\u00a0= 5\n" + BOTS, 1, "U+00A0"),
    "utf-16": (BOTS.encode("utf-16"), 1, "Save it as UTF-8"),
    "latin-1": (('\nname = "Zoë"\n' + BOTS).encode("latin-1"), 2, "Save it as UTF-8"),
    "missing file": (BOTS + '[[bots]]\npath = "nope.py"\n', 6, "no such file"),
    "missing program": (BOTS + '[[bots]]\ncommand = "./nope --x"\n', 6, "no such file"),
    "missing listed file": (BOTS + '[[bots]]\ncommand = "x"\nfiles = ["nope"]\n', 6, "no such file"),
    "config as a bot's file": (BOTS + '[[bots]]\ncommand = "x"\nfiles = ["club.toml"]\n', 6, "private"),
    "backslash": (BOTS + '[[bots]]\npath = "bots\\new.py"\n', 6, "forward slashes"),
    "unknown sample": ('[[bots]]\nsample = "honset"\n', 2, "Did you mean 'honest'"),
    "one name twice": (BOTS + '[[bots]]\nsample = "random"\nname = "HONEST"\n', 5, "two bots are called"),
    "two kinds": (BOTS + 'path = "x.py"\n', 4, "its own [[bots]] line"),
    "forgotten header": (BOTS + 'sample = "random"\n', 5, "its own [[bots]] line"),
    "single brackets": ('[bots]\nsample = "honest"\n', 1, "double brackets"),
    "quoted number": ('deals = "5"\n' + BOTS, 1, "without quotes"),
    "true for a number": ("deals = true\n" + BOTS, 1, "whole number"),
    "infinity": ("[limits]\nmove_ms = inf\n" + BOTS, 2, "whole number"),
    "not a number": ("[rules]\nnotice = nan\n" + BOTS, 2, "from 0 to 1"),
    "eleven seats": ("table_size = 11\n" + BOTS, 1, "from 2 to 10"),
    "unknown schedule": ('schedule = "swiss"\n' + BOTS, 1, '"balanced"'),
    "no challenger": ('schedule = "gauntlet"\n' + BOTS, 1, "challenger ="),
    "long challenger": (f'schedule = "gauntlet"\nchallenger = "{"x" * 99}"\n' + BOTS, 2, "1 to 64"),
    "shell syntax": ('[[bots]]\ncommand = "make && ./bot"\n', 2, "no shell"),
    "escape in a name": (BOTS + 'name = "\\u001b[31m"\n', 5, "\\x1b"),
    "escape in a key": ('"\\u001b[31m" = 1\n' + BOTS, None, "\\x1b"),
    "deep brackets": ("a = " + "[" * 100_000, 1, "16 levels"),
    "deep dots": ("a." * 100_000 + "a = 1", 1, "16 levels"),
    "too large": ("#" * 300_000, None, "256 KiB"),
    "empty": ("", None, "[[bots]]"),
}


@pytest.mark.parametrize("case", BAD)
def test_bad_input_names_the_file_the_line_and_the_fix(tmp_path, case):
    data, line, words = BAD[case]
    with pytest.raises(BadInput) as caught:
        load(tmp_path, data)
    assert str(caught.value).startswith(f"{tmp_path / 'club.toml'}{f', line {line}' if line else ''}: ")
    assert words in str(caught.value)
    assert "\x1b" not in str(caught.value)


def test_brackets_and_dots_in_strings_and_comments_are_not_nesting(tmp_path):
    assert load(tmp_path, f'name = "{"[." * 50}" # {"{" * 50}\n{BOTS}').name == "[." * 50


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"bots": ["honest"]}, "too few bots"),
        ({"table_size": 4}, "lower table_size"),
        ({"table_size": 2, "rules": {"decks": 3}}, "two decks"),
        ({"schedule": "gauntlet", "challenger": "conter"}, "Did you mean 'counter'"),
    ],
)
def test_a_field_that_cannot_play_exits_2_and_writes_nothing(tmp_path, settings, words):
    config = write_config(tmp_path, **settings)
    said = referee("tournament", config, code=2).stderr
    assert str(config) in said
    assert words in said
    assert list(tmp_path.iterdir()) == [config]


def test_submissions_enter_under_their_file_names_and_strays_are_noted(tmp_path):
    write_bot(tmp_path / "bots/ann.py")
    write_bot(tmp_path / "bots/bob/main.py")
    (tmp_path / "bots/bob/bot.toml").write_text('name = "ann"')
    for stray in ("README.md", ".DS_Store", "ann.py~"):
        (tmp_path / "bots" / stray).write_text("#!/bin/sh" if "~" in stray else "x")
    (tmp_path / "bots/eve.py").symlink_to(tmp_path / "bots/ann.py")
    config = load(tmp_path, 'submissions = "bots"')
    assert [source.name for source in config.sources] == ["ann", "bob"]
    assert len(config.notes) == 3
    assert list(config.refused) == ["eve.py"]


@pytest.mark.slow
@pytest.mark.parametrize("file", sorted((ROOT / "tournaments").glob("*.toml")), ids=lambda file: file.name)
def test_each_example_config_runs(tmp_path, file):
    lines = [line for line in file.read_text().splitlines() if not line.startswith(("deals", "meetings"))]
    lines.insert(0, "meetings = 1")
    (tmp_path / file.name).write_text("\n".join(["deals = 1", *lines]))
    done = referee("tournament", tmp_path / file.name)
    assert "forfeited" not in done.stderr
    assert "Verified" in referee("verify", tmp_path / file.name).stdout


@pytest.mark.slow
def test_fuzzing(tmp_path):
    assert 20 < sum(fuzz_config(seed, tmp_path) for seed in range(1500)) < 1400
