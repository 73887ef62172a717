"""Copy a PyTorch or Stable-Baselines3 model into a `Network`, since PyTorch is too large for an entry."""

import copy
import importlib
import sys
from typing import Any, NoReturn

import numpy as np

from referee.env.encoder import ACTIONS, HIGHEST
from referee.env.network import ACTIVATIONS, Array, Network
from referee.errors import BadInput

_PLAIN_EXTRACTORS = ("FlattenExtractor", "CombinedExtractor")


def is_agent(model: object) -> bool:
    """Return whether it is one of Stable-Baselines3's models, or such a model's policy."""
    return any(base.__name__ in ("BaseAlgorithm", "BasePolicy") for base in type(model).__mro__)


def is_model(model: object) -> bool:
    return is_agent(model) or ("torch" in sys.modules and isinstance(model, sys.modules["torch"].nn.Module))


def network_of(model: Any) -> Network:
    if not is_agent(model):
        return _copied(model, ["observation"])
    if hasattr(model, "get_vec_normalize_env") and getattr(model.get_vec_normalize_env(), "norm_obs", False):
        _refuse("it was trained on VecNormalize's observations; train with norm_obs=False")
    policy = getattr(model, "policy", model)
    actor = getattr(policy, "q_net", policy)
    extractor = type(getattr(actor, "features_extractor", None)).__name__
    if extractor not in _PLAIN_EXTRACTORS or hasattr(policy, "lstm_actor"):
        _refuse("it has a memory, or a features extractor of its own")
    if actor is policy and not hasattr(policy, "mlp_extractor"):
        _refuse(f"it is a {type(policy).__name__}")
    parts = [actor.q_net] if actor is not policy else [policy.mlp_extractor.policy_net, policy.action_net]
    space = policy.observation_space
    # A flat space is either one key of the observation, or what Gymnasium's FlattenObservation makes of both.
    flat = ["observation"] if space.shape == HIGHEST.shape else ["observation", "action_mask"]
    network = _copied(sys.modules["torch"].nn.Sequential(*parts), list(getattr(space, "spaces", flat)))
    network.greedy = actor is not policy
    return network


def _copied(module: Any, inputs: list[str]) -> Network:
    torch, fx = sys.modules["torch"], importlib.import_module("torch.fx")
    # Wrapped, so that a lone layer is traced as one.
    module = torch.nn.Sequential(copy.deepcopy(module)).cpu().float().eval()
    size = len(HIGHEST) + ACTIONS if "action_mask" in inputs else len(HIGHEST)
    trials = np.random.default_rng(0).random((8, size), np.float32)
    try:
        nodes = [node for node in fx.symbolic_trace(module).graph.nodes if node.op.startswith("call_")]
        with torch.no_grad():
            expected = module(torch.from_numpy(trials)).numpy()
    except Exception as error:
        _refuse(f"it does not turn a batch of {size} numbers into one tensor ({error})")
    if expected.shape != (len(trials), ACTIONS):
        _refuse(f"it does not give {ACTIONS} scores for an observation")
    network = Network(inputs, [_layer(node, module) for node in nodes])
    try:
        same = np.allclose([network(trial) for trial in trials], expected, rtol=1e-3, atol=1e-4)
    except ValueError:
        same = False
    if not same:
        _refuse("its layers are not one chain, or an activation has unusual settings")
    return network


def _layer(node: Any, module: Any) -> str | tuple[Array, Array]:
    part = module.get_submodule(node.target) if node.op == "call_module" else node.target
    name = part if isinstance(part, str) else getattr(part, "__name__", type(part).__name__)
    if name == "Linear":
        weights = part.weight.detach().numpy()
        return weights, np.zeros_like(weights[:, 0]) if part.bias is None else part.bias.detach().numpy()
    if (key := name.lower().replace("_", "")) not in ACTIVATIONS:
        _refuse(f"it uses {name}")
    return key


def _refuse(why: str) -> NoReturn:
    raise BadInput(
        f"this model cannot be run without PyTorch: {why}. A chain of Linear layers and plain activations "
        "can. For any other, write a policy that holds the model as ONNX bytes and calls onnxruntime."
    ) from None
