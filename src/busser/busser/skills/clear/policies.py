"""The policy that the configuration names."""

from busser.config import Config
from busser.skills.clear.decisions import Policy
from busser.skills.clear.paper import PaperPolicy
from busser.skills.clear.planner import BeliefPolicy


def make_policy(config: Config) -> Policy:
    return PaperPolicy() if config.clearing.policy == "paper" else BeliefPolicy()
