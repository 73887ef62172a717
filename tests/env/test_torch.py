"""Trained models, run without PyTorch. Skipped unless sb3-contrib is installed, which no extra does."""

import numpy as np
import pytest
from gymnasium.wrappers import FlattenObservation

import referee
from referee.env import as_bot, env, export_bot, gym_env
from tests.api.players import plain
from tests.env.policies import SIZE, assert_plays_alone_as, play_out, restless

contrib = pytest.importorskip("sb3_contrib")
sb3, torch = pytest.importorskip("stable_baselines3"), pytest.importorskip("torch")
nn = torch.nn


@pytest.fixture(scope="module")
def observations():
    seen = []
    play_out(env(max_turns=15), lambda each: seen.append(each) or restless(each), seed=1)
    return seen


@pytest.mark.parametrize("kind", [contrib.MaskablePPO, sb3.PPO, sb3.A2C, sb3.DQN])
@pytest.mark.parametrize("flat", [False, True])
def test_a_models_copy_chooses_as_it_does(observations, kind, flat):
    table = gym_env([plain])
    wrapped = FlattenObservation(table)
    model = kind("MlpPolicy", wrapped, seed=0) if flat else kind("MultiInputPolicy", table, seed=0)
    copy = as_bot(model).policy
    expected = [
        model.predict(wrapped.observation(o) if flat else o, deterministic=True)[0] for o in observations
    ]
    assert [copy(each).argmax() for each in observations] == expected
    assert len(set(map(int, expected))) > 1


def test_a_function_that_calls_a_model_is_exported_without_torch(tmp_path):
    model = contrib.MaskablePPO("MultiInputPolicy", gym_env([plain]), seed=0)

    def policy(observation):
        return model.predict(observation, action_masks=observation["action_mask"], deterministic=True)[0]

    for name, each in (("function", policy), ("model", model)):
        assert_plays_alone_as(export_bot(each, tmp_path / name), policy)
        assert (tmp_path / name / "requirements.txt").read_text() == "numpy\n"


class Net(nn.Module):
    def __init__(self, skip=False):
        super().__init__()
        self.skip, self.first = skip, nn.Linear(SIZE, 17)
        self.rest = nn.Sequential(
            nn.Dropout(), nn.Linear(17, 17, bias=False), nn.ELU(), nn.SiLU(), nn.LeakyReLU()
        )

    def forward(self, values):
        hidden = nn.functional.relu(self.first(values))
        return self.rest(hidden) + hidden if self.skip else self.rest(hidden).sigmoid().softmax(-1)


def test_a_network_of_ones_own_is_copied(observations):
    net, observation = Net(), observations[-1]
    scores = as_bot(net).policy(observation)
    assert net.training
    assert np.allclose(
        scores, net.eval()(torch.from_numpy(observation["observation"])).detach().numpy(), atol=1e-5
    )


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Net(skip=True), "it uses add"),
        (lambda: nn.Linear(5, 17), f"a batch of {SIZE} numbers"),
        (lambda: nn.Linear(SIZE, 3), "17 scores"),
        (lambda: nn.Sequential(nn.Linear(SIZE, 17), nn.LeakyReLU(0.5)), "unusual settings"),
        (lambda: contrib.RecurrentPPO("MultiInputLstmPolicy", gym_env([plain])), "a memory"),
        (lambda: lambda observation: torch.zeros(17), "PyTorch is too large"),
    ],
)
def test_other_models_are_refused(tmp_path, make, words):
    with pytest.raises(referee.RefereeError, match=words):
        export_bot(make(), tmp_path / "bot")
