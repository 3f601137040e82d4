"""Finding upright glasses, and how likely each is to be one glass or several nested."""

from typing import NamedTuple

import numpy as np

from busser.arrays import Floats, Mask, compiled
from busser.config import Glasses
from busser.geometry import apart
from busser.glasses import CONTENTS, MAX_STACK, Contents, layers, stack_height, stack_radius
from busser.perception import cones
from busser.perception.scene import Stack
from busser.perception.tray import TrayFinder
from busser.perception.view import View, cylinder_pixels, grown

_LOWEST = 0.035  # m; points below this are table or tray
_CELL = 0.006  # m, of the grid of votes
_LEAST_VOTES = 6.0
_MOST_TRIES = 40
_SLACK = 0.015  # m by which a vote's peak may miss the centre
_LEAST_EVIDENCE = 15.0
_LEAST_PIXELS = 14
_LEAST_HOLLOW = 0.65
_LEAST_AGREEMENT, _EDGE_PIXELS = 0.86, 12  # of a stack's pixels, less an allowance for flying ones
_BEYOND_DOUBT, _ATTACHED = 0.9, 14  # agreement, and unexplained pixels beside it
_TEMPERATURE = 3.0  # pixels share their errors, so the evidence is divided by this
_OUTCLASSED = 150.0  # evidence behind the best, past which a family is not fitted by itself


class _Fit(NamedTuple):
    stack: Stack
    evidence: float
    agreement: float
    is_glass: bool

    def distance(self, other: "_Fit") -> float:
        return apart(self.stack.position, other.stack.position)

    def rules_out(self, later: "_Fit", within: float) -> bool:
        return self.distance(later) < within and (self.is_glass or self.evidence > later.evidence)


