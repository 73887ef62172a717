"""A reply's note is kept with its decision, stays private and stays text, and never causes a forfeit."""

import json

import pytest

from referee.lab.function_seat import FunctionSeat
from referee.protocol.dealer import Dealer
from referee.protocol.framing import CHALLENGE_REPLY, PLAY_REPLY, ProtocolError, decode_reply
from referee.protocol.limits import NOTE_CHARACTERS_PER_GAME
from referee.protocol.messages import Challenge, ChallengeReply, PlayReply, TimeLimits
from referee.rules.deal import deal_cards
from referee.rules.game import Game
from referee.rules.variants import Rules
from tests.cli.running import command, json_lines
from tests.commands import SEED, write_bot
from tests.reports.web_results import files_of

NASTY = "<img src=x onerror=alert(1)></script>\x1b[2J\u202e é\nsecret-note"


@pytest.mark.parametrize("note", ["7", "1e999", "9" * 5000, "true", "null", '["a"]', '{"a":{"b":[]}}'])
def test_a_note_that_is_no_text_is_ignored(note):
    line = f'{{"id":1,"note":{note},"call":true,"cards":["2C"]}}'.encode()
    assert decode_reply(line, CHALLENGE_REPLY, 1) == ChallengeReply(1, True)
    assert decode_reply(line, PLAY_REPLY, 1) == PlayReply(1, ["2C"])
    with pytest.raises(ProtocolError, match=r"\$\.call"):
        decode_reply(line.replace(b'"call":true', b'"call":1'), CHALLENGE_REPLY, 1)


@pytest.mark.parametrize("note", [7, object(), "\ud800"], ids=["number", "object", "surrogate"])
def test_a_function_may_return_any_note(note):
    seat = FunctionSeat("f", lambda message: {"id": 1, "call": True, "note": note}, TimeLimits(1, 1))
    assert seat.ask(Challenge(1, 0, 1, "A", 1, False, [], [], 1, 1, 1, [])).call


def test_a_games_notes_are_capped_for_each_seat():
    rules = Rules(max_turns=200)
    dealer = Dealer(Game(rules, deal_cards(b"key", 3, rules)))
    while (seat := dealer.seat) is not None:
        note, request = "x" * (1999 if seat else 1), dealer.request(0, 0)
        dealer.answer(
            seat,
            ChallengeReply(0, True, note) if dealer.calling else PlayReply(0, request.hand[:1], note=note),
        )
    sizes = {seat: sum(map(len, notes.values())) for seat, notes in dealer.notes.items()}
    assert sizes[1] == sizes[2] == NOTE_CHARACTERS_PER_GAME
    assert sizes[0] == len(dealer.notes[0]) > 100


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("notes")
    talker = write_bot(
        folder / "talker.py", f"if asked: reply['note'] = str(m['id']) + {NASTY!r} + 'é' * 3000"
    )
    spy = write_bot(folder / "spy.py", "log(line)\nif reply: reply['note'] = {'old': [1]}")
    flags = ("--seats=2", "--deals=1", "--max-turns=4", "--jobs=1", "--sandbox=off", f"--seed={SEED}")
    command("match", talker, spy, *flags, "--results", folder / "results")
    return folder / "results"


@pytest.mark.slow
def test_a_note_is_cut_and_stored_with_its_decision_and_no_opponent_gets_it(results):
    rows = json_lines("export", results, "--decisions")
    assert len(rows) == 16
    for row in rows:
        sent = f"{row['request']['id']}{NASTY}{'é' * 3000}"
        assert (row["note"], row["forfeit"]) == (sent[:2000] if row["bot"] == "talker" else None, None)
    heard = command("replay", results, 1, "--bot=spy").stdout
    assert '"type":"challenge"' in heard
    assert "secret-note" not in heard + json.dumps(json_lines("export", results))
    story = command("replay", results, 1, "--bot=talker").stdout
    assert story.count("note: secret-note") == 4
    assert "\\x1b[2J\\u202e" in story
    assert "\x1b" not in story
    again = command(
        "replay", results, 1, "--bot=talker", "--sandbox=off", "--with", results.parent / "talker.py"
    )
    assert "DIFFERENT" not in again.stdout
    assert "secret-note" in again.stdout
    command("verify", results)


@pytest.mark.slow
def test_a_report_has_notes_only_for_their_owner_or_with_logs(results, tmp_path):
    command("report", results, "--out", tmp_path / "site", "--private", tmp_path / "feedback", "--game=1")
    command("report", results, "--out", tmp_path / "open", "--logs")
    folders = ("site", "feedback/spy", "feedback/talker", "open")
    found = [b"secret-note" in b"".join(files_of(tmp_path / each).values()) for each in folders]
    assert found == [False, False, True, True]
