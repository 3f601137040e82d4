"""The hand-motion POMDP: when to nudge the hand, when to look again, and when to commit.

The state is the hand's offset from its target, in millimetres. The camera sees both, so its own pose
drops out. The three axes are independent and share one model, each with a belief of its own.
"""

from functools import cache
from typing import Protocol

import numpy as np
from scipy.special import ndtr

from busser.arrays import Floats
from busser.pomdp import Model, Policy, solve_cached, update_belief

_CELL = 0.001  # m
_OFFSETS = np.arange(-20, 21)  # cells; the outermost stand for all beyond them
_MOVES = (0, *(sign * size for size in (2, 3, 4, 6, 8, 11, 15, 20) for sign in (-1, 1)))  # 0 looks again
_COMMIT = len(_MOVES)
_SEEING, _MISSEEING = 1.3, 0.01  # cells of noise in a sighting, and the chance that it is anywhere
_MOVING, _MOVING_SHARE = 0.9, 0.05  # cells of noise in a move, and its growth with the length
_UNSEEN_ERROR = 1.6  # cells: bias that more frames do not average out
_TOLERANCE = 6.0  # cells within which a grasp or a release works
_LOOK_COST, _MOVE_COST, _SUCCESS = 0.1, 0.6, 100.0
_DISCOUNT = 0.995


class Aligner(Protocol):
    """Serves one approach. Offsets are hand minus target, (3,) m."""

    def step(self, seen: Floats) -> Floats | None:
        """The move to make next (zero to look again), or None to commit."""

    def estimate(self) -> tuple[Floats, Floats]:
        """The offset's mean and standard deviation."""


def _spread(means: Floats, sigma: float) -> Floats:
    """(len(means), cells): a Gaussian's mass in each cell."""
    edges = np.concatenate(([-np.inf], _OFFSETS[:-1] + 0.5, [np.inf]))
    mass = np.diff(ndtr((edges - means[:, None]) / sigma), axis=1)
    mass[mass < 1e-5] = 0
    return mass / mass.sum(axis=1, keepdims=True)


@cache
def alignment_model() -> Model:
    """States are the offsets and then *done*; observations are the offsets."""
    cells = len(_OFFSETS)
    transitions = np.zeros((_COMMIT + 1, cells + 1, cells + 1))
    transitions[:, cells, cells] = transitions[_COMMIT, :, cells] = 1
    rewards = np.zeros((cells + 1, _COMMIT + 1))
    for action, move in enumerate(_MOVES):
        noise = _MOVING + _MOVING_SHARE * abs(move) if move else 0.2
        transitions[action, :cells, :cells] = _spread(_OFFSETS + float(move), noise)
        rewards[:cells, action] = -(_MOVE_COST if move else _LOOK_COST)
    misses = ndtr((np.abs(_OFFSETS) - _TOLERANCE) / _UNSEEN_ERROR)
    rewards[:cells, _COMMIT] = _SUCCESS * (1 - misses)
    sightings = np.full((cells + 1, cells), 1 / cells)
    sightings[:cells] = (1 - _MISSEEING) * _spread(_OFFSETS.astype(float), _SEEING) + _MISSEEING / cells
    start = np.append(_spread(np.zeros(1), 8.0)[0], 0)
    return Model(transitions, [sightings] * len(transitions), rewards, start, _DISCOUNT)


@cache
def prepare() -> Policy:
    """Solve the model, or load it from the cache."""
    model = alignment_model()
    first_sightings = [update_belief(model, model.start, 0, seen) for seen in range(len(_OFFSETS))]
    return solve_cached(model, precision=0.05, max_trials=200, beliefs=first_sightings).policy


class BeliefAligner:
    def __init__(self) -> None:
        self._model, self._policy = alignment_model(), prepare()
        self._restart()

    def _restart(self) -> None:
        self._beliefs = [self._model.start] * 3
        self._actions = [0, 0, 0]

    def step(self, seen: Floats) -> Floats | None:
        cells = np.round(seen / _CELL).astype(int)
        if np.abs(cells).max() > _OFFSETS[-1]:  # off the grid, where noise is beside the point
            self._restart()
            return -seen
        self._beliefs = [
            update_belief(self._model, belief, action, int(cell - _OFFSETS[0]))
            for belief, action, cell in zip(self._beliefs, self._actions, cells, strict=True)
        ]
        wanted = [self._policy.action(belief) for belief in self._beliefs]
        if all(action == _COMMIT for action in wanted):
            return None
        self._actions = [0 if action == _COMMIT else action for action in wanted]
        return np.array([_MOVES[action] for action in self._actions]) * _CELL

    def estimate(self) -> tuple[Floats, Floats]:
        beliefs, offsets = np.array(self._beliefs)[:, :-1], _OFFSETS * _CELL
        mean = beliefs @ offsets
        return mean, np.sqrt(np.maximum(beliefs @ offsets**2 - mean**2, 0))
