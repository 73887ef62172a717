"""Bots that hang, crash, flood, hoard or leave children, for the systems that have no sandbox."""

from tests.commands import processes_mentioning, query, standings, wait_until, write_bot, write_config

# Each bot's behaviour, and the reason for which it must forfeit.
UNRULY = {
    "sleeps": ("if asked: time.sleep(200)", "timeout"),
    "spins": ("if asked: think(200)", "timeout"),
    "crashes": ("if asked: raise KeyError('caf\\xe9')", "crash"),
    "floods": ("if asked: write(b'{' + b'x' * 5_000_000); time.sleep(200)", "protocol"),
    "hoards": ("if asked: kept = b'x' * (150 << 20); time.sleep(200)", "memory"),
}
# The clock must tell these two apart.
ADVICE = {"sleeps": "It was idle", "spins": "It was too slow"}
# This one is sound, although it logs a lot, writes as old Windows programs do, and leaves a child.
UNTIDY = """
if kind == "hello":
    import subprocess
    subprocess.Popen([sys.executable, "-c", "import time; time.sleep(300)", {mark!r}])
    sys.stderr.write("chatter\\n" * 30_000)
if kind == "game_end":
    sys.stderr.buffer.write(b"last words: caf\\xe9\\r\\n")
    sys.stderr.flush()
if reply:
    write(b"caf\\xe9\\r\\n" + json.dumps(reply).encode() + b"\\r\\n")
    continue
"""


def write_unruly_config(folder, name, mark, **settings):
    """One deal between the bot `name` and the untidy one, whose child has `mark` in its command line."""
    write_bot(folder / f"{name}.py", UNRULY[name][0])
    write_bot(folder / "untidy.py", UNTIDY.format(mark=mark))
    # The hoarder has time to be measured.
    move_ms = 1500 if UNRULY[name][1] == "timeout" else 60_000
    limits = {"move_ms": move_ms, "bank_ms": 0, "startup_ms": 120_000, "memory_mb": 100}
    bots = [{"path": f"{name}.py"}, {"path": "untidy.py"}]
    return write_config(
        folder, bots, {"max_turns": 4}, limits, f"{name}.toml", table_size=2, deals=1, **settings
    )


def assert_only_it_forfeited(config, name, mark):
    rows = standings(config)
    assert {reason for reason, count in rows[name]["forfeits"].items() if count} == {UNRULY[name][1]}
    if name in ADVICE:
        assert all(ADVICE[name] in fault for (fault,) in query(config, "SELECT explanation FROM faults"))
    assert not any(rows["untidy"]["forfeits"].values())
    wait_until(lambda: not processes_mentioning(mark))
