"""The PettingZoo and Gymnasium environments."""

import copy
import itertools
import random
import subprocess
import sys
import warnings

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import referee
from referee.env import CALL, DONE, FIELDS, HIDE, PASS, as_bot, env, gym_env
from referee.env.episodes import rewards
from tests.api.players import VARIANTS, Listener, plain, wild, write_program
from tests.commands import PROGRAMS, need
from tests.env.policies import play_out, restless

with warnings.catch_warnings():
    # This imports one of PettingZoo's own games, in a way that PettingZoo has deprecated.
    warnings.filterwarnings("ignore", "The old environment creation API")
    from pettingzoo.test import api_test, seed_test

ALL_VARIANTS = [
    {"seats": seats, "decks": decks, "play_on": play_on, "honest_count": honest}
    for (seats, decks), play_on, honest in itertools.product([(2, 2), (3, 1), (10, 4)], *[(False, True)] * 2)
]


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_libraries_own_checks_pass(variant):
    seats, rules = VARIANTS[variant]
    api_test(env(seats, max_turns=30, **rules), num_cycles=200)
    seed_test(lambda: env(seats=seats, **rules), num_cycles=50)
    check_env(gym_env([plain] * (seats - 1), max_turns=30, **rules))


@pytest.mark.parametrize("variant", ALL_VARIANTS, ids=str)
def test_any_actions_give_a_legal_game_with_observations_in_bounds(variant):
    chance, table = random.Random(1), env(max_turns=80, **variant)
    space = table.observation_space("player_0")

    def policy(observation):
        assert space.contains(observation) and observation["action_mask"].any()
        return chance.choice([chance.randrange(17), chance.randrange(17), PASS, HIDE])

    game, ends = play_out(table, policy, seed=1)
    assert not game["forfeits"] and not any(turn["foul"] for turn in game["turns"])
    assert any(turn["count"] < len(turn["cards"]) for turn in game["turns"]) != variant["honest_count"]
    assert [ends[f"player_{seat}"][1]["place"] for seat in range(variant["seats"])] == game["places"]
    assert sum(reward for reward, _ in ends.values()) == pytest.approx(0)


def test_rewards():
    assert rewards([2, 1, 3], play_on=False) == [-0.5, 1, -0.5]
    assert rewards([1, 1, 3], play_on=False) == [0.25, 0.25, -0.5]
    assert rewards([2, 1, 3], play_on=True) == [0, 1, -1]


def test_a_play_is_built_card_by_card_and_then_seen_by_the_others():
    table = env(seats=3, honest_count=False, notice=1, render_mode="ansi")
    table.reset(seed=1)

    def field(name):
        return table.last()[0]["observation"][FIELDS[name]].tolist()

    def allowed():
        return set(np.flatnonzero(table.last()[0]["action_mask"]))

    opener, hand = table.agent_selection, field("hand")
    assert '"AS"' in table.render()
    assert allowed() == {rank for rank in range(13) if hand[rank]}
    other = max(allowed())
    for action in (0, HIDE, other):
        assert action in allowed()
        table.step(action)
    assert table.agent_selection == opener and DONE in allowed() and HIDE not in allowed()
    assert field("chosen") == [rank in (0, other) for rank in range(13)]
    assert np.add(field("hand"), field("chosen")).tolist() == hand
    table.step(DONE)
    assert allowed() == {PASS, CALL} and not table.observe(opener)["action_mask"].any()
    assert [field(name) for name in ("calling", "count", "noticed", "pile")] == [[1], [1], [1], [1 / 16]]
    assert field("player")[:3] == [0, 0, 1] and field("claimed")[0] == 1 / 16
    assert field("cards")[2] == (sum(hand) - 1) / 16
    table.step(CALL)
    assert field("playing") == [1] and field("pile") == [0]
    assert field("lies")[:3] == [0, 0, 1 / 16] and field("calls")[:3] == [1 / 16, 0, 0]


