"""The policy that the configuration names."""

from busser.config import Config
from busser.pomdp import Model, solve
from busser.skills.clear.decisions import Policy
from busser.skills.clear.paper import PaperPolicy
from busser.skills.clear.planner import BeliefPolicy


def make_policy(config: Config) -> Policy:
    """It is ready to decide at once: the solver is loaded, and the paper's model solved."""
    solve(Model([[[1.0]]], [[[1.0]]], [[0.0]], [1.0], 1.0), horizon=2)
    return PaperPolicy() if config.clearing.policy == "paper" else BeliefPolicy()
