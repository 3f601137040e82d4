"""The protocol of whatever decides how fast the cup turns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

TICK = 1 / 60  # s


@dataclass(frozen=True)
class Attempt:
    """One tip of the cup: the pour itself, or a top-up. Fields are numbers, or arrays in training."""

    target_ml: Any
    start_ml: Any
    height: Any  # mm
    diameter: Any  # mm
    dry_tilt: Any  # rad; nothing is expected to flow below it
    is_top_up: Any
    noise_ml: Any  # standard deviation of one reading
    period: Any  # s between readings


@dataclass(frozen=True)
class Sample:
    seconds: float  # since the attempt began
    angle: float  # rad
    poured_ml: float  # in this attempt: the mean of the tick's readings, or else the last such mean
    readings: int  # that arrived in this tick


# Called every tick. Gives the speed in rad/s, or None when the cup is to go back upright.
Steer = Callable[[Sample], float | None]


class Controller(Protocol):
    @property
    def top_ups(self) -> int:
        """How many more attempts a shortfall may get."""

    def begin(self, attempt: Attempt) -> Steer: ...
