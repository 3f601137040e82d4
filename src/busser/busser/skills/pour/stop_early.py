"""The baseline: follow a tapering flow, and stop when the reading will coast to the target."""

import math
from dataclasses import dataclass

from busser.skills.pour.controller import TICK, Attempt, Sample, Steer
from busser.skills.pour.cylinder import gush_ml_per_rad


@dataclass(frozen=True)
class StopEarly:
    """It is told all that the default controller is, and gets the same top-ups."""

    coast: float = 0.078  # s of the present flow that is still to show on the scale
    coast_periods: float = 1.57  # and this many of the scale's periods more, since slow scales lag most
    taper: float = 1.09  # s; the flow asked for is what is owed over this
    least_flow: float = 2.05  # mL/s
    most_flow: float = 88.0  # mL/s
    gain: float = 1.35  # on the error in flow
    feed: float = 0.2  # share of the wanted flow that is fed forward
    search: float = 0.66  # s; the cup turns no faster than would shed what is owed in this time
    creep: float = 0.014  # rad/s, the least speed while nothing flows
    smoothing: float = 0.11  # s
    oil_drip: float = 1.35  # mL left to the drips of a liquid lighter than water
    syrup_drip: float = 10.0  # and of a much heavier one
    top_ups: int = 2

    def begin(self, attempt: Attempt) -> Steer:
        drip = self.oil_drip if attempt.density < 0.97 else self.syrup_drip if attempt.density > 1.15 else 0.0
        target = attempt.target_ml - min(drip, 0.3 * attempt.target_ml)
        ahead = self.smoothing + self.coast + self.coast_periods * attempt.period
        level = flow = seconds = 0.0

        def steer(sample: Sample) -> float | None:
            nonlocal level, flow, seconds
            dt, seconds = max(sample.seconds - seconds, TICK / 2), sample.seconds
            blend = -math.expm1(-dt / self.smoothing)
            step = blend * (sample.poured_ml - level)
            level += step
            flow += blend * (step / dt - flow)
            owed = target - level - flow * ahead
            if owed <= 0:
                return None
            left = attempt.start_ml - level
            slope = float(gush_ml_per_rad(left, attempt.height, attempt.diameter, sample.angle))
            wanted = min(self.most_flow, self.least_flow + owed / self.taper)
            limit = min(
                self.creep + owed / ((self.search + self.coast_periods * attempt.period) * slope), 0.9
            )
            if level < 3 and sample.angle < attempt.dry_tilt:
                return limit + 5 * float(attempt.dry_tilt - sample.angle)
            if level < 3:
                return limit
            speed = (self.feed * wanted + self.gain * (wanted - flow)) / slope
            return min(max(speed, self.creep if flow < 1 else -1.0), limit)

        return steer
