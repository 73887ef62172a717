"""Real misbehaving programs: each gets the right verdict, and the others' game goes on."""

import pytest

from referee.rules.variants import Rules
from referee.runtime.log import GAME_LOG_BYTES
from tests.commands import write_bot
from tests.matches import play_match

HOLD_STDOUT = "import subprocess; subprocess.Popen(['sleep', '20']); os._exit(3)"
CASES = {
    "sleeps": ("time.sleep(20)", "timeout", "gave no reply"),
    "spins": ("think(20)", "timeout", "too slow"),
    "does not flush": ("sys.stdout.write(json.dumps(reply) + '\\n'); continue", "timeout", "flush"),
    "leaves out the newline": ("write(json.dumps(reply).encode()); continue", "timeout", "newline"),
    "glues its reply to other text": ("write(b'hand {2C}: ')", "timeout", "followed other text on its line"),
    "echoes the request": ("print('got', json.dumps(m), flush=True); continue", "timeout", "It was idle"),
    "sleeps while chattering": (
        "[(log('.'), time.sleep(0.001)) for _ in range(9999)]",
        "timeout",
        "no reply",
    ),
    "stops itself": ("os.kill(os.getpid(), 19)", "timeout", "no reply"),
    "raises": ("1 / 0", "crash", "ZeroDivisionError"),
    "exits": ("sys.exit(0)", "crash", "exited with code 0"),
    "is killed by a signal": ("os.kill(os.getpid(), 15)", "crash", "SIGTERM"),
    "closes stdout": ("os.close(1); time.sleep(20)", "crash", "closed its stdout"),
    "exits while a child holds stdout": (HOLD_STDOUT, "crash", "exited with code 3"),
    "poses as a broken sandbox": ("log('bwrap: no namespace'); sys.exit(1)", "crash", "exited with code 1"),
    "prints a dict": ("print(reply, flush=True)", "protocol", "not JSON"),
    "indents its JSON": ("write(json.dumps(reply, indent=1).encode() + b'\\n')", "protocol", "not JSON"),
    "sends bad UTF-8": (
        'write(json.dumps(reply)[:-1].encode() + b\',"x":"\\xff"}\\n\')',
        "protocol",
        "not JSON",
    ),
    "sends a wrong id": ("reply['id'] += 1", "protocol", "wrong id"),
    "sends a wrong type": ("reply['count'] = '2'", "protocol", "Expected `int | null`"),
    "leaves out a field": ("del reply['cards']", "protocol", "cards"),
    "sends an endless line": ("write(b'{' * 200_000)", "protocol", "64 KiB"),
    "floods stdout": ("write(b'debugging output\\n' * 70_000)", "protocol", "1 MiB"),
    "passes": ("reply['cards'] = []", "illegal", "no cards"),
    "invents a card": ("reply.update(cards=['joker'], rank='?')", "illegal", "no card"),
    "plays a card twice": ("reply['cards'] = m['hand'][:1] * 2", "illegal", "more often"),
    "hoards memory": ("hoard = b'x' * (200 << 20); time.sleep(20)", "memory", "limit of 100 MiB"),
    "hoards in a child": (
        "os.fork() or (b'x' * (200 << 20), time.sleep(20), os._exit(0)); time.sleep(20)",
        "memory",
        "limit of 100 MiB",
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("sandbox", ["auto", "off"])
@pytest.mark.parametrize("case", CASES)
async def test_a_misbehaving_bot_forfeits_and_the_game_goes_on(tmp_path, case, sandbox):
    code, reason, words = CASES[case]
    bot = write_bot(tmp_path / "bad.py", f"if kind == 'play':\n    {code}")
    move_ms = 100 if reason == "timeout" else 15_000
    played = await play_match(bot, sandbox=sandbox, move_ms=move_ms, bank_ms=0, memory_mb=100)
    assert played.verdicts == [(0, 0, reason)]
    why = played.faults[0].explanation
    assert words in why.describe("bad", 1)
    assert why.sent.startswith('{"type":"play"')
    assert why.hint
    assert (played.place(0), min(played.records[0].places)) == (3, 1)
    assert len(played.records[0].turns) > 10


@pytest.mark.slow
async def test_a_late_reply_is_a_timeout_and_answers_nothing_later(tmp_path):
    probe = await play_match(write_bot(tmp_path / "probe.py", "if kind == 'game_start': log(m['seed'])"))
    code = "if kind == 'game_start': late = m['seed'] == first\nif late and asked: time.sleep(0.4)"
    bot = write_bot(tmp_path / "late.py", code, setup=f"late = False\nfirst = {probe.logs[0, 0]}")
    played = await play_match(bot, deals=3, move_ms=100, bank_ms=0)
    assert played.verdicts == [(0, 0, "timeout")]
    assert played.tally.plays > 5


async def test_three_timeouts_in_a_row_forfeit_the_rest_of_the_match_without_asking(tmp_path):
    bot = write_bot(tmp_path / "mute.py", "if asked: log('asked'); time.sleep(20)")
    played = await play_match(bot, deals=6, move_ms=50, bank_ms=0)
    assert played.verdicts == [(0, deal, "timeout") for deal in range(6)]
    assert sorted(played.logs) == [(0, 0), (0, 1), (0, 2)]
    assert "three timeouts" in played.faults[3].explanation.problem


async def test_other_forfeits_cost_one_game_each_and_the_bot_is_restarted(tmp_path):
    played = await play_match(write_bot(tmp_path / "b.py", "if games == 2: sys.exit(1)"), deals=8)
    assert played.verdicts == [(0, deal, "crash") for deal in (1, 3, 5, 7)]


async def test_a_bot_that_stops_reading_times_out(tmp_path):
    setup = """
        write(b'{"id":0}\\n')
        os.close(0)
        time.sleep(20)
    """
    played = await play_match(write_bot(tmp_path / "deaf.py", setup=setup), move_ms=100, bank_ms=0)
    assert played.verdicts == [(0, 0, "timeout")]


async def test_an_unasked_reply_is_a_protocol_forfeit(tmp_path):
    played = await play_match(write_bot(tmp_path / "b.py", "if kind == 'game_start': reply = {'id': 0}"))
    assert played.verdicts == [(0, 0, "protocol")]


async def test_when_every_bot_fails_to_start_nobody_wins(tmp_path):
    bots = [write_bot(tmp_path / f"{name}.py", setup="sys.exit(1)") for name in "abc"]
    assert (await play_match(*bots)).records[0].places == [3, 3, 3]


async def test_fouls_are_not_forfeits(tmp_path):
    code = "if kind == 'play': reply.update({'count': 99} if m['id'] % 2 else {'rank': 'zebra'})"
    played = await play_match(write_bot(tmp_path / "b.py", code))
    assert played.verdicts == []
    assert played.tally.fouls > 3
    assert played.tally.plays == 0


async def test_banners_boms_crlf_and_stray_bytes_are_tolerated_and_logged(tmp_path):
    code = """
        if reply:
            write(b'\\r\\n\\xff\\x1b[2J debug\\n\\xef\\xbb\\xbf  ' + json.dumps(reply).encode() + b'\\r\\n')
            continue
    """
    played = await play_match(write_bot(tmp_path / "b.py", code, setup="write(b'Runtime 1.0\\n')"))
    assert played.verdicts == []
    assert played.logs[0, 0].startswith("Runtime 1.0\n\\xff\\x1b[2J debug\n")


async def test_a_flood_on_stderr_does_not_block_and_is_capped(tmp_path):
    code = "if kind in ('play', 'game_end'): log('start', 'x' * 300_000, kind)"
    played = await play_match(write_bot(tmp_path / "b.py", code), deals=2, max_turns=9)
    assert played.verdicts == []
    log = played.logs[0, 1]
    assert len(log) < GAME_LOG_BYTES + 100
    assert "bytes left out" in log


async def test_logs_are_filed_under_their_game(tmp_path):
    code = "if kind in ('game_start', 'game_end'): log(kind, games)"
    played = await play_match(write_bot(tmp_path / "b.py", code), deals=5)
    assert played.logs == {(0, deal): f"game_start {deal + 1}\ngame_end {deal + 1}\n" for deal in range(5)}


async def test_a_seat_that_is_out_keeps_its_place_if_its_bot_then_exits(tmp_path):
    code = """
        if kind == 'play':
            reply['cards'] = m['hand']
            write(json.dumps(reply).encode() + b'\\n')
            sys.exit(1)
    """
    trusting = [write_bot(tmp_path / f"{name}.py", "if asked: reply['call'] = False") for name in "bc"]
    played = await play_match(write_bot(tmp_path / "a.py", code), *trusting, rules=Rules(play_on=True))
    assert (played.verdicts, played.place(0)) == ([], 1)
