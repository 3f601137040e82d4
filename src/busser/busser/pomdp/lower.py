"""The lower bound: the greatest of a set of α-vectors, each the value of a plan that can be carried out."""

from typing import NamedTuple

import numpy as np

from busser.arrays import Floats, Ints, compiled
from busser.pomdp.problem import Problem, Successors, expand, next_shelves, states_on

# A shelf is a matrix with a column for each vector and a row for each member, followed by these rows.
ACTION, ENTRY, TOTAL, USED = range(-4, 0)  # ENTRY is in the ledger
EXTRA_ROWS = 4


class Vectors(NamedTuple):
    pool: Floats
    first: Ints  # (shelves,) into `pool`
    rows: Ints  # (shelves,)
    room: Ints  # (shelves,) columns allotted
    filled: Ints  # (shelves,) columns that the search uses
    broadest: Ints  # (shelves,) the column with the greatest total


def pack(problem: Problem, pool: Floats, filled: Ints, room: Ints) -> Vectors:
    """Shelves that lie one after another in `pool`."""
    rows = np.tile(np.diff(problem.group_first), problem.horizon + 1) + EXTRA_ROWS
    first = np.cumsum(rows * room) - rows * room
    return Vectors(pool, first, rows, room.copy(), filled.copy(), np.zeros_like(filled))


@compiled
def matrix(vectors: Vectors, shelf: int) -> Floats:
    first, rows, room = vectors.first[shelf], vectors.rows[shelf], vectors.room[shelf]
    return vectors.pool[first : first + rows * room].reshape(rows, room)


@compiled
def best_vector(
    vectors: Vectors, shelf: int, member: Ints, weight: Floats, scores: Floats
) -> tuple[int, float]:
    """The column that is best at a belief, and its value. Four rows at a time keep the SIMD units busy."""
    table, filled = matrix(vectors, shelf), vectors.filled[shelf]
    for k in range(filled):
        scores[k] = 0
    fours = len(member) // 4 * 4
    for i in range(0, fours, 4):
        a, b, c, d = table[member[i]], table[member[i + 1]], table[member[i + 2]], table[member[i + 3]]
        wa, wb, wc, wd = weight[i], weight[i + 1], weight[i + 2], weight[i + 3]
        for k in range(filled):
            scores[k] += (wa * a[k] + wb * b[k]) + (wc * c[k] + wd * d[k])
    for i in range(fours, len(member)):
        a, wa = table[member[i]], weight[i]
        for k in range(filled):
            scores[k] += wa * a[k]
    best, most = 0, scores[0]
    for k in range(1, filled):
        if scores[k] > most:
            best, most = k, scores[k]
    return best, most


@compiled
def lower_future(
    vectors: Vectors, successors: Successors, count: int, scores: Floats, columns: Ints, values: Floats
) -> tuple[float, int]:
    """The bound's sum over the successors, and the work done. Fills in each one's best column and value."""
    total, work = 0.0, 0
    for i in range(count):
        first, last, shelf = successors.first[i], successors.first[i + 1], successors.shelf[i]
        member, weight = successors.member[first:last], successors.weight[first:last]
        columns[i], values[i] = best_vector(vectors, shelf, member, weight, scores)
        total += values[i]
        work += 100 + (last - first + 4) * (vectors.filled[shelf] + 40) // 4
    return total, work


@compiled
def plan_vector(
    problem: Problem, vectors: Vectors, shelf: int, action: int, column_after: Ints
) -> tuple[Floats, Ints]:
    """α(s) = R(s, a) + γ Σ_s' P(s' | s, a) Σ_z P(z | s', a) α_z(s') as a column, and the entry of each α_z.

    α_z is `column_after[z]`, or the broadest vector where that is negative.
    """
    states, base = states_on(problem, shelf), next_shelves(problem, shelf)
    rows, followers = action * len(problem.rewards), np.zeros(len(column_after), np.int64)
    vector = np.zeros(len(states) + EXTRA_ROWS)
    arrival = np.full(len(problem.rewards), np.nan)
    for i, state in enumerate(states):
        future = 0.0
        for j in range(problem.t_first[rows + state], problem.t_first[rows + state + 1]):
            after = problem.t_state[j]
            if np.isnan(arrival[after]):
                value = 0.0
                for k in range(problem.o_first[rows + after], problem.o_first[rows + after + 1]):
                    z = problem.o_observation[k]
                    then = base + problem.group_after[action, z]
                    column = column_after[z] if column_after[z] >= 0 else vectors.broadest[then]
                    top, room = vectors.first[then] + column, vectors.room[then]
                    value += problem.o_chance[k] * vectors.pool[top + problem.o_member[k] * room]
                    followers[z] = vectors.pool[top + (vectors.rows[then] + ENTRY) * room]
                arrival[after] = value
            future += problem.t_chance[j] * arrival[after]
        vector[i] = problem.rewards[state, action] + problem.discount * future
        vector[TOTAL] += vector[i]
    vector[ACTION] = action
    return vector, followers


@compiled
def action_values(
    problem: Problem, vectors: Vectors, shelf: int, member: Ints, weight: Floats, successors: Successors
) -> Floats:
    """The bound on each action's value, by looking one step ahead."""
    actions, observations = problem.group_after.shape
    scores, result = np.empty(vectors.filled.max()), np.empty(actions)
    columns, values = np.empty(observations, np.int64), np.empty(observations)
    for action in range(actions):
        count, reward = expand(problem, shelf, member, weight, action, successors)
        future, _ = lower_future(vectors, successors, count, scores, columns, values)
        result[action] = reward + problem.discount * future
    return result
