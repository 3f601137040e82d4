"""Depth frames, and the protocol of anything that gives them."""

from dataclasses import dataclass
from typing import Protocol

from busser.arrays import Floats


@dataclass(frozen=True)
class Intrinsics:
    """A pinhole camera, in pixels. Pixel (u, v) looks along ((u - cx) / fx, (v - cy) / fy, 1)."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()  # ROS order: k1 k2 p1 p2 k3 [k4 k5 k6]


@dataclass(frozen=True)
class DepthFrame:
    depth: Floats  # (height, width) float32, m along the optical axis; not finite or 0 where invalid
    intrinsics: Intrinsics
    stamp: float = 0.0  # s


class Camera(Protocol):
    def latest(self) -> DepthFrame | None:
        """The newest frame, or None before the first."""