class StackFinder:
    def __init__(self, glasses: Glasses) -> None:
        self._glasses = glasses
        self._cones = [np.array([cones.cone(layer) for layer in layers(c, glasses)]) for c in CONTENTS]
        self._radii = [stack_radius(contents, glasses) for contents in CONTENTS]
        self._tallest = max(stack_height(contents, glasses) for contents in CONTENTS)
        self._widest = glasses.big.top_diameter / 2
        # Stacks with as many big glasses share their lower cones, so one cast scores them all.
        self._towers = [CONTENTS.index(Contents(big, MAX_STACK + 1 - big)) for big in range(MAX_STACK + 2)]
        # Small, mixed and big stacks show walls of different radii, so each family has its own best position.
        kinds = np.array([(c.big > 0) + (c.small == 0) for c in CONTENTS])
        self._families = [np.flatnonzero(kinds == kind) for kind in range(3)]

    def find(self, view: View, ignore: Mask, tray: TrayFinder) -> tuple[list[Stack], Mask]:
        """The stacks, and the pixels that they account for."""
        explained = np.zeros_like(ignore)
        heights = view.points[..., 2]
        raised = (heights > _LOWEST) & (heights < self._tallest + 0.03) & ~ignore
        points = view.points[raised, :2]
        if not len(points):
            return [], explained
        corner = np.maximum(points.min(axis=0), np.median(points, axis=0) - 1.0) - 0.05
        votes = np.zeros(np.minimum((points.max(axis=0) + 0.05 - corner) / _CELL, 350).astype(int) + 1)
        rings = np.linspace(self._glasses.small.bottom_diameter / 2, self._widest, 3)
        _vote(votes, corner, points, rings, 1.0)
        fits: list[_Fit] = []
        others: list[_Fit] = []  # things that are no glass, which a poorer fit beside them must not revive
        for _ in range(_MOST_TRIES):
            row, column = np.unravel_index(np.argmax(votes), votes.shape)
            if votes[row, column] < _LEAST_VOTES:
                break
            votes[max(row - 3, 0) : row + 4, max(column - 3, 0) : column + 4] = -np.inf
            guess = corner + (np.array([row, column]) + 0.5) * _CELL
            fit = self._fit(view, ignore | explained, np.append(guess, tray.ground(guess)))
            if fit is not None and fit.agreement < _BEYOND_DOUBT:  # its near wall may be another's far wall
                toward = view.pose[:2, 3] - guess
                guess = fit.stack.position[:2] + 1.6 * self._widest * toward / np.hypot(*toward)
                nearer = self._fit(view, ignore | explained, np.append(guess, tray.ground(guess)))
                fit = nearer if nearer is not None and nearer.evidence > fit.evidence else fit
            if fit is None or any(other.rules_out(fit, 1.4 * self._widest) for other in (*fits, *others)):
                continue
            if not fit.is_glass:
                others.append(fit)
                continue
            fits.append(fit)
            own = self._pixels(view, [fit.stack])
            _vote(votes, corner, view.points[own & raised & ~explained, :2], rings, -1.0)
            explained |= own
        stacks = [fit.stack for fit in fits if not self._is_a_corner(view, fit, fits, raised)]
        return stacks, self._pixels(view, stacks)

    def _is_a_corner(self, view: View, fit: _Fit, fits: list[_Fit], raised: Mask) -> bool:
        """Whether a fair fit runs on into something that is no glass, and so is part of that."""
        if fit.agreement > _BEYOND_DOUBT:
            return False
        glasses = [
            other.stack
            for other in fits
            if other is fit or other.agreement > _BEYOND_DOUBT or fit.distance(other) > 2.4 * self._widest
        ]
        rest = raised & ~self._pixels(view, glasses)
        return bool(np.count_nonzero(self._around(view, fit.stack, 0.04) & rest) >= _ATTACHED)

    def _pixels(self, view: View, stacks: list[Stack]) -> Mask:
        """With the flying pixels at their edges."""
        mask = np.zeros(view.ranges.shape, bool)
        for stack in stacks:
            mask |= self._around(view, stack, 0.015)
        return grown(mask)

    def _around(self, view: View, stack: Stack, margin: float) -> Mask:
        top = stack.position[2] + stack_height(stack.contents, self._glasses) + margin + 0.01
        return cylinder_pixels(
            view, stack.position, stack_radius(stack.contents, self._glasses) + margin, top
        )

    def _score(self, pixels: Floats, eye: Floats) -> Floats:
        """The evidence for each of `CONTENTS`."""
        return np.concatenate(
            [
                cones.evidence(pixels, eye, self._cones[tower], self._radii[tower], max(big - 1, 0))
                for big, tower in enumerate(self._towers)
            ]
        )

    def _fit(self, view: View, ignore: Mask, foot: Floats) -> _Fit | None:
        camera = view.pose[:3, 3]
        pixels = cones.gather(view, ignore, foot, self._widest + _SLACK, self._tallest)
        scores = self._score(pixels, camera - foot)
        feet = np.tile(foot, (len(CONTENTS), 1))
        for family in sorted(self._families, key=lambda members: -scores[members].max()):
            for _ in range(2):
                leader = family[np.argmax(scores[family])]
                if scores[leader] < scores.max() - _OUTCLASSED:
                    break
                moved = feet[leader].copy()
                moved[:2] += cones.slide(pixels, camera - moved, self._cones[leader], 5)
                if apart(moved, feet[leader]) < 5e-4:
                    break
                there = self._score(pixels, camera - moved)
                better = there > scores
                scores[better], feet[better] = there[better], moved
                if family[np.argmax(scores[family])] == leader:
                    break
        best = int(np.argmax(scores))
        position = feet[best]
        position[:2] += cones.slide(pixels, camera - position, self._cones[best], 3)
        on, off = cones.agreement(pixels, camera - position, self._cones[best], self._radii[best])
        if scores[best] < _LEAST_EVIDENCE or on < _LEAST_PIXELS:
            return None
        hollow = cones.hollowness(pixels, camera - position, self._cones[best]) > _LEAST_HOLLOW
        likelihood = np.exp((scores - scores[best]) / _TEMPERATURE)
        stack = Stack(position, likelihood / likelihood.sum())
        agrees = on > _LEAST_AGREEMENT * (on + off - _EDGE_PIXELS)
        return _Fit(stack, scores[best], on / (on + off), hollow and agrees)


_RING = np.array([(np.cos(turn), np.sin(turn)) for turn in np.arange(32) * np.pi / 16])


@compiled
def _vote(votes: Floats, corner: Floats, points: Floats, rings: Floats, sign: float) -> None:
    """A point on a wall has the glass's axis somewhere on a ring around it."""
    for i in range(len(points)):
        for radius in rings:
            for k in range(len(_RING)):
                row = (points[i, 0] + radius * _RING[k, 0] - corner[0]) / _CELL
                column = (points[i, 1] + radius * _RING[k, 1] - corner[1]) / _CELL
                if 0 <= row < votes.shape[0] and 0 <= column < votes.shape[1]:
                    votes[int(row), int(column)] += sign * radius / (5.1 * _CELL)  # about 1 a point
