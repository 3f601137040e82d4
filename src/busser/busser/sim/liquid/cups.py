"""Containers, and how much each holds under a level surface at any tilt."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from busser.arrays import Floats, compiled

TILT_STEP = math.radians(1.5)
TILTS = 121
HEADS = np.array([0, 2, 4, 6, 9, 13, 18, 25, 35, 50, 100]) * 1e-3  # m of surface above the lip
_SLICES = 100


@dataclass(frozen=True)
class Cup:
    """The inside of a container: its width at rising heights from the floor to the lip, in m."""

    heights: tuple[float, ...]
    widths: tuple[float, ...]
    square: bool = False  # in section, pouring over one side; otherwise round

    @classmethod
    def cylinder(cls, height: float, diameter: float) -> "Cup":
        return cls((0.0, height), (diameter, diameter))

    @classmethod
    def tapered(cls, height: float, bottom: float, top: float) -> "Cup":
        return cls((0.0, height), (bottom, top))

    @classmethod
    def bottle(cls, height: float, diameter: float, neck: float, shoulder: float = 0.7) -> "Cup":
        """The body reaches the share `shoulder` of the height, and narrows over 70% of the rest."""
        shares = 0.0, shoulder, 0.7 + 0.3 * shoulder, 1.0
        return cls(tuple(height * share for share in shares), (diameter, diameter, neck, neck))

    @property
    def height(self) -> float:
        return self.heights[-1]

    @property
    def diameter(self) -> float:
        """Halfway up, as a user would give it."""
        return float(np.interp(self.height / 2, self.heights, self.widths))

    @property
    def capacity_ml(self) -> float:
        return float(self.table[0, 0])

    @cached_property
    def table(self) -> Floats:
        """mL under the surface, (TILTS, HEADS)."""
        depths = (np.arange(_SLICES) + 0.5) * self.height / _SLICES
        radii = np.interp(self.height - depths, self.heights, self.widths) / 2
        return _integrate(depths, radii, self.widths[-1] / 2, self.square)


# The named cups that both networks train on. The paper gives no size for its red cup, so it is a stand-in.
TRAINING_CUPS = {
    "red": Cup.tapered(0.118, 0.058, 0.090),
    "mug": Cup.cylinder(0.095, 0.078),
    "tumbler": Cup.cylinder(0.140, 0.064),
}


@compiled
def _integrate(depths: Floats, radii: Floats, lip: float, square: bool) -> Floats:
    """Sum slices across the axis. A point x towards the lip and d below the rim is (lip - x) sin θ - d cos θ
    above the lip, so each slice is wet beyond a chord."""
    table = np.zeros((TILTS, len(HEADS)))
    for row in range(TILTS):
        sin, cos = max(math.sin(row * TILT_STEP), 1e-9), math.cos(row * TILT_STEP)
        for column, head in enumerate(HEADS):
            area = 0.0
            for index, radius in enumerate(radii):
                chord = (lip - (head + depths[index] * cos) / sin) / radius
                if chord <= -1:
                    area += (4 if square else math.pi) * radius**2
                elif chord < 1:
                    wet = 2 - 2 * chord if square else math.acos(chord) - chord * math.sqrt(1 - chord**2)
                    area += wet * radius**2
            table[row, column] = area * 2 * depths[0] * 1e6
    return table


@compiled
def _at_tilt(table: Floats, tilt: float, column: int) -> float:
    place = min(max(tilt / TILT_STEP, 0.0), TILTS - 1.000001)
    row = int(place)
    return table[row, column] + (table[row + 1, column] - table[row, column]) * (place - row)


@compiled
def volume_under(table: Floats, tilt: float, head: float) -> float:
    """mL in the cup when its surface stands `head` m above the lip."""
    column = 1
    while column < len(HEADS) - 1 and HEADS[column] < head:
        column += 1
    low, high = _at_tilt(table, tilt, column - 1), _at_tilt(table, tilt, column)
    return low + (high - low) * (head - HEADS[column - 1]) / (HEADS[column] - HEADS[column - 1])


@compiled
def head_of(table: Floats, tilt: float, volume_ml: float) -> float:
    """How far the surface stands above the lip, in m; 0 if it is below."""
    low = _at_tilt(table, tilt, 0)
    if volume_ml <= low:
        return 0.0
    for column in range(1, len(HEADS)):
        high = _at_tilt(table, tilt, column)
        if volume_ml <= high:
            return HEADS[column - 1] + (HEADS[column] - HEADS[column - 1]) * (volume_ml - low) / (high - low)
        low = high
    return HEADS[-1]
