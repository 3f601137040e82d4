"""The baseline: follow a tapering flow, and stop when the reading will coast to the target."""

import math
from dataclasses import dataclass

from busser.skills.pour.controller import TICK, Attempt, Sample, Steer
from busser.skills.pour.cylinder import gush_ml_per_rad


@dataclass(frozen=True)
class StopEarly:
    coast: float = 0.2  # s of the present flow that is still to show on the scale
    taper: float = 1.3  # s; the flow asked for is what is owed over this
    least_flow: float = 2.0  # mL/s
    most_flow: float = 60.0  # mL/s
    gain: float = 1.5  # on the error in flow
    feed: float = 0.3  # share of the wanted flow that is fed forward
    search: float = 1.2  # s; before any flow, the cup turns fast enough to shed the target in this time
    creep: float = 0.03  # rad/s, the least speed while nothing flows
    smoothing: float = 0.15  # s
    top_ups: int = 2

    def begin(self, attempt: Attempt) -> Steer:
        level = flow = seconds = 0.0

        def steer(sample: Sample) -> float | None:
            nonlocal level, flow, seconds
            dt, seconds = max(sample.seconds - seconds, TICK / 2), sample.seconds
            blend = -math.expm1(-dt / self.smoothing)
            step = blend * (sample.poured_ml - level)
            level += step
            flow += blend * (step / dt - flow)
            if sample.angle < attempt.dry_tilt and level < 3:
                return 0.1 + 5 * float(attempt.dry_tilt - sample.angle)
            owed = attempt.target_ml - level - flow * (self.smoothing + self.coast)
            if owed <= 0:
                return None
            left = attempt.start_ml - level
            slope = float(gush_ml_per_rad(left, attempt.height, attempt.diameter, sample.angle))
            wanted = min(self.most_flow, self.least_flow + owed / self.taper)
            speed = (self.feed * wanted + self.gain * (wanted - flow)) / slope
            return min(
                max(speed, self.creep if flow < 1 else -1.0), self.creep + owed / (self.search * slope), 0.9
            )

        return steer
