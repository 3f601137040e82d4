"""Time as a skill sees it: the robot's own, or a simulator's."""

from typing import Protocol


class Clock(Protocol):
    def now(self) -> float:
        """Seconds, on the time line of every stamp."""

    def sleep(self, seconds: float) -> None:
        """Let about `seconds` pass. It returns promptly even while a simulator is paused."""
