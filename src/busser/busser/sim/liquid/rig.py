"""The one-servo rig in lockstep: time passes only while the skill sleeps."""

import math

from busser.devices.servo import ServoState
from busser.sim.liquid.flow import Pouring
from busser.sim.liquid.records import records
from busser.sim.liquid.scale import ScaleModel, SimulatedScale
from busser.sim.liquid.servo import SERVO, ServoModel, step_servo

RECEIVER_GRAMS = 182.37
_STEP = 1 / 120  # s


class Rig:
    """A `Servo` and a `Clock`, with a `scale`: `pour(request, rig, rig.scale, rig)`."""

    def __init__(self, pouring: Pouring, scale: ScaleModel, servo: ServoModel, seed: int = 0) -> None:
        self.pouring = pouring
        self._servo = records(SERVO, 1, servo)[0]
        self.scale = SimulatedScale(scale, self, lambda: RECEIVER_GRAMS + pouring.force_grams, seed)

    def now(self) -> float:
        return float(self._servo["time"])

    def sleep(self, seconds: float) -> None:
        steps = math.ceil(seconds / _STEP * 0.999)
        for _ in range(steps):
            step_servo(self._servo, seconds / steps)
            self.pouring.step(seconds / steps, self._servo["tilt"])

    def state(self) -> ServoState:
        return ServoState(self.now(), float(self._servo["angle"]))

    def move_to(self, angle: float, speed: float) -> None:
        self._servo["goal"], self._servo["limit"] = angle, speed
