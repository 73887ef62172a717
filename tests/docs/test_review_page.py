"""The advice on the page about reviews is what a review gives, and it takes the starter past `planner`.

The page's edits are made word for word. Its thousands of games are played in this process, on fixed deals.
"""

import pytest

from referee.analysis.gains import judge_gain
from referee.lab.review import DEFAULT_GAMES, measure
from tests.docs import test_tutorials
from tests.in_process import SAMPLES, load_bot_class, sample
from tests.planted import InProcessGames


def games_of(bot):
    return InProcessGames([bot, *map(sample, ("bluffer", "counter", "honest"))])


@pytest.mark.slow
async def test_the_advice_of_a_review_takes_the_starter_past_planner(tmp_path, monkeypatch):
    answer = await measure(
        games_of(load_bot_class(SAMPLES / "starters/python")()), DEFAULT_GAMES, lambda _: None
    )
    assert [each.sighting.habit for each in answer.advice] == ["discards-needed-card", "never-pads"]

    run = test_tutorials.run
    monkeypatch.setattr(
        test_tutorials,
        "run",
        lambda commands, folder: run(commands.split("\n")[0], folder) if "referee new" in commands else "",
    )
    test_tutorials.follow("author/review.md", tmp_path)
    improved, planner = [
        await games_of(bot).play(None, 0, 750)
        for bot in (load_bot_class(tmp_path / "ada")(), sample("planner"))
    ]
    verdict = judge_gain(improved, planner, 1).verdict
    assert verdict.outcome == "better"
