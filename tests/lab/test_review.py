"""`referee review`. benchmarks/review_errors.py measures how often it is right."""

import json

import numpy as np
import pytest

from referee.analysis.gains import Gain, in_doubt, judge_gain, next_round
from referee.analysis.sequential import Verdict
from referee.config.model import Config
from referee.entries.source import from_argument
from referee.lab.review import measure, review_admitted
from referee.rules.variants import Rules
from referee.tournament.admission import admit
from referee.tournament.context import open_context
from tests.cli.running import command, json_lines
from tests.commands import SEED, write_bot
from tests.in_process import sample
from tests.planted import InProcessGames, Planted

TABLE = ("--seats=3", "--max-turns=24", "--sandbox=off", "--jobs=1", f"--seed={SEED}", "--max-games=1")
HUNCH = "if kind == 'challenge': reply['call'] = True"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def gain(gap, reach, deals=25):
    return Gain(deals, Verdict("better" if gap > reach else "undecided", gap, gap - reach, gap + reach))


def test_games_go_only_where_the_answer_is_in_doubt():
    gains = {"far ahead": gain(400, 80), "narrow": gain(100, 40), "wide": gain(130, 90), "open": gain(10, 40)}
    gains |= {"worthless": gain(0, 20), "unmeasured": Gain(25, None)}
    assert in_doubt(gains) == ["wide", "open"]
    assert next_round(gains, own_deals=25, deals_left=105) == {"wide": 60, "open": 60}
    assert next_round(gains, own_deals=25, deals_left=104) == {"wide": 60}


def test_more_habits_need_more_evidence_and_forfeits_count_for_neither_side():
    own = (np.random.default_rng(0).random((100, 4)) < 0.25).astype(float)
    mended = np.maximum(own, np.random.default_rng(1).random((100, 4)) < 0.1)
    assert judge_gain(mended, own, 8).verdict.low < judge_gain(mended, own, 1).verdict.low
    flaky = own.copy()
    flaky[::7, 0] = np.nan
    assert judge_gain(flaky, own, 1).verdict.gap == pytest.approx(0)
    flaky[:, 0] = np.nan
    assert judge_gain(flaky, own, 1).verdict is None


@pytest.mark.slow
async def test_a_planted_habit_comes_first_and_is_told_before_the_end():
    bots = [Planted("calls-on-a-hunch", "forgets-seen-cards"), *map(sample, ("counter", "bluffer", "honest"))]
    answers = []
    final = await measure(InProcessGames(bots), 700, answers.append)
    assert [each.sighting.habit for each in final.advice] == ["calls-on-a-hunch"]
    assert answers[0].games == 100
    assert final.games <= 700


@pytest.mark.slow
def test_a_review_advises_what_is_clear_and_stores_only_real_games():
    write_bot("eager.py", HUNCH)
    done = command("review", "eager.py", *TABLE, "--format=json")
    answer = json.loads(done.stdout)
    first, *others = answer["habits"]
    assert (first["habit"], first["clear"]) == ("calls-on-a-hunch", True)
    assert 0 < first["gain_low"] < first["gain"] < first["gain_high"]
    assert first["advice"][:30] in done.stderr
    assert others
    assert [(row["clear"], row["advice"]) for row in others] == [(False, None)] * len(others)

    rows = json_lines("export", "review-1.results", "--decisions", "--bot=eager")
    assert len({row["game"] for row in rows}) == answer["own_games"] < answer["games"]
    assert False not in {row["reply"].get("call") for row in rows}
    command("verify", "review-1.results")
    example = first["examples"][0]
    story = command("replay", "review-1.results", example["game"], "--bot=eager").stdout
    turn = story.split(f"\n{example['turn']:>4}. ")[1].split(f"\n{example['turn'] + 1:>4}. ")[0]
    assert "[calls-on-a-hunch] It calls a claim that it cannot prove false. Mended, it passes." in turn
    assert "Mended" not in command("replay", "review-1.results", example["game"]).stdout


@pytest.mark.slow
def test_forfeits_and_fouls_come_before_any_habit():
    code = """
        if kind == 'play' and games == 20: reply['cards'] = []
        if kind == 'play' and games == 3: reply['count'] = 9
    """
    write_bot("clumsy.py", code)
    text = command("review", "clumsy.py", *TABLE, "--max-turns=6").stdout
    assert (
        text.index("forfeited 3 of 75 games (illegal)")
        < text.index(" fouls in 75 games")
        < text.index("habit")
    )
    assert "played no cards" in text


@pytest.mark.slow
def test_a_bot_that_loses_track_of_its_cards_is_not_judged_by_that():
    # It gives up unless the table announces as many cards as it put down.
    code = """
        for event in m.get('events', ()):
            if event['type'] == 'played' and event['player'] == m.get('seat') and event['count'] != played:
                reply = {'id': m['id'], 'call': 'no', 'cards': 0}
        if kind == 'play' and reply['cards']: played = len(reply['cards'])
    """
    write_bot("rigid.py", code)
    text = command("review", "rigid.py", *TABLE, "--max-turns=4").stdout
    (line,) = (line for line in text.splitlines() if "never-pads" in line)
    assert "not measured" in line
    assert "Fix this first" not in text
    assert "No habit has a clear gain" in text
    assert "--against sample:planner --against sample:champion" in text


@pytest.mark.slow
async def test_a_review_of_admitted_bots_can_keep_nothing(tmp_path):
    sources = [from_argument("sample:honest"), from_argument("sample:counter")]
    config = Config(
        name="r", results=tmp_path / "unused", sources=sources, rules=Rules(max_turns=4), sandbox="off"
    )
    answers = []
    async with open_context(config, print) as context:
        field = await admit(config, context)
        before = set(context.workspace.folder.rglob("*.sqlite"))
        final = await review_admitted(context, config, field, ["honest", "counter"], None, answers.append, 1)
        assert set(context.workspace.folder.rglob("*.sqlite")) == before
    assert (final.own_games, answers[-1].games) == (50, final.games)
    assert final.habits
    assert list(tmp_path.iterdir()) == []
