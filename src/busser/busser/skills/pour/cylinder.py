"""What the cup would do if it were the cylinder that the user described.

Tilted by θ, a cylinder of height H and diameter D keeps a share of its capacity that depends only on
s = (D / H) tan θ. Lengths are in mm. Every function takes numbers or arrays.
"""

from typing import Any

import numpy as np

_CHORD = np.linspace(0.9999, -1.0, 200)  # where the surface meets the base, in radii from its centre
_SLOPES = np.append(2 / (1 - _CHORD), 0.0)
_WEDGE = 2 / 3 * (1 - _CHORD**2) ** 1.5 - _CHORD * (np.arccos(_CHORD) - _CHORD * np.sqrt(1 - _CHORD**2))
_SHARES = np.append(_WEDGE / (np.pi * (1 - _CHORD)), 1.0)


def capacity_ml(height: Any, diameter: Any) -> Any:
    return np.pi / 4000 * diameter**2 * height


def spill_tilt(volume_ml: Any, height: Any, diameter: Any) -> Any:
    """The tilt in rad at which `volume_ml` reaches the lip."""
    slope = np.interp(volume_ml / capacity_ml(height, diameter), _SHARES, _SLOPES)
    return np.arctan(slope * height / diameter)


def ml_per_rad(volume_ml: Any, height: Any, diameter: Any) -> Any:
    """How much leaves for each radian of tilt, averaged over the next sixth of the cup's capacity."""
    capacity = capacity_ml(height, diameter)
    upper = np.clip(volume_ml, capacity / 6, capacity)
    swept = spill_tilt(upper - capacity / 6, height, diameter) - spill_tilt(upper, height, diameter)
    return capacity / 6 / swept


def gush_ml_per_rad(volume_ml: Any, height: Any, diameter: Any, tilt: Any) -> Any:
    """As `ml_per_rad`, for a cup that has held on up to `tilt`: the later it starts, the harder it gushes."""
    return np.maximum(
        ml_per_rad(volume_ml, height, diameter), 1.2 * volume_ml / np.maximum(1.75 - tilt, 0.35)
    )


def earliest_tilt(volume_ml: Any, height: Any, diameter: Any) -> Any:
    """A tilt at which nothing flows yet, even from a flared cup that is smaller than described."""
    return np.maximum(spill_tilt(1.4 * volume_ml, height, diameter) - 0.1, 0.0)


def latest_tilt(volume_ml: Any, height: Any, diameter: Any) -> Any:
    """A tilt at which even a roomier cup pours. A slender one may be a bottle, whose shoulder holds back."""
    shoulder = 0.4 * np.clip(height / diameter - 1.2, 0.0, 0.8)
    return spill_tilt(0.62 * volume_ml, height, diameter) + 0.2 + shoulder
