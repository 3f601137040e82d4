"""Speeds turned into short position goals, so that a dead host leaves nothing turning."""

import math

from busser.devices.servo import Servo
from busser.errors import Failure, SkillError
from busser.skills.pour.controller import BACK

MAX_SPEED = 1.6  # rad/s
UPRIGHT = 0.02  # rad
NEARLY_UPRIGHT = 0.08  # rad; a loaded servo may stop this far short
STALE_AFTER = 0.5  # s
STUCK_AFTER = 1.0  # s


def next_goal(goal: float, angle: float, speed: float, dt: float) -> tuple[float, float]:
    """The goal `dt` later, never far from `angle`, and a speed limit that lets the servo keep up.

    The position carries the motion, since a servo rounds slow speeds away.
    """
    if speed == BACK:  # at full speed, then a soft landing that does not slop
        goal, speed = min(goal, angle), -0.3 - 6 * abs(angle)
    speed = min(max(speed, -MAX_SPEED), MAX_SPEED)
    lead = 0.07 + 0.15 * abs(speed)
    goal = min(max(goal + speed * dt, angle - lead), angle + lead)
    return max(goal, 0.0), min(1.2 * abs(speed) + 0.15, MAX_SPEED)


class Tipper:
    def __init__(self, servo: Servo) -> None:
        self._servo = servo
        self._goal: float | None = None
        self._now = 0.0
        self._still_at = (0.0, 0.0)  # when and where it last moved or was at its goal
        self.angle = 0.0

    @property
    def has_moved(self) -> bool:
        return self._goal is not None

    @property
    def is_upright(self) -> bool:
        at_rest = self._now - self._still_at[0] > 0.2
        return self._goal in (None, 0.0) and abs(self.angle) < (NEARLY_UPRIGHT if at_rest else UPRIGHT)

    def update(self, now: float) -> None:
        """Read the angle. Raises `SkillError` if it is stale or does not follow the goals."""
        state = self._servo.state()
        if not now - state.stamp <= STALE_AFTER:
            raise SkillError(Failure.SERVO_FAULT, f"its last angle is {now - state.stamp:.1f} s old")
        self._now, self.angle = now, state.angle
        since, where = self._still_at
        if self._goal is None or abs(self.angle - where) > 0.005:
            self._still_at = now, self.angle
        elif abs(self._goal - self.angle) < (NEARLY_UPRIGHT if self._goal == 0 else 0.065):
            self._still_at = max(since, now - STUCK_AFTER / 2), where
        elif now - since > STUCK_AFTER:
            raise SkillError(Failure.SERVO_FAULT, f"it does not move from {self.angle:.2f} rad")

    def turn(self, speed: float, dt: float, ceiling: float = math.inf) -> None:
        goal, limit = next_goal(self.angle if self._goal is None else self._goal, self.angle, speed, dt)
        self._send(min(goal, ceiling), limit)

    def send_upright(self) -> None:
        """One long goal, for a servo that may still listen although it no longer answers."""
        self._send(0.0, MAX_SPEED / 2)

    def _send(self, goal: float, speed: float) -> None:
        self._goal = goal
        self._servo.move_to(goal, speed)
