"""The bounds from which the search starts, each as (steps, S, A) values of an action in a state.

Below: repeat one action for ever. Above: the fast informed bound (Hauskrecht, 2000), which is told each
state one step late.
"""

from collections.abc import Callable

import numpy as np

from busser.arrays import Floats, compiled
from busser.pomdp.problem import Problem

MAX_SWEEPS = 3000
MAX_INFORMED_WORK = 1e9  # multiplications


def initial_bounds(
    problem: Problem, precision: float, hurried: Callable[[float], bool]
) -> tuple[Floats, Floats]:
    """Sound bounds. `hurried(share)` says that this share of the time is spent, and looser ones must do."""
    if problem.horizon:
        return _finite(problem, hurried)

    def settle(
        sweep: Callable[[Floats], Floats], values: Floats, sweeps: int, side: int, share: float
    ) -> Floats:
        """A sweep's least and greatest change bracket its fixed point (MacQueen, 1966)."""
        reach = problem.discount / (1 - problem.discount)
        for _ in range(sweeps):
            values, before = sweep(values), values
            change = values - before
            extremes = reach * change.min(), reach * change.max()
            if extremes[1] - extremes[0] <= precision / 4 or hurried(share):
                break
        return values + extremes[side]

    lower = settle(lambda q: _blind(problem, q), problem.rewards, MAX_SWEEPS, 0, 0.1)
    upper = settle(lambda q: _informed(problem, q, False), problem.rewards, MAX_SWEEPS, 1, 0.6)
    work = len(problem.t_chance) * len(problem.o_chance) / len(problem.rewards)
    sweeps = min(MAX_SWEEPS, int(MAX_INFORMED_WORK / work))
    if sweeps and not hurried(0.3):
        upper = np.minimum(upper, settle(lambda q: _informed(problem, q, True), upper, sweeps, 1, 0.3))
    return lower[None], upper[None]


def _finite(problem: Problem, hurried: Callable[[float], bool]) -> tuple[Floats, Floats]:
    lower, upper = np.zeros((2, problem.horizon + 1, *problem.rewards.shape))
    lower[-2] = upper[-2] = problem.rewards
    for step in reversed(range(problem.horizon - 1)):
        if hurried(0.5):
            lower[step] = problem.rewards + problem.discount * lower[step + 1].min(axis=0)
            upper[step] = problem.rewards + problem.discount * upper[step + 1].max()
        else:
            lower[step] = _blind(problem, lower[step + 1])
            upper[step] = _informed(problem, upper[step + 1], True)
    return lower, upper


@compiled
def _blind(problem: Problem, values: Floats) -> Floats:
    states, actions = values.shape
    result = np.empty((states, actions))
    for action in range(actions):
        for state in range(states):
            row, future = action * states + state, 0.0
            for j in range(problem.t_first[row], problem.t_first[row + 1]):
                future += problem.t_chance[j] * values[problem.t_state[j], action]
            result[state, action] = problem.rewards[state, action] + problem.discount * future
    return result


@compiled
def _informed(problem: Problem, values: Floats, late: bool) -> Floats:
    """Q(s, a) = R(s, a) + γ Σ_z max_a' Σ_s' P(s', z | s, a) Q(s', a'). Unless `late`, s' is seen."""
    states, actions = values.shape
    observations = problem.group_after.shape[1]
    result, best = np.empty((states, actions)), np.full(states, -np.inf)
    for state in range(states):
        for action in range(actions):
            best[state] = max(best[state], values[state, action])
    sums = np.zeros((observations, actions))
    seen, last_row = np.empty(observations, np.int64), np.full(observations, -1)
    for action in range(actions):
        for state in range(states):
            row, future, count = action * states + state, 0.0, 0
            first, last = problem.t_first[row], problem.t_first[row + 1]
            for j in range(first, last):
                after = problem.t_state[j]
                if not late or last - first == 1:
                    future += problem.t_chance[j] * best[after]
                    continue
                arrival = action * states + after
                for k in range(problem.o_first[arrival], problem.o_first[arrival + 1]):
                    z, chance = problem.o_observation[k], problem.t_chance[j] * problem.o_chance[k]
                    if last_row[z] != row:
                        last_row[z], seen[count] = row, z
                        count += 1
                    for then in range(actions):
                        sums[z, then] += chance * values[after, then]
            for i in range(count):
                most = -np.inf
                for then in range(actions):
                    most = max(most, sums[seen[i], then])
                    sums[seen[i], then] = 0
                future += most
            result[state, action] = problem.rewards[state, action] + problem.discount * future
    return result
