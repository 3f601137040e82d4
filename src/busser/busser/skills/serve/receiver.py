"""How much more the glass on the scale can take."""

import math

from busser.config import Glass
from busser.errors import Failure, SkillError
from busser.glasses import outer_radius
from busser.skills.pour.request import PourRequest

_FULLEST = 0.9
_SCALE_ERROR = 5.0  # mL


def usable_ml(glass: Glass) -> float:
    low, high = (outer_radius(glass, height) - glass.wall for height in (glass.floor, glass.height))
    return (
        _FULLEST * 1e6 * math.pi / 3 * (glass.height - glass.floor) * (low * low + low * high + high * high)
    )


class Receiver:
    """Kept from one pour to the next. The lightest that the glass has been is taken as empty."""

    def __init__(self, glass: Glass) -> None:
        self._room, self._empty_grams = usable_ml(glass), math.inf

    def check(self, grams: float, request: PourRequest) -> None:
        """`grams` is what the scale shows with the glass on it."""
        self._empty_grams = min(self._empty_grams, grams)
        held = (grams - self._empty_grams) / request.density
        if held + request.target_ml > self._room + _SCALE_ERROR:
            cause = f"the glass already holds {held:.0f} mL of the {self._room:.0f} that it takes"
            raise SkillError(Failure.INVALID_GOAL, cause)
