"""Keeps the cup from tipping on when nothing reaches the scale."""

import math

from busser.errors import Failure, SkillError
from busser.skills.pour.cylinder import latest_tilt
from busser.skills.pour.request import PourRequest

BLIND_TILT = 0.4  # rad that the cup may turn past where the weight last rose
WAIT_AT_CEILING = 1.5  # s
WAIT_ANYWHERE = 25.0  # s


class FlowWatch:
    """`ceiling` is the greatest tilt that the flow seen so far justifies."""

    def __init__(self, request: PourRequest, now: float, grams: float, last_tilt: float | None) -> None:
        self._request = request
        self._grams = grams
        self._rose_at = self._below_ceiling_at = now
        self._has_flowed = last_tilt is not None
        latest = latest_tilt(request.start_ml, request.cup_height_mm, request.cup_diameter_mm)
        self.ceiling = min(request.max_tilt, float(latest) if last_tilt is None else last_tilt + BLIND_TILT)

    def update(self, now: float, angle: float, grams: float, resolution: float) -> None:
        if grams > self._grams + resolution:
            self._grams, self._rose_at, self._below_ceiling_at = grams, now, now
            # A first few grams may be a knock or a drip, so they never lower the ceiling.
            self._has_flowed |= grams > 5 * resolution
            ceiling = angle + BLIND_TILT if self._has_flowed else max(self.ceiling, angle + BLIND_TILT)
            self.ceiling = min(self._request.max_tilt, ceiling)
        if angle < self.ceiling - 0.07:
            self._below_ceiling_at = now
        tilt = f"{math.degrees(angle):.0f}°"
        if now - self._below_ceiling_at > WAIT_AT_CEILING:
            if self._has_flowed and angle > min(math.pi / 2, self._request.max_tilt - 0.07):
                raise SkillError(Failure.NOT_ENOUGH_LIQUID, f"the cup gives no more at {tilt}")
            raise SkillError(
                Failure.NO_FLOW, f"nothing reaches the scale at {tilt}; the cup is empty or the stream misses"
            )
        if now - self._rose_at > WAIT_ANYWHERE:
            raise SkillError(Failure.NO_FLOW, f"nothing has reached the scale for {WAIT_ANYWHERE:.0f} s")
