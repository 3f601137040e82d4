"""A model as flat arrays for compiled code, and the step from a belief to its successors.

Observations often reveal part of the state, and then a belief lies within a small *group* of states. Bounds
are kept for each group at each step of the horizon, on *shelf* `step * groups + group`, so that their cost
follows the hidden part of the state alone. Groups may overlap, and the last one holds every state.
"""

from typing import NamedTuple

import numpy as np

from busser.arrays import Floats, Ints, compiled
from busser.pomdp.model import Model

MIN_STATES_TO_GROUP = 129  # smaller models gain more from sharing every vector


class Problem(NamedTuple):
    t_first: Ints  # compressed rows `action * states + state` of the transitions
    t_state: Ints
    t_chance: Floats
    o_first: Ints  # and of the observations
    o_observation: Ints
    o_chance: Floats
    o_member: Ints  # the row's state, counted within the group that the observation leads to
    rewards: Floats  # (S, A)
    group_after: Ints  # (A, Z)
    group_first: Ints  # (groups + 1,) into `members`
    members: Ints
    discount: float
    horizon: int  # 0 for none


class Successors(NamedTuple):
    """The beliefs after one action, scaled by their probabilities. The i-th is `first[i]:first[i + 1]`."""

    observation: Ints
    shelf: Ints
    first: Ints
    member: Ints
    weight: Floats
    predicted: Floats  # (S,) scratch, zero between calls
    reached: Ints  # (S,) scratch
    cursor: Ints  # (Z,) scratch, zero between calls


def flatten(model: Model, horizon: int | None) -> Problem:
    states, actions = model.rewards.shape
    t, o = model.transition_rows, model.observation_rows
    action, state = np.divmod(np.repeat(np.arange(o.shape[0]), np.diff(o.indptr)), states)
    group_after = np.zeros(actions * model.n_observations, np.int64)
    group_first, members, o_member = np.array([0, states]), np.arange(states), state
    if states >= MIN_STATES_TO_GROUP:
        column = action * model.n_observations + o.indices
        sizes = np.bincount(column, minlength=group_after.size)
        order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
        by_column = state[np.argsort(column, kind="stable")]
        groups = _gather(order, np.append(0, sizes.cumsum()), by_column, states, group_after)
        if groups > 1:
            pairs, index = np.unique(group_after[column] * states + state, return_inverse=True)
            group_first = np.searchsorted(pairs, np.arange(groups + 1) * states)
            o_member = index - group_first[group_after[column]]
            members = np.append(pairs % states, members)
            group_first = np.append(group_first, len(members))
    return Problem(
        t.indptr, t.indices, t.data, o.indptr, o.indices, o.data, o_member, model.rewards,
        group_after.reshape(actions, -1), group_first, members, float(model.discount), int(horizon or 0),
    )  # fmt: skip


def successor_buffers(problem: Problem) -> Successors:
    states, observations = len(problem.rewards), problem.group_after.shape[1]
    entries = int(np.diff(problem.o_first[::states]).max())
    return Successors(
        observation=np.empty(observations, np.int64),
        shelf=np.empty(observations, np.int64),
        first=np.zeros(observations + 1, np.int64),
        member=np.empty(entries, np.int64),
        weight=np.empty(entries),
        predicted=np.zeros(states),
        reached=np.empty(states, np.int64),
        cursor=np.zeros(observations, np.int64),
    )


def holders(problem: Problem, belief: Floats) -> list[tuple[int, Ints, Floats]]:
    """Each group that holds all of a belief, with the members that it deems possible and their weights."""
    held = np.add.reduceat(belief[problem.members] > 0, problem.group_first[:-1], dtype=int)
    found: list[tuple[int, Ints, Floats]] = []
    for group in np.flatnonzero(held == held.max()).tolist():
        weights = belief[states_on(problem, group)]
        found.append((group, np.flatnonzero(weights), weights[weights > 0]))
    return found


@compiled
def _gather(order: Ints, first: Ints, state: Ints, states: int, group_after: Ints) -> int:
    """Give each (action, observation) the group that holds half of its states, or else a new group."""
    owner = np.full(states, -1)
    votes = np.zeros(len(order), np.int64)
    groups = 0
    for column in order:
        possible = state[first[column] : first[column + 1]]
        best, most = 0, 0
        for s in possible:
            if owner[s] >= 0:
                votes[owner[s]] += 1
                if votes[owner[s]] > most:
                    best, most = owner[s], votes[owner[s]]
        if 2 * most < len(possible):
            best = groups
            groups += 1
        group_after[column] = best
        for s in possible:
            if owner[s] < 0:
                owner[s] = best
            votes[owner[s]] = 0
    return groups


@compiled
def states_on(problem: Problem, shelf: int) -> Ints:
    group = shelf % (len(problem.group_first) - 1)
    return problem.members[problem.group_first[group] : problem.group_first[group + 1]]


@compiled
def next_shelves(problem: Problem, shelf: int) -> int:
    """The first shelf of the step that follows."""
    groups = len(problem.group_first) - 1
    return (shelf // groups + 1) * groups if problem.horizon else 0


@compiled
def expand(
    problem: Problem, shelf: int, member: Ints, weight: Floats, action: int, out: Successors
) -> tuple[int, float]:
    """Fill `out` for a belief on `shelf`. Returns the number of successors and the expected reward."""
    states, rows = states_on(problem, shelf), action * len(problem.rewards)
    reward, reached = 0.0, 0
    for i in range(len(member)):
        state = states[member[i]]
        reward += weight[i] * problem.rewards[state, action]
        for j in range(problem.t_first[rows + state], problem.t_first[rows + state + 1]):
            after, chance = problem.t_state[j], weight[i] * problem.t_chance[j]
            if chance > 0 and out.predicted[after] == 0:
                out.reached[reached] = after
                reached += 1
            out.predicted[after] += chance

    count = 0
    for after in out.reached[:reached]:
        for j in range(problem.o_first[rows + after], problem.o_first[rows + after + 1]):
            z = problem.o_observation[j]
            if out.cursor[z] == 0:
                out.observation[count] = z
                count += 1
            out.cursor[z] += 1
    base = next_shelves(problem, shelf)
    for i in range(count):
        z = out.observation[i]
        out.shelf[i] = base + problem.group_after[action, z]
        out.first[i + 1] = out.first[i] + out.cursor[z]
        out.cursor[z] = out.first[i]

    for after in out.reached[:reached]:
        for j in range(problem.o_first[rows + after], problem.o_first[rows + after + 1]):
            z = problem.o_observation[j]
            out.member[out.cursor[z]] = problem.o_member[j]
            out.weight[out.cursor[z]] = out.predicted[after] * problem.o_chance[j]
            out.cursor[z] += 1
        out.predicted[after] = 0
    for z in out.observation[:count]:
        out.cursor[z] = 0
    return count, reward
