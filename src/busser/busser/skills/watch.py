"""Waiting, in a way that notices a cancel or a silent camera."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from busser.devices.clock import Clock
from busser.errors import Failure, SkillError
from busser.perception.scene import Scene

POLL = 0.02  # s


class Scenes(Protocol):
    def latest(self) -> Scene | None:
        """The newest scene, or None before the first."""

    def latest_stamp(self) -> float | None:
        """Its stamp, which a simulator knows without drawing the frame."""


@dataclass(frozen=True)
class Watch:
    """Made when a goal starts; every wait of that goal goes through it."""

    clock: Clock
    scenes: Scenes
    stale_after: float  # s
    cancelled: Callable[[], bool] = lambda: False

    def check(self) -> None:
        if self.cancelled():
            raise SkillError(Failure.CANCELLED, "stopped on request")
        stamp = self.scenes.latest_stamp()
        if stamp is None:
            raise SkillError(Failure.CAMERA_SILENT, "no depth frame has arrived")
        age = self.clock.now() - stamp
        if abs(age) > self.stale_after:
            raise SkillError(Failure.CAMERA_SILENT, f"the newest depth frame is {age:.2f} s old")

    def until(self, done: Callable[[], bool]) -> None:
        self.check()
        while not done():
            self.clock.sleep(POLL)
            self.check()

    def pause(self, seconds: float) -> None:
        end = self.clock.now() + seconds
        self.until(lambda: self.clock.now() >= end)

    def look(self, frames: int = 1) -> list[Scene]:
        """Scenes from `frames` different frames, all taken after this call."""
        scenes: list[Scene] = []
        after = self.clock.now()

        def arrived() -> bool:
            return (self.scenes.latest_stamp() or 0.0) > after

        while len(scenes) < frames:
            self.until(arrived)
            scene = self.scenes.latest()
            if scene is None or scene.table_from_camera is None:
                raise SkillError(Failure.TABLE_NOT_SEEN, "the depth frame shows no level surface")
            scenes.append(scene)
            after = scene.stamp
        return scenes
