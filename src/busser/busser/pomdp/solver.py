"""The anytime offline solver."""

import functools
import math
import time
from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from busser.arrays import Floats
from busser.errors import InputError
from busser.pomdp.backup import FULL, MAX_COLUMNS, POOL_END, Scratch
from busser.pomdp.initial import initial_bounds
from busser.pomdp.ledger import empty_ledger, with_later_steps
from busser.pomdp.lower import ACTION, EXTRA_ROWS, TOTAL, Vectors, matrix, pack
from busser.pomdp.model import Model
from busser.pomdp.policy import Policy, Progress, Solution
from busser.pomdp.problem import MIN_STATES_TO_GROUP, Problem, flatten, holders, states_on, successor_buffers
from busser.pomdp.search import TRIAL, Search, advance, bounds_at
from busser.pomdp.upper import NODE, empty_beliefs, visit

MAX_HORIZON = 10_000
MAX_MEGABYTES = 65_536  # nodes count their entries in 32 bits
MAX_DEPTH = 50_000  # of a trial without a horizon
WORK_BETWEEN_CHECKS = 5_000_000
SECONDS_BETWEEN_REPORTS = 0.1


def solve(
    model: Model,
    *,
    precision: float = 1e-3,
    timeout: float | None = None,
    horizon: int | None = None,
    max_trials: int | None = None,
    beliefs: Iterable[ArrayLike] | None = None,
    megabytes: int = 1024,
    cancelled: Callable[[], bool] = lambda: False,
    progress: Callable[[Progress], None] | None = None,
) -> Solution:
    """Narrow sound bounds on the optimal value until they are within `precision`, or a budget is spent.

    timeout: seconds, once the solver is compiled. Without it the result depends on the arguments alone.
    horizon: the number of actions, or None for no end, which needs a discount below 1.
    max_trials: a budget that does not depend on the machine.
    beliefs: (k, S), more beliefs to be good at. They and the start take turns as the root of a trial.
    megabytes: the most that the bounds may fill.
    """
    _check(model, precision, timeout, horizon, max_trials, megabytes)
    extra = [model.as_belief(each, "beliefs") for each in (() if beliefs is None else beliefs)]
    if timeout:
        _compile()
    began, allowed = time.perf_counter(), timeout or math.inf

    def seconds() -> float:
        return time.perf_counter() - began

    problem = flatten(model, horizon)
    cells = megabytes << 17  # of 8 bytes: a quarter each for vectors, ledger, nodes and their entries
    rows = len(problem.members) + EXTRA_ROWS * len(problem.group_first)
    first_cells = (problem.horizon + 1) * rows * model.n_actions
    nodes = cells // 4 // (NODE.itemsize // 8 + 1 + model.n_actions)
    firsts = [(chance, holders(problem, belief)[0]) for chance, belief in model.first_beliefs()]
    starts = [start for _, start in firsts] + [holders(problem, belief)[0] for belief in extra]
    entries = sum(len(member) for _, member, _ in starts) + model.n_states
    if first_cells > cells // 8 or entries > cells // 16 or len(starts) > nodes // 2:
        raise InputError(f"the model, at this horizon, is too large for {megabytes} MB")
    blind, informed = initial_bounds(
        problem, precision, lambda share: seconds() > share * allowed or cancelled()
    )
    vectors, pool_end = _first_vectors(problem, blind, cells // 4)
    visited = empty_beliefs(problem, informed, nodes, cells // 8)
    roots = np.array([visit(problem, visited, *start) for start in starts])
    search = Search(np.zeros(1, TRIAL), np.zeros(horizon or MAX_DEPTH, np.int64), roots, float(precision))
    successors, scratch = successor_buffers(problem), _scratch(model, cells // 4)
    scratch.tally[POOL_END] = pool_end

    def report() -> Progress:
        bounds = [bounds_at(problem, vectors, visited, root, scratch) for root in roots[: len(firsts)]]
        lower, upper = np.dot([chance for chance, _ in firsts], bounds).tolist()
        return Progress(min(lower, upper), upper, seconds(), int(search.trial["done"][0]))

    stopped_by, reported = "", -math.inf
    trials = 2**62 if max_trials is None else max_trials
    while not stopped_by:
        if not advance(problem, vectors, visited, search, successors, scratch, WORK_BETWEEN_CHECKS, trials):
            spent = "max_trials" if search.trial["done"][0] >= trials else "rounding"
            spent = "memory" if scratch.tally[FULL] else spent
            stopped_by = "precision" if search.trial["converged"][0] else spent
        elif cancelled():
            stopped_by = "cancelled"
        elif seconds() >= allowed:
            stopped_by = "timeout"
        elif progress and seconds() >= reported + SECONDS_BETWEEN_REPORTS:
            progress(report())
            reported = seconds()

    policy = Policy(model, problem, with_later_steps(problem, vectors, scratch.ledger))
    last = report()
    return Solution(last.lower, last.upper, last.seconds, last.trials, stopped_by, policy)


@functools.cache
def _compile() -> None:
    """Compile or load the kernels, so that a timeout is spent on the search."""
    stay = sparse.identity(MIN_STATES_TO_GROUP)
    solve(Model([stay], [stay], np.zeros((MIN_STATES_TO_GROUP, 1)), stay.toarray()[0], 0.5), megabytes=1)


def _check(
    model: Model,
    precision: float,
    timeout: float | None,
    horizon: int | None,
    trials: int | None,
    megabytes: int,
) -> None:
    for name, value in (("precision", precision), ("timeout", timeout)):
        if value is not None and not 0 < value < math.inf:
            raise InputError(f"{name}: expected a positive number, found {value}")
    if not 1 <= megabytes <= MAX_MEGABYTES:
        raise InputError(f"megabytes: expected 1 to {MAX_MEGABYTES}, found {megabytes}")
    if trials is not None and trials < 0:
        raise InputError(f"max_trials: expected 0 or more, found {trials}")
    if horizon is not None and not 1 <= horizon <= MAX_HORIZON:
        raise InputError(f"horizon: expected 1 to {MAX_HORIZON}, found {horizon}")
    if horizon is None and model.discount == 1:
        raise InputError("a discount of 1 needs a horizon")


def _first_vectors(problem: Problem, blind: Floats, cells: int) -> tuple[Vectors, int]:
    """A vector for each action on every shelf, and the number of cells that they fill."""
    actions, groups = blind.shape[2], len(problem.group_first) - 1
    columns = np.full(len(blind) * groups, actions)
    vectors = pack(problem, np.zeros(cells), columns, columns)
    for shelf in range(len(vectors.first)):
        table = matrix(vectors, shelf)
        table[:ACTION] = blind[shelf // groups, states_on(problem, shelf)]
        table[ACTION], table[TOTAL] = np.arange(actions), table[:ACTION].sum(axis=0)
        vectors.broadest[shelf] = table[TOTAL].argmax()
    return vectors, int(vectors.rows.sum()) * actions


def _scratch(model: Model, ledger_cells: int) -> Scratch:
    columns, column_after = np.zeros((2, model.n_observations), np.int64)
    lowers, uppers = np.zeros((2, model.n_observations))
    scores = np.empty(max(MAX_COLUMNS, model.n_actions))
    return Scratch(
        np.zeros(4, np.int64), empty_ledger(ledger_cells), scores, columns, lowers, uppers, column_after
    )
