"""The protocol of the one joint that tips a cup: a servo of its own, or an arm's wrist."""

from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True)
class ServoState:
    stamp: float  # s
    angle: float  # rad from where the cup stands upright; positive tips it


class Servo(Protocol):
    """Calls take a few milliseconds at most, and raise `SkillError` on a fault."""

    def state(self) -> ServoState: ...

    def move_to(self, angle: float, speed: float) -> None:
        """Turn towards `angle` at no more than `speed` rad/s, and hold there."""
