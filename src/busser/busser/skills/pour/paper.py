"""Huang and Sun's controller: one peephole layer of 16 units from six inputs to a speed, at 60 Hz."""

from pathlib import Path
from typing import Any

import numpy as np

from busser.arrays import Floats
from busser.skills.pour.controller import Attempt, Sample, Steer
from busser.skills.pour.lstm import SHIPPED, Running, Shape, load_weights

SHAPE = Shape(inputs=6, units=16, outputs=1, peepholes=True)
GRAMS_PER_LBF = 453.59237
SETTLING_STEPS = 60  # for which the first sample is repeated
TURNED_BACK = 0.25  # rad from the greatest tilt, where the pour counts as over


def paper_inputs(
    angle: Any, grams: Any, start_grams: Any, target_grams: Any, height: Any, diameter: Any
) -> Floats:
    """Degrees; force now (negative), in the cup and to pour in lbf; height in mm; curvature in 1/mm."""
    forces = (each / GRAMS_PER_LBF for each in (-grams, start_grams, target_grams))
    return np.stack(np.broadcast_arrays(np.degrees(angle), *forces, height, 2 / diameter), axis=-1)


class Paper:
    top_ups = 0

    def __init__(self, weights: Path | None = None) -> None:
        self._weights = load_weights(weights or SHIPPED / "paper.npz", SHAPE)

    def begin(self, attempt: Attempt) -> Steer:
        network = Running(self._weights)
        greatest: float | None = None

        def steer(sample: Sample) -> float | None:
            nonlocal greatest
            millilitres = sample.poured_ml, attempt.start_ml, attempt.target_ml
            poured, start, target = (ml * attempt.density for ml in millilitres)
            inputs = paper_inputs(sample.angle, poured, start, target, attempt.height, attempt.diameter)
            if greatest is None:
                greatest = sample.angle
                for _ in range(SETTLING_STEPS):
                    network.step(inputs)
            greatest = max(greatest, sample.angle)
            return None if sample.angle < greatest - TURNED_BACK else float(network.step(inputs)[0])

        return steer
