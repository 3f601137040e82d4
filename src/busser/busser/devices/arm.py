"""The protocol of an arm with a parallel gripper. No call blocks."""

from dataclasses import dataclass
from typing import Protocol

from busser.arrays import Floats


@dataclass(frozen=True)
class ArmState:
    stamp: float  # s
    joints: Floats  # (n,) rad, in the order of `ArmDescription.joint_names`
    gap: float  # m between the fingers


@dataclass(frozen=True)
class Trajectory:
    """Closely spaced joint positions, to be joined by straight lines from where the arm stands."""

    times: Floats  # (k,) s from the start, rising
    joints: Floats  # (k, n) rad


class Arm(Protocol):
    def state(self) -> ArmState | None:
        """The newest encoder reading, or None before the first."""

    def follow(self, trajectory: Trajectory) -> None:
        """Start along `trajectory`."""

    def stream(self, trajectory: Trajectory) -> None:
        """Replace the motion under way by a short one that nothing waits for."""

    def grip(self, gap: float) -> None:
        """Start moving the fingers to `gap` metres apart. They keep squeezing whatever stops them."""

    def busy(self) -> bool:
        """Whether the arm or the fingers are still under way. Raises `SkillError` on a fault."""

    def halt(self) -> None:
        """Stop the arm where it is. The fingers keep their grip."""
