"""The default controller: an LSTM that gives a speed, and what would be owed if the cup turned back now."""

from pathlib import Path
from typing import Any

import numpy as np

from busser.arrays import Floats
from busser.skills.pour.controller import BACK, TICK, Attempt, Sample, Steer
from busser.skills.pour.cylinder import capacity_ml, gush_ml_per_rad, spill_tilt
from busser.skills.pour.lstm import SHIPPED, Running, Shape, load_weights

SHAPE = Shape(inputs=28, units=48, outputs=2, dense=64)
TICKS_PER_DECISION = 3
DECISION = TICKS_PER_DECISION * TICK  # s
# The outputs are asinh(value / unit): fine near zero, where the pour is won, and coarse far from it.
OUTPUT_UNITS = np.array([0.06, 1.0])  # rad/s, mL
WATCH_SECONDS = 0.85
RESUME_ML = 0.7


class Decisions:
    """The network's inputs, and what its outputs lead to, through one attempt or a batch of them.

    When nothing more is owed the cup starts back, and the network watches the scale catch up. If it then
    finds the pour short it tips again, knowing by now where the flow starts and how late it shows.
    """

    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt
        self._fixed = (
            np.log(attempt.height / attempt.diameter),
            np.log(attempt.diameter / 70),
            np.clip(attempt.density, 0.8, 1.45),
            (attempt.last_tilt > 0) * 1.0,
            np.log(np.clip(attempt.period, 1e-3, 0.15)),
            np.log(0.03 + attempt.noise_ml * np.sqrt(np.minimum(attempt.period / DECISION, 1.0))),
        )
        self._quick = self._slow = self._flow = self._age = self._poured = 0.0 * attempt.target_ml
        self._angles: tuple[Any, Any, Any] | None = None  # the last, and its two running means
        self._speed = self._watched = 0.0 * attempt.target_ml
        self.last_tilt = attempt.last_tilt
        self._slope: Any = np.inf  # mL/rad

    @property
    def is_over(self) -> Any:
        return self._watched > WATCH_SECONDS

    def act(self, angle: Any, outputs: Floats) -> Any:
        """The speed in rad/s, or `BACK`."""
        speed, owed = (np.sinh(outputs) * OUTPUT_UNITS).T
        is_back = owed <= np.where(self._watched > 0, RESUME_ML, 0.0)
        self.last_tilt = np.where(is_back & (self._watched == 0), angle, self.last_tilt)
        self._watched = np.where(is_back, self._watched + DECISION, 0.0)
        self._speed = np.where(is_back, -1.0, speed)
        return np.where(is_back, BACK, speed)

    def look(self, angle: Any, poured: Any, is_fresh: Any) -> Floats:
        """`poured` is the mean of the readings since the last decision."""
        attempt = self._attempt
        last, recent, earlier = self._angles or (angle, angle, angle)
        self._angles = angle, recent + 0.2 * (angle - recent), earlier + 0.06 * (angle - earlier)
        self._age = np.where(is_fresh, 0.0, self._age + DECISION)
        step, self._poured = poured - self._poured, poured
        self._quick = self._quick + 0.4 * (poured - self._quick)
        self._slow = self._slow + 0.15 * (poured - self._slow)
        self._flow = self._flow + 0.3 * (step / DECISION - self._flow)
        owed = attempt.target_ml - poured
        left = attempt.start_ml - self._quick
        cup = attempt.height, attempt.diameter
        self._slope = slope = gush_ml_per_rad(left, *cup, angle)
        columns = (
            np.arcsinh(owed),
            np.arcsinh(attempt.target_ml - self._quick),
            np.clip(owed, -10, 20),
            np.arcsinh(30 * np.maximum(owed, 0.0) / slope),
            np.arcsinh(poured),
            np.arcsinh(step),
            np.arcsinh(self._flow / 3),
            np.minimum(self._flow, 150),
            np.arcsinh(self._quick - self._slow),
            np.minimum(self._age, 0.3),
            angle,
            np.tanh((angle - attempt.dry_tilt) / 0.3),
            angle - spill_tilt(left, *cup),
            np.arcsinh((angle - last) / 0.005),
            np.arcsinh((angle - recent) * slope / 3),
            np.arcsinh((angle - earlier) * slope / 10),
            np.arcsinh(self._speed / OUTPUT_UNITS[0]),
            np.minimum(self._watched, WATCH_SECONDS),
            np.where(self.last_tilt > 0, np.arcsinh((angle - self.last_tilt) / 0.02), 5.0),
            np.log(slope),
            np.clip(left / capacity_ml(*cup), -0.1, 1.2),
            np.tanh(left / 60),
        )
        return np.stack([*columns, *self._fixed], axis=-1)


class _Guarded(Decisions):
    """One attempt on a rig, with margins against physics that training lacked."""

    _greatest = 0.0  # rad

    def act(self, angle: float, outputs: Floats) -> float:
        speed, owed = (np.sinh(outputs) * OUTPUT_UNITS).tolist()
        # A long drip is the least certain part of the estimate, and what is short can still be added.
        unseen = self._attempt.target_ml - self._poured - owed
        owed -= 0.12 * max(unseen - 1.5, 0.0)
        # Some cups shed at once all that a new tilt uncovers, so new tilt comes no faster than is owed.
        last_tilt = float(self.last_tilt)
        self._greatest = max(self._greatest, last_tilt, angle)
        if angle > self._greatest - 0.005 and (self._quick > 2 or last_tilt > 0):
            speed = min(speed, (1.6 + 0.8 * max(owed, 0.0)) / min(self._slope, 300.0))
        speed = float(super().act(angle, np.arcsinh([speed, owed] / OUTPUT_UNITS)))
        self.last_tilt = max(float(self.last_tilt), last_tilt)  # a resumption may end before it pours
        return speed


class Learned:
    top_ups = 2

    def __init__(self, weights: Path | None = None) -> None:
        self._weights = load_weights(weights or SHIPPED / "busser.npz", SHAPE)

    def begin(self, attempt: Attempt) -> Steer:
        network, decisions = Running(self._weights), _Guarded(attempt)
        due = speed = total = poured = 0.0
        readings = 0

        def steer(sample: Sample) -> float | None:
            nonlocal due, speed, total, poured, readings
            total += sample.poured_ml * sample.readings
            readings += sample.readings
            if sample.seconds < due - TICK / 2:
                return speed
            due = max(due + DECISION, sample.seconds + TICK)
            poured = total / readings if readings else poured
            outputs = network.step(decisions.look(sample.angle, poured, readings > 0))
            speed = decisions.act(sample.angle, outputs)
            total, readings = 0.0, 0
            return None if decisions.is_over else speed

        return steer
