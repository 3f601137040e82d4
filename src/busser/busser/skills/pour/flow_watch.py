"""Keeps the cup from tipping on when nothing reaches the scale."""

import math

from busser.errors import Failure, SkillError
from busser.skills.pour.cylinder import latest_tilt
from busser.skills.pour.request import PourRequest

BLIND_TILT = 0.28  # rad that the cup may turn past where the weight last rose
WAIT_AT_CEILING = 1.3  # s
WAIT_FOR_FIRST_FLOW = 45.0  # s; a small target is approached slowly
LEAST_FLOW = 0.15  # g/s


class FlowWatch:
    """`ceiling` is the greatest tilt that the flow seen so far justifies."""

    def __init__(self, request: PourRequest, now: float, grams: float, last_tilt: float) -> None:
        self._request = request
        self._grams, self._greatest = grams, last_tilt
        self._rose_at = self._below_ceiling_at = now
        self._has_flowed = last_tilt > 0
        latest = latest_tilt(request.start_ml, request.cup_height_mm, request.cup_diameter_mm)
        self.ceiling = min(request.max_tilt, last_tilt + BLIND_TILT if last_tilt else float(latest))

    def update(self, now: float, angle: float, grams: float, resolution: float) -> None:
        request = self._request
        self._greatest = max(self._greatest, angle)
        if grams > self._grams + resolution:
            self._grams, self._rose_at, self._below_ceiling_at = grams, now, now
            # A first few grams may be a knock or a drip, so they never lower the ceiling.
            self._has_flowed |= grams > 5 * resolution
            ceiling = max(self._greatest + BLIND_TILT, 0.0 if self._has_flowed else self.ceiling)
            self.ceiling = min(request.max_tilt, ceiling)
        if angle < self.ceiling - 0.07:
            self._below_ceiling_at = now
        patience = resolution / LEAST_FLOW if self._has_flowed else WAIT_FOR_FIRST_FLOW
        if now - self._below_ceiling_at <= WAIT_AT_CEILING and now - self._rose_at <= patience:
            return
        tilt = f"{math.degrees(angle):.0f}°"
        if angle > request.max_tilt - 0.07 or grams > 0.75 * request.start_ml * request.density:
            raise SkillError(Failure.NOT_ENOUGH_LIQUID, f"the cup gives no more at {tilt}")
        raise SkillError(
            Failure.NO_FLOW, f"nothing reaches the scale at {tilt}: the cup is empty or the stream misses"
        )
