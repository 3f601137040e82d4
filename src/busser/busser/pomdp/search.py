"""Trials from a root belief into the future, each backed up on the way home.

A *proving* trial follows the upper bound to where the bounds are furthest apart (HSVI: Smith and Simmons,
2004) and tightens both. A *sampling* trial draws observations as a run would meet them and raises the lower
bound alone, which is what a large model's policy needs. The two kinds get equal shares of the work for as
long as sampling keeps finding better plans.
"""

from typing import NamedTuple

import numpy as np

from busser.arrays import Ints, compiled
from busser.pomdp.backup import FULL, GAINS, WORK, Scratch, back_up_lower, back_up_upper, entries
from busser.pomdp.lower import ACTION, Vectors, best_vector, lower_future, matrix
from busser.pomdp.problem import Problem, Successors, expand
from busser.pomdp.upper import Beliefs, upper_value, visit

AIM = 0.6  # a trial tries to narrow its root's gap to this fraction
EXPLORE = 0.2  # how often a sampling trial leaves the policy for the upper bound's action
FRUITLESS = 8  # a sampling trial that gains nothing is charged this many times its work

TRIAL = np.dtype(
    [
        ("done", np.int64),  # trials
        ("length", np.int64),  # of the path; 0 between trials
        ("returning", np.int64),
        ("sampling", np.int64),
        ("idle", np.int64),  # trials since the last that gained anything
        ("work_before", np.int64),  # the tallies when this trial began
        ("gains_before", np.int64),
        ("lead", np.int64),  # work spent on proving less that spent on sampling
        ("root", np.int64),  # the next to take its turn
        ("random", np.uint64),
        ("aim", np.float64),  # the gap that is narrow enough at the end of the path
        ("converged", np.int64),
    ]
)


class Search(NamedTuple):
    trial: np.ndarray  # (1,) of TRIAL
    path: Ints
    roots: Ints
    precision: float


@compiled
def bounds_at(
    problem: Problem, vectors: Vectors, beliefs: Beliefs, index: int, scratch: Scratch
) -> tuple[float, float]:
    shelf, member, weight = entries(beliefs, index)
    upper, work = upper_value(problem, beliefs, shelf, member, weight)
    scratch.tally[WORK] += work
    return best_vector(vectors, shelf, member, weight, scratch.scores)[1], upper


@compiled
def advance(
    problem: Problem,
    vectors: Vectors,
    beliefs: Beliefs,
    search: Search,
    successors: Successors,
    scratch: Scratch,
    work: int,
    max_trials: int,
) -> bool:
    """Search for about `work`, pausing within a trial if need be. Returns whether there is more to do."""
    trial, tally, path = search.trial[0], scratch.tally, search.path
    pause = tally[WORK] + work
    while tally[WORK] < pause:
        tally[WORK] += 1000
        if trial.length == 0:
            if tally[FULL] or trial.done >= max_trials or trial.idle > 20 * len(search.roots) + 100:
                return False
            for _ in range(len(search.roots)):
                path[0] = search.roots[trial.root]
                trial.root = (trial.root + 1) % len(search.roots)
                lower, upper = bounds_at(problem, vectors, beliefs, path[0], scratch)
                if upper - lower > search.precision:
                    trial.length, trial.returning = 1, 0
                    trial.aim = max(0.9 * search.precision, AIM * (upper - lower))
                    break
            if trial.length == 0:
                trial.converged = 1
                return False
            trial.sampling = trial.lead > 0
            if trial.sampling:
                trial.aim = 1 / 30
        elif trial.returning:
            trial.length -= 1
            index = path[trial.length]
            if not trial.sampling:
                back_up_upper(problem, beliefs, index, successors, scratch)
            least_gain = 0.01 * search.precision * max(1 - problem.discount, 1 / len(path))
            back_up_lower(problem, vectors, beliefs, index, least_gain, successors, scratch)
            if trial.length == 0:
                spent, gained = tally[WORK] - trial.work_before, tally[GAINS] > trial.gains_before
                trial.lead += spent * (1 if not trial.sampling else -1 if gained else -FRUITLESS)
                trial.done, trial.idle = trial.done + 1, 0 if gained else trial.idle + 1
                trial.work_before, trial.gains_before = tally[WORK], tally[GAINS]
        else:
            index = path[trial.length - 1]
            if trial.sampling:
                chosen = _sample(problem, vectors, beliefs, index, search, successors, scratch)
            else:
                chosen = _widest(problem, vectors, beliefs, index, search, successors, scratch)
            used = beliefs.used[0]
            if used == len(beliefs.nodes) or beliefs.nodes[used - 1].last + len(beliefs.dense) > len(
                beliefs.weight
            ):
                tally[FULL] = 1
            if chosen < 0 or trial.length == len(path) or tally[FULL]:
                trial.returning = 1
            else:
                first, last = successors.first[chosen], successors.first[chosen + 1]
                member, weight = successors.member[first:last], successors.weight[first:last]
                path[trial.length] = visit(problem, beliefs, successors.shelf[chosen], member, weight)
                trial.length += 1
    return True


@compiled
def _widest(
    problem: Problem,
    vectors: Vectors,
    beliefs: Beliefs,
    index: int,
    search: Search,
    successors: Successors,
    scratch: Scratch,
) -> int:
    """The successor whose gap most exceeds the aim, weighted by its probability, or -1."""
    trial = search.trial[0]
    upper, count = back_up_upper(problem, beliefs, index, successors, scratch)
    shelf, member, weight = entries(beliefs, index)
    if upper - best_vector(vectors, shelf, member, weight, scratch.scores)[1] <= trial.aim:
        return -1
    trial.aim /= problem.discount
    scratch.tally[WORK] += lower_future(
        vectors, successors, count, scratch.scores, scratch.columns, scratch.lowers
    )[1]
    chosen, most = -1, 0.0
    for i in range(count):
        excess = scratch.uppers[i] - scratch.lowers[i] - trial.aim * _chance(successors, i)
        if excess > most:
            chosen, most = i, excess
    return chosen


@compiled
def _sample(
    problem: Problem,
    vectors: Vectors,
    beliefs: Beliefs,
    index: int,
    search: Search,
    successors: Successors,
    scratch: Scratch,
) -> int:
    """A successor drawn at random under the policy, or -1 once the future hardly matters."""
    trial = search.trial[0]
    shelf, member, weight = entries(beliefs, index)
    column, lower = best_vector(vectors, shelf, member, weight, scratch.scores)
    action, hopeful = int(matrix(vectors, shelf)[ACTION, column]), 0
    ceilings = beliefs.ceilings[index]
    for other in range(len(ceilings)):
        if ceilings[other] > ceilings[hopeful]:
            hopeful = other
    trial.aim /= problem.discount
    if trial.aim > 1 or ceilings[hopeful] - lower <= search.precision:
        return -1
    if _uniform(search) < EXPLORE:
        action = hopeful
    count, _ = expand(problem, shelf, member, weight, action, successors)
    draw = _uniform(search)
    for i in range(count):
        draw -= _chance(successors, i)
        if draw < 0:
            return i
    return -1


@compiled
def _chance(successors: Successors, i: int) -> float:
    total = 0.0
    for j in range(successors.first[i], successors.first[i + 1]):
        total += successors.weight[j]
    return total


@compiled
def _uniform(search: Search) -> float:
    """Knuth's linear congruential generator, whose state belongs to this search alone."""
    trial = search.trial[0]
    trial.random = trial.random * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return (trial.random >> np.uint64(11)) / 2.0**53
