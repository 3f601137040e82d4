import itertools

import numpy as np
import pytest

from busser.errors import InputError
from busser.pomdp import Model, solve, update_belief


def enumerate_actions(model, belief, steps):
    """The exact value of each action, over every sequence of actions and observations."""
    values = belief @ model.rewards
    for action in range(model.n_actions if steps > 1 else 0):
        joint = (belief @ model.transitions(action).toarray())[:, None] * model.observations(action).toarray()
        for weights in joint.T[joint.any(axis=0)]:
            values[action] += model.discount * enumerate_actions(model, weights, steps - 1).max()
    return values


def policy_value(model, policy, belief, step, steps):
    """The exact expected return of following a policy."""
    action = policy.action(belief, step)
    value = belief @ model.rewards[:, action]
    chances = belief @ model.transitions(action) @ model.observations(action)
    for seen in np.flatnonzero(chances) if step + 1 < steps else []:
        later = policy_value(model, policy, update_belief(model, belief, action, seen), step + 1, steps)
        value += model.discount * chances[seen] * later
    return value


def test_tiger_has_its_known_value_and_policy(tiger):
    solution = solve(tiger)
    assert solution.stopped_by == "precision"
    assert solution.lower <= 19.37137 <= solution.upper <= solution.lower + 1e-3
    assert [solution.policy.action([p, 1 - p]) for p in (0.5, 0.85, 0.97, 0.03)] == [0, 0, 2, 1]


@pytest.mark.parametrize(("seed", "horizon"), list(itertools.product(range(6), (1, 2, 4))))
def test_finite_horizons_match_enumeration(random_model, seed, horizon):
    model = random_model(seed, discount=(1, 0.8)[seed % 2])
    exact = enumerate_actions(model, model.start, horizon).max()
    solution = solve(model, horizon=horizon, precision=1e-8)
    assert (solution.lower, solution.upper) == pytest.approx((exact, exact), abs=2e-8)
    assert policy_value(model, solution.policy, model.start, 0, horizon) == pytest.approx(exact, abs=2e-8)


@pytest.mark.parametrize("seed", range(3))
def test_a_partly_observed_state_is_exploited_without_changing_the_value(random_model, seed):
    model = random_model(seed, states=150, actions=2, observations=2, rooms=5)
    exact = enumerate_actions(model, model.start, 4).max()
    solution = solve(model, horizon=4, precision=1e-8)
    assert len(solution.policy.problem.group_first) > 5
    assert (solution.lower, solution.upper) == pytest.approx((exact, exact), abs=2e-8)


@pytest.mark.parametrize("seed", range(10))
def test_bounds_are_sound_at_every_budget_and_belief(random_model, seed):
    model = random_model(seed, actions=2, observations=2, discount=0.3)
    tail = np.abs(model.rewards).max() * 0.3**6 / 0.7
    elsewhere = np.random.default_rng(seed).dirichlet(np.ones(4))
    exact, exact_elsewhere = (enumerate_actions(model, each, 6) for each in (model.start, elsewhere))
    for trials in (0, 1, 3, 100):
        solution = solve(model, max_trials=trials)
        assert solution.lower - tail <= exact.max() <= solution.upper + tail
        assert (solution.policy.action_values(elsewhere) <= exact_elsewhere + tail).all()


@pytest.mark.parametrize("horizon", [None, 30])
def test_bounds_are_sound_when_cancelled_at_once(tiger, horizon):
    hurried, full = solve(tiger, horizon=horizon, cancelled=lambda: True), solve(tiger, horizon=horizon)
    assert hurried.lower <= full.upper
    assert full.lower <= hurried.upper


@pytest.mark.parametrize("shape", [{"states": 8}, {"states": 150, "rooms": 10}])
def test_simulated_returns_agree_with_the_bounds(random_model, shape):
    model, random = random_model(1, discount=0.6, **shape), np.random.default_rng(0)
    solution = solve(model, max_trials=200)
    returns = np.zeros(100)
    for episode in range(len(returns)):
        belief = model.start
        for step in range(12):
            action = solution.policy.action(belief)
            returns[episode] += model.discount**step * belief @ model.rewards[:, action]
            chances = belief @ model.transitions(action) @ model.observations(action)
            belief = update_belief(model, belief, action, random.choice(len(chances), p=chances))
    error = 4 * returns.std() / np.sqrt(len(returns)) + 0.01
    assert solution.lower - error <= returns.mean() <= solution.upper + error


@pytest.mark.parametrize("shape", [{"states": 20}, {"states": 150, "rooms": 10}])
def test_pruning_loses_no_step_of_a_plan(random_model, assert_keeps_its_promise, shape):
    policy = solve(random_model(6, **shape), max_trials=600).policy
    assert (policy.vectors.room > policy.vectors.filled).any()
    assert_keeps_its_promise(policy, runs=5, steps=20)


def test_a_precision_beyond_floating_point_still_ends(tiger):
    solution = solve(tiger, precision=1e-18)
    assert solution.stopped_by in ("rounding", "precision")
    assert solution.upper - solution.lower < 1e-9


def test_a_trial_budget_is_deterministic(random_model):
    first, second = (solve(random_model(2, states=12), max_trials=40) for _ in range(2))
    assert (first.lower, first.upper, first.trials) == (second.lower, second.upper, 40)
    assert first.stopped_by == "max_trials"
    np.testing.assert_array_equal(first.policy.vectors.pool, second.policy.vectors.pool)


def test_extra_beliefs_are_solved_as_well_as_the_start(random_model):
    model, other = random_model(3, states=6, discount=1), np.full(6, 1 / 6)
    policy = solve(model, horizon=4, beliefs=[other], precision=1e-8).policy
    assert policy.value(other) == pytest.approx(enumerate_actions(model, other, 4).max(), abs=2e-8)


def test_the_first_action_may_depend_on_a_fully_observed_variable():
    arguments = ([np.eye(2)] * 2, [np.eye(2)] * 2, np.eye(2), [0.5, 0.5], 0.5)
    assert solve(Model(*arguments)).lower == pytest.approx(1.5, abs=1e-3)
    assert solve(Model(*arguments, visible_values=2)).lower == pytest.approx(2, abs=1e-3)


def test_every_way_of_stopping_leaves_consistent_bounds(random_model):
    model, reports = random_model(4, states=40, discount=0.95), []
    solutions = {
        "timeout": solve(model, timeout=0.05),
        "memory": solve(model, megabytes=1),
        "cancelled": solve(model, progress=reports.append, cancelled=lambda: len(reports) > 1),
    }
    assert [each.stopped_by for each in solutions.values()] == list(solutions)
    found = [*solutions.values(), *reports]
    assert max(each.lower for each in found) < min(each.upper for each in found)


def test_a_discount_of_zero_values_the_first_reward(random_model):
    model = random_model(5, discount=0)
    assert solve(model).lower == pytest.approx((model.start @ model.rewards).max())


@pytest.mark.parametrize(
    "budget",
    [
        {"precision": 0},
        {"timeout": np.nan},
        {"timeout": -1},
        {"horizon": 0},
        {"max_trials": -1},
        {"beliefs": [[1]]},
    ],
)
def test_bad_budgets_are_refused(tiger, budget):
    with pytest.raises(InputError, match=next(iter(budget))):
        solve(tiger, **budget)


def test_a_discount_of_one_needs_a_horizon(random_model):
    model = random_model(0, discount=1)
    with pytest.raises(InputError, match="needs a horizon"):
        solve(model)
    with pytest.raises(InputError, match="step"):
        solve(model, horizon=2).policy.action(model.start, 2)
