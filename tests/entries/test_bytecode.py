"""A Python bot is compiled once for a run, and cannot tell."""

import json

import pytest

from referee.entries.source import from_command
from tests.commands import need_sandbox, write_bot
from tests.matches import play_match

PADDING = "# Enough source to be worth compiling.\n" * 60
# Logs what it was compiled from in this process, and tries to leave something for the next.
REPORT = """
    import glob
    compiled = []
    sys.addaudithook(lambda event, given: event == 'compile' and compiled.append(given[1]))
    import helper
    written = []
    for file in [*glob.glob('**/__pycache__/*', recursive=True), '__pycache__/new']:
        try:
            open(file, 'ab').close()
            written.append(file)
        except OSError:
            pass
    with open('/proc/self/cmdline') as words:
        started = words.read()
    seen = [__name__, __file__, __doc__, sys.argv, sys.path[0], helper.__file__, sorted(vars(helper))]
    log(json.dumps({'seen': seen, 'compiled': compiled, 'written': written, 'started': started}))
"""


@pytest.fixture(autouse=True)
def sandbox_works():
    need_sandbox()


def project(folder, padding, setup=REPORT, on_message="pass", place="."):
    main = write_bot(folder / place / "main.py", on_message, setup)
    text = main.read_text().replace("import json", "from __future__ import annotations\nimport json", 1)
    main.write_text(text + padding)
    (main.parent / "helper.py").write_text("VALUE = 1\n")
    return folder


@pytest.mark.parametrize("place", [".", "src"])
async def test_a_compiled_bot_compiles_nothing_sees_the_same_and_cannot_write_the_cache(tmp_path, place):
    bots = [project(tmp_path / name, text, place=place) for name, text in (("large", PADDING), ("small", ""))]
    for bot in bots:
        (bot / place / "main.py").write_text((bot / place / "main.py").read_text().replace("    ", " "))
    played = await play_match(*bots, seats=2, max_turns=2)
    large, small = (json.loads(played.logs[position, 0]) for position in (0, 1))
    assert large["seen"] == small["seen"]
    assert (large["compiled"], len(small["compiled"])) == ([], 1)
    assert (".pyc" in large["started"], ".pyc" in small["started"]) == (True, False)
    assert large["written"] == []
    assert not list(tmp_path.rglob("__pycache__"))


async def test_tracebacks_and_warnings_are_pythons_own(tmp_path):
    crash = "if kind == 'game_start': 1 / 0"
    bots = [project(tmp_path / name, text, "", crash) for name, text in (("large", PADDING), ("small", ""))]
    warned = project(tmp_path / "warned", PADDING, "if games is 5: pass")
    played = await play_match(*bots, warned, seats=4, max_turns=8)
    assert "1 / 0" in played.logs[0, 0]
    assert played.logs[0, 0] == played.logs[1, 0]
    assert "SyntaxWarning" in played.logs[2, 0]


async def test_compiling_runs_none_of_the_bot_and_copes_with_any_source(tmp_path):
    folder = project(tmp_path / "bot", PADDING, "log(os.path.exists('/bot/ran'))")
    for name in ("ast", "py_compile", "sitecustomize"):
        (folder / f"{name}.py").write_text("open('/bot/ran', 'w')")
    (folder / "deep.py").write_text("x = " + "-" * 200_000 + "1")
    (folder / "broken.py").write_bytes(b"\xff(")
    played = await play_match(folder, seats=2, max_turns=2)
    assert (played.verdicts, played.logs[0, 0]) == ([], "False\n")


async def test_a_command_keeps_its_flags_and_arguments(tmp_path):
    script = write_bot(tmp_path / "b.py", setup="log(sys.argv, __debug__, sys.orig_argv[2])" + "\n" + PADDING)
    commands = [
        from_command(["python3", flag, "b.py", "x=1"], tmp_path, name=flag[1]) for flag in ("-u", "-O")
    ]
    played = await play_match(*commands, seats=2, max_turns=2)
    assert played.logs[0, 0] == f"['{script.name}', 'x=1'] True __pycache__/b.py.pyc\n"
    assert played.logs[1, 0] == "['b.py', 'x=1'] False b.py\n"
