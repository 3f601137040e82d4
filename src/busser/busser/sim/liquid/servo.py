"""A position servo: command delay, speed steps, limited acceleration, encoder steps and backlash."""

import math
from dataclasses import dataclass

import numpy as np

from busser.arrays import compiled
from busser.sim.liquid.records import Record, advance, record_type


@dataclass(frozen=True)
class ServoModel:
    """The defaults' steps are an MX-64's."""

    delay: float = 0.015  # s
    response: float = 0.03  # s, the position loop's time constant
    top_speed: float = 6.0  # rad/s
    acceleration: float = 30.0  # rad/s²
    speed_step: float = math.radians(1.37)
    angle_step: float = math.tau / 4096
    backlash: float = 0.005  # rad


SERVO = record_type((ServoModel,), "goal limit shaft speed angle tilt")


@compiled
def step_servo(it: Record, dt: float) -> None:
    """Chase `goal` at up to `limit`. Afterwards `angle` is what the encoder says and `tilt` is the cup's."""
    gap = it.angle_step * np.rint(advance(it, dt, it.goal, it.delay) / it.angle_step) - it.shaft
    limit = min(it.speed_step * max(np.rint(it.limit / it.speed_step), 1.0), it.top_speed)
    wanted = min(abs(gap) / max(it.response, dt), math.sqrt(2 * it.acceleration * abs(gap)), limit)
    change = math.copysign(wanted, gap) - it.speed
    it.speed += min(max(change, -it.acceleration * dt), it.acceleration * dt)
    it.shaft += it.speed * dt
    it.angle = it.angle_step * np.rint(it.shaft / it.angle_step)
    it.tilt = min(max(it.tilt, it.shaft - it.backlash / 2), it.shaft + it.backlash / 2)
