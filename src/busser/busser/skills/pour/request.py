"""What a pour is asked to do, and what it tells of itself."""

import math
from dataclasses import dataclass

from busser.arrays import Floats
from busser.errors import Failure, InputError
from busser.skills.pour.cylinder import capacity_ml

# g/mL at room temperature. Products differ, so weigh a known volume where 1% matters.
DENSITIES = {
    "water": 1.0,
    "vinegar": 1.01,
    "milk": 1.03,
    "juice": 1.04,
    "wine": 0.99,
    "ethanol": 0.79,
    "oil": 0.92,
    "glycerol": 1.26,
    "syrup": 1.33,
}

_RANGES = {
    "target_ml": ("the target", 1.0, 5000.0, "mL"),
    "start_ml": ("the amount in the cup", 1.0, 5000.0, "mL"),
    "cup_height_mm": ("the cup's height", 20.0, 400.0, "mm"),
    "cup_diameter_mm": ("the cup's diameter", 20.0, 250.0, "mm"),
    "density": ("the density", 0.5, 2.5, "g/mL"),
    "max_tilt": ("the greatest tilt", 0.1, math.pi, "rad"),
}


def density_of(liquid: str) -> float:
    try:
        return DENSITIES[liquid.strip().lower()]
    except KeyError:
        raise InputError(f"unknown liquid {liquid!r}; expected {', '.join(DENSITIES)}") from None


@dataclass(frozen=True)
class PourRequest:
    """Raises `InputError` if it cannot be poured. The cup's size and contents may be 15% out."""

    target_ml: float
    start_ml: float  # in the cup now
    cup_height_mm: float
    cup_diameter_mm: float  # halfway up a tapered cup; the body of a bottle
    density: float = DENSITIES["water"]  # g/mL
    max_tilt: float = 2.4  # rad

    def __post_init__(self) -> None:
        for field, (name, low, high, unit) in _RANGES.items():
            if not low <= (value := getattr(self, field)) <= high:
                raise InputError(f"{name} must be {low:g} to {high:g} {unit}, found {value:g}")
        if self.target_ml > self.start_ml:
            raise InputError(f"cannot pour {self.target_ml:g} mL from a cup that holds {self.start_ml:g} mL")
        capacity = capacity_ml(self.cup_height_mm, self.cup_diameter_mm)
        if self.start_ml > 2 * capacity:
            raise InputError(
                f"{self.start_ml:g} mL does not fit in a cup {self.cup_height_mm:g} mm high and "
                f"{self.cup_diameter_mm:g} mm wide, which takes about {capacity:.0f} mL"
            )


@dataclass(frozen=True)
class PourProgress:
    seconds: float
    angle: float  # rad
    poured_ml: float
    target_ml: float


@dataclass(frozen=True)
class Trace:
    """One row for each tick of the loop."""

    seconds: Floats  # since the pour was asked for
    angle: Floats  # rad, as the servo reports it
    grams: Floats  # tared and free of spikes; held between readings


@dataclass(frozen=True)
class PourResult:
    poured_ml: float  # by the scale; its last sound figure if it failed or the receiver was lifted
    seconds: float  # from the tare until the cup is upright and the scale has settled
    failure: Failure | None
    detail: str
    trace: Trace
