"""Time as a skill sees it: the robot's own, or a simulator's."""

import time
from typing import Protocol


class Clock(Protocol):
    def now(self) -> float:
        """Seconds, on the time line of every stamp."""

    def sleep(self, seconds: float) -> None:
        """Let about `seconds` pass. It returns promptly even while a simulator is paused."""


class SteadyClock:
    """Real time, which a change of the system's date does not disturb."""

    def now(self) -> float:
        return time.monotonic()

    def sleep(self, seconds: float) -> None:
        time.sleep(max(seconds, 0.0))
