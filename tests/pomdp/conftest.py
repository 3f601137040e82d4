import numpy as np
import pytest

from busser.pomdp import Model, update_belief

TIGER = """\
# Two doors, with a tiger behind one.
discount: 0.95
values: reward
states: left right
actions: listen go-left go-right
observations: hear-left hear-right

T: * uniform
T: listen identity
O: * uniform
O: listen
0.85 0.15
0.15 0.85
R: * : * : * : * 10
R: listen : * : * : * -1
R: go-left : left : * : * -100
R: go-right : right : * : * -100
"""


@pytest.fixture
def tiger_text():
    return TIGER


@pytest.fixture
def tiger_file(tmp_path):
    path = tmp_path / "tiger.pomdp"
    path.write_text(TIGER)
    return path


@pytest.fixture
def tiger():
    half = np.full((2, 2), 0.5)
    hearing = [[0.85, 0.15], [0.15, 0.85]]
    return Model(
        [np.eye(2), half, half], [hearing, half, half], [[-1, -100, 10], [-1, 10, -100]], [0.5, 0.5], 0.95
    )


@pytest.fixture(scope="session")
def random_model():
    """Sparse and seeded. With `rooms`, the observation also tells which room the state is in."""

    def make(seed, states=4, actions=3, observations=3, discount=0.9, rooms=1):
        random = np.random.default_rng(seed)

        def rows(count, width):
            weights = np.zeros((count, width))
            np.put_along_axis(weights, random.integers(width, size=(count, 3)), random.random((count, 3)), 1)
            return weights / weights.sum(axis=1, keepdims=True)

        room = np.eye(rooms)[np.arange(states) % rooms]
        seen = [
            (room[:, :, None] * rows(states, observations)[:, None]).reshape(states, -1)
            for _ in range(actions)
        ]
        moves = [rows(states, states) for _ in range(actions)]
        return Model(moves, seen, random.normal(size=(states, actions)), rows(1, states)[0], discount)

    return make


@pytest.fixture(scope="session")
def assert_keeps_its_promise():
    """At each belief of some runs, the promised value is at most the reward plus what is promised next."""

    def check(policy, runs, steps):
        model, random = policy.model, np.random.default_rng(0)
        for _ in range(runs):
            belief = model.start
            for _ in range(steps):
                action = policy.action(belief)
                chances = belief @ model.transitions(action) @ model.observations(action)
                after = {z: update_belief(model, belief, action, z) for z in np.flatnonzero(chances)}
                later = sum(chances[z] * policy.value(each) for z, each in after.items())
                assert (
                    policy.value(belief) <= belief @ model.rewards[:, action] + model.discount * later + 1e-9
                )
                belief = after[random.choice(len(chances), p=chances)]

    return check


@pytest.fixture(scope="session")
def assert_same():
    def check(one, other):
        for part in ("transition_rows", "observation_rows"):
            np.testing.assert_allclose(
                getattr(one, part).toarray(), getattr(other, part).toarray(), atol=1e-14
            )
        np.testing.assert_allclose(one.rewards, other.rewards, rtol=1e-12, atol=1e-14)
        np.testing.assert_allclose(one.start, other.start, atol=1e-14)
        assert (one.discount, one.from_costs) == (other.discount, other.from_costs)

    return check