def test_what_a_seat_has_seen_goes_into_its_observation():
    seen = []
    bot = as_bot(lambda observation: seen.append(observation["observation"]) or 0)
    rules = {
        "decks": 1,
        "max_turns": 10,
        "play_on": False,
        "honest_count": True,
        "notice": 0,
        "draw_pile": False,
    }
    common = {
        "id": 1,
        "seat": 1,
        "hand": ["2C", "2D", "5C"],
        "hand_sizes": [8, 3, 4],
        "pile": 2,
        "turns_left": 5,
    }
    bot(common | {"type": "game_start", "rules": rules})
    assert bot(common | {"type": "play", "rank": "5", "hand": ["5D"], "events": []})["cards"] == ["5D"]
    call = {"type": "called", "player": 2, "caller": 0, "cards": ["5H", "5S"], "lie": False, "taker": 0}
    events = [call | {"taken": 3, "drew": False}, {"type": "played", "player": 2, "rank": "5", "count": 4}]
    challenge = common | {"type": "challenge", "rank": "5", "last": False}
    bot(challenge | {"player": 2, "count": 4, "events": events})
    bot(
        challenge
        | {"player": 0, "count": 3, "events": [{"type": "played", "player": 0, "rank": "5", "count": 3}]}
    )
    names = ("impossible", "seen_with_player", "seen_with_others")
    assert [[values[FIELDS[name]].item() for name in names] for values in seen[-2:]] == [[1, 0, 3], [0, 3, 0]]
    assert (seen[-1][FIELDS["truths"]] * 16).tolist()[:3] == [0, 1, 0]
    assert (seen[-1][FIELDS["cards"]] * 16).tolist()[:4] == [3, 4, 8, 0]
    assert seen[-1][FIELDS["hand"]].tolist() == [1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2, 0, 0]


def test_the_gymnasium_view_plays_simulates_games(tmp_path):
    settings = {"max_turns": 40, "sandbox": "off"}
    expected = referee.simulate({"agent": as_bot(restless), "wild": wild, "plain": plain}, 4, 5, **settings)
    with gym_env([write_program(tmp_path / "wild.py", wild), plain], **settings) as table:
        for number, game in enumerate(expected):
            (observation, info), over = table.reset(seed=None if number else 5), False
            while not over:
                assert (table.action_masks() == info["action_mask"]).all()
                observation, reward, over, truncated, info = table.step(restless(observation))
            assert table.game() == game and not truncated
            assert game["bots"][info["seat"]] == "agent" and info["place"] == game["places"][info["seat"]]
            assert (reward > 0) == (info["place"] == 1)


@pytest.mark.slow
def test_a_forked_process_neither_ends_the_opponents_nor_holds_up_closing():
    need("perl")
    script = """
import os, sys
import referee
table = referee.env.gym_env([sys.argv[1]])
table.reset()
if not os.fork():
    sys.exit()
os.wait()
while not table.step(referee.env.PASS)[2]:
    pass
assert not table.game()["forfeits"]
reader, writer = os.pipe()
if not os.fork():
    os.close(writer)
    os.read(reader, 1)
    sys.exit()
table.close()
"""
    subprocess.run([sys.executable, "-c", script, PROGRAMS / "quick.pl"], check=True, timeout=60)


def test_opponents_hear_the_end_of_a_game_that_the_agent_leaves():
    listener = Listener()
    table = gym_env([listener, plain])
    for _ in range(3):
        table.reset()
    notices = [message["type"] for message in listener.heard if "id" not in message]
    assert notices == ["game_start", "game_end"] * 2 + ["game_start"]
    assert len({str(start["hand"]) for start in listener.of_type("game_start")}) == 3


def test_a_copy_goes_its_own_way():
    table = env(max_turns=20)
    table.reset(seed=1)
    twin = copy.deepcopy(table)
    assert play_out(table, restless) == play_out(twin, restless)


def test_sampling_follows_the_mask():
    space, mask = env().action_space("player_0"), np.array([0, 1] * 8 + [1], np.int8)
    space.seed(0)
    assert {space.sample(mask) for _ in range(200)} == set(np.flatnonzero(mask))
    assert len({space.sample() for _ in range(300)}) == 17


def test_misuse_is_explained():
    for table in (env(), gym_env([plain])):
        with pytest.raises(referee.RefereeError, match=r"Call reset\(\) first"):
            table.step(0)
        table.reset()
        for action in (17, -1, None, 1.0):
            with pytest.raises(referee.RefereeError, match="is no action"):
                table.step(action)
        with pytest.raises(referee.RefereeError, match="no game has just ended"):
            table.game()
    with pytest.raises(referee.RefereeError, match=r"Call reset\(\) first"):
        env().agent_iter()
    with pytest.raises(referee.RefereeError, match="seats is 11"):
        env(seats=11)
