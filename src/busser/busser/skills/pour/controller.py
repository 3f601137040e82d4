"""The protocol of whatever decides how fast the cup turns."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from busser.skills.pour.cylinder import earliest_tilt

TICK = 1 / 60  # s
BACK = -math.inf  # the speed that means: towards upright, as fast as is safe


@dataclass(frozen=True)
class Attempt:
    """One tip of the cup: the pour itself, or a top-up. Fields are numbers, or arrays in training."""

    target_ml: Any
    start_ml: Any
    height: Any  # mm
    diameter: Any  # mm
    density: Any  # g/mL
    last_tilt: Any  # rad at which the attempt before ended; 0 for the first
    noise_ml: Any  # standard deviation of one reading
    period: Any  # s between readings

    @cached_property
    def dry_tilt(self) -> Any:
        """A tilt below which nothing is expected to flow."""
        first = earliest_tilt(self.start_ml, self.height, self.diameter)
        return np.where(self.last_tilt > 0, self.last_tilt - 0.12, first)


@dataclass(frozen=True)
class Sample:
    seconds: float  # since the attempt began
    angle: float  # rad
    poured_ml: float  # in this attempt: the mean of the tick's readings, or else the last such mean
    readings: int  # that arrived in this tick


# Called every tick. Gives the speed in rad/s, or None when the attempt is over.
Steer = Callable[[Sample], float | None]


class Controller(Protocol):
    @property
    def top_ups(self) -> int:
        """How many more attempts a shortfall may get."""

    def begin(self, attempt: Attempt) -> Steer: ...
