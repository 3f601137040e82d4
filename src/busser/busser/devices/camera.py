"""Depth frames, as every camera and recording gives them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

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

    def directions(self, u: ArrayLike, v: ArrayLike) -> Floats:
        """(..., 3) unit vectors through pixels, leaving distortion aside."""
        x, y = (np.asarray(u) - self.cx) / self.fx, (np.asarray(v) - self.cy) / self.fy
        return np.stack((x, y, np.ones_like(x)), axis=-1) / np.sqrt(1 + x * x + y * y)[..., None]


@dataclass(frozen=True)
class DepthFrame:
    depth: Floats  # (height, width) float32, m along the optical axis; not finite or 0 where invalid
    intrinsics: Intrinsics
    stamp: float = 0.0  # s
