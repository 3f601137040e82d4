"""The Mesa SwissRanger SR3000, a continuous-wave time-of-flight camera.

A pixel sums the light of all that it sees as a phasor, amplitude × exp(2πi · range / 7.5 m), and reads
the range from the phase. Flying pixels, noise that grows as amplitude falls, and dropouts all follow.
"""

import numpy as np
from numpy.typing import NDArray

from busser.arrays import Floats
from busser.devices.camera import DepthFrame, Intrinsics

FRAME_RATE = 25.0
INTRINSICS = Intrinsics(width=176, height=144, fx=200.0, fy=200.0, cx=87.5, cy=71.5)
AMBIGUITY_RANGE = 7.5  # m, at 20 MHz

Echo = NDArray[np.complex64]  # (height, width); amplitude 1 is a white wall, square on, at 1 m

_PHASE_PER_METRE = 2 * np.pi / AMBIGUITY_RANGE
_RANGE_NOISE = 0.004  # m at amplitude 1; about 1% of range on the table
_FAINTEST = 0.08  # amplitude under which a pixel drops out
_RANDOM_DROPOUTS = 0.01
_OFFSET = 0.02  # m, at most
_WIGGLE = 0.01  # m, at four periods to the ambiguity range
_DARK_IS_FAR = 0.002  # m for each halving of amplitude
_PIXEL_PATTERN = 0.002  # m


def reflect(ranges: Floats, brightness: Floats) -> Echo:
    """The phasor of surfaces at `ranges` whose reflectivity × cos(incidence) is `brightness`."""
    return (brightness / ranges**2 * np.exp(1j * _PHASE_PER_METRE * ranges)).astype(np.complex64)


class Sr3000:
    """One unit, with biases of its own."""

    def __init__(self, seed: int) -> None:
        self._rng = np.random.default_rng([seed, 3000])
        shape = INTRINSICS.height, INTRINSICS.width
        self._bias = self._rng.uniform(-_OFFSET, _OFFSET) + self._rng.normal(0, _PIXEL_PATTERN, shape)
        self._wiggle_phase = self._rng.uniform(0, 2 * np.pi)
        self._depth_per_range = INTRINSICS.directions(*np.indices(shape)[::-1])[..., 2]

    def measure(self, echo: Echo, stamp: float) -> DepthFrame:
        shot = self._rng.standard_normal((*echo.shape, 2), np.float32).view(np.complex64)[..., 0]
        signal = echo + _RANGE_NOISE * _PHASE_PER_METRE * shot
        amplitude, phase = np.abs(signal), np.angle(signal) % (2 * np.pi)
        ranges = phase / _PHASE_PER_METRE + self._bias + _WIGGLE * np.sin(4 * phase + self._wiggle_phase)
        ranges -= _DARK_IS_FAR * np.log2(amplitude)
        lost = (amplitude < _FAINTEST) | (self._rng.random(echo.shape, np.float32) < _RANDOM_DROPOUTS)
        depth = np.where(lost, np.nan, ranges * self._depth_per_range).astype(np.float32)
        return DepthFrame(depth, INTRINSICS, stamp)
