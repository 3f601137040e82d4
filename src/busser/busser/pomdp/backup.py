"""Bellman backups at one visited belief, for each bound."""

from typing import NamedTuple

import numpy as np

from busser.arrays import Floats, Ints, compiled
from busser.pomdp.ledger import BEATEN_BY, record
from busser.pomdp.lower import (
    ENTRY,
    EXTRA_ROWS,
    TOTAL,
    USED,
    Vectors,
    best_vector,
    lower_future,
    matrix,
    plan_vector,
)
from busser.pomdp.problem import Problem, Successors, expand, next_shelves
from busser.pomdp.upper import Beliefs, lower_to, upper_value

# What `Scratch.tally` holds. A unit of work is roughly a nanosecond, and a gain is any tightening of a bound.
WORK, GAINS, POOL_END, FULL = range(4)
MAX_COLUMNS = 1 << 15
MIN_COLUMNS_TO_PRUNE = 64


class Scratch(NamedTuple):
    tally: Ints
    ledger: Floats
    scores: Floats  # (MAX_COLUMNS,)
    columns: Ints  # (Z,) each successor's best vector
    lowers: Floats  # (Z,) and its bounds
    uppers: Floats
    column_after: Ints  # (Z,) by observation


@compiled
def entries(beliefs: Beliefs, index: int) -> tuple[int, Ints, Floats]:
    """A node's shelf, members and weights."""
    node = beliefs.nodes[index]
    shelf = np.int64(node.shelf)
    return shelf, beliefs.member[node.first : node.last], beliefs.weight[node.first : node.last]  # type: ignore[return-value]


@compiled
def back_up_upper(
    problem: Problem, beliefs: Beliefs, index: int, successors: Successors, scratch: Scratch
) -> tuple[float, int]:
    """Refresh the most promising action until it stays so. Returns the bound and the count of successors.

    `successors` and `scratch.uppers` are left as that action gives them.
    """
    shelf, member, weight = entries(beliefs, index)
    ceilings, fresh, count = beliefs.ceilings[index], -1, 0
    while True:
        action = max(fresh, 0)
        for other in range(len(ceilings)):
            if ceilings[other] > ceilings[action]:
                action = other
        if action == fresh:
            break
        count, value = expand(problem, shelf, member, weight, action, successors)
        for i in range(count):
            first, last = successors.first[i], successors.first[i + 1]
            scratch.uppers[i], work = upper_value(
                problem,
                beliefs,
                successors.shelf[i],
                successors.member[first:last],
                successors.weight[first:last],
            )
            value += problem.discount * scratch.uppers[i]
            scratch.tally[WORK] += work
        scratch.tally[GAINS] += value < ceilings[action]
        ceilings[action], fresh = min(value, ceilings[action]), action
    known, work = upper_value(problem, beliefs, shelf, member, weight)
    scratch.tally[WORK] += 2 * work
    if ceilings[fresh] < known:
        lower_to(problem, beliefs, index, ceilings[fresh])
    return min(known, ceilings[fresh]), count


@compiled
def back_up_lower(
    problem: Problem,
    vectors: Vectors,
    beliefs: Beliefs,
    index: int,
    least_gain: float,
    successors: Successors,
    scratch: Scratch,
) -> None:
    """Add the best plan that starts at a node, if it gains enough there."""
    shelf, member, weight = entries(beliefs, index)
    _, most = best_vector(vectors, shelf, member, weight, scratch.scores)
    most, best = most + least_gain, -1
    for action in range(problem.rewards.shape[1]):
        if beliefs.ceilings[index, action] <= most:
            continue
        count, reward = expand(problem, shelf, member, weight, action, successors)
        future, work = lower_future(
            vectors, successors, count, scratch.scores, scratch.columns, scratch.lowers
        )
        scratch.tally[WORK] += work
        if reward + problem.discount * future > most:
            most, best = reward + problem.discount * future, action
            scratch.column_after[:] = -1
            for i in range(count):
                scratch.column_after[successors.observation[i]] = scratch.columns[i]
    if best < 0:
        return
    base = next_shelves(problem, shelf)
    for z, column in enumerate(scratch.column_after):
        if column >= 0:
            matrix(vectors, base + problem.group_after[best, z])[USED, column] = 1
    vector, followers = plan_vector(problem, vectors, shelf, best, scratch.column_after)
    scratch.tally[WORK] += 30 * len(vector) + len(problem.rewards)
    scratch.tally[GAINS] += 1
    if record(scratch.ledger, shelf, vector, followers):
        _add(problem, vectors, beliefs, shelf, vector, scratch)
    else:
        scratch.tally[FULL] = 1


@compiled
def _add(
    problem: Problem, vectors: Vectors, beliefs: Beliefs, shelf: int, vector: Floats, scratch: Scratch
) -> None:
    """Put a vector in place of one that it beats in every state, or else in a new column."""
    table, column = matrix(vectors, shelf), vectors.filled[shelf]
    for k in range(vectors.filled[shelf]):
        if table[TOTAL, k] <= vector[TOTAL]:
            row = 0
            while row < len(vector) - EXTRA_ROWS and table[row, k] <= vector[row]:
                row += 1
            if row == len(vector) - EXTRA_ROWS:
                column, vector[USED] = k, table[USED, k]
                if table[ENTRY, k]:
                    scratch.ledger[int(table[ENTRY, k]) + BEATEN_BY] = vector[ENTRY]
                break
    if column == vectors.room[shelf]:
        _make_room(problem, vectors, beliefs, shelf, scratch)
        table, column = matrix(vectors, shelf), vectors.filled[shelf]
        if column == vectors.room[shelf]:
            scratch.tally[FULL] = 1
            return
    for row in range(len(vector)):
        table[row, column] = vector[row]
    vectors.filled[shelf] = max(vectors.filled[shelf], column + 1)
    if vector[TOTAL] > table[TOTAL, vectors.broadest[shelf]]:
        vectors.broadest[shelf] = column


@compiled
def _make_room(problem: Problem, vectors: Vectors, beliefs: Beliefs, shelf: int, scratch: Scratch) -> None:
    """Keep the first vectors, the best at each visited belief and those of recent plans; add columns."""
    table, filled = matrix(vectors, shelf), vectors.filled[shelf]
    index, nodes = beliefs.first_node[shelf], 0
    table[USED, vectors.broadest[shelf]] = 1
    while index:
        _, member, weight = entries(beliefs, index)
        table[USED, best_vector(vectors, shelf, member, weight, scratch.scores)[0]] = 1
        scratch.tally[WORK] += 100 + len(member) * filled // 4
        index, nodes = np.int64(beliefs.nodes[index].next_node), nodes + 1
    kept, count = np.empty(filled, np.int64), 0
    for k in range(filled):
        if table[USED, k] or k < problem.rewards.shape[1] or filled < MIN_COLUMNS_TO_PRUNE:
            if k == vectors.broadest[shelf]:
                vectors.broadest[shelf] = count
            kept[count] = k
            count += 1

    wanted, end = count + max(count // 4, nodes // 32, 8), scratch.tally[POOL_END]
    room = min(wanted + wanted // 4, MAX_COLUMNS)
    if wanted > vectors.room[shelf] and end + room * len(table) <= len(vectors.pool):
        vectors.first[shelf], vectors.room[shelf] = end, room
        scratch.tally[POOL_END] += room * len(table)
    moved = matrix(vectors, shelf)
    for row in range(len(table)):
        for k in range(count):
            moved[row, k] = table[row, kept[k]] if row < len(table) - 1 else 0.0
    vectors.filled[shelf] = count
