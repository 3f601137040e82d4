"""A cloud's noise level, and its surfaces with that noise and the flying pixels taken out.

The work is in inverse depth, in which any plane is linear across the image.
"""

from dataclasses import dataclass

import numpy as np

from busser.arrays import Floats, compiled
from busser.devices.camera import Intrinsics

MAD_TO_SIGMA = 1.4826
LEAST_NOISE = 5e-4  # of the range: quantised or filtered depth looks quieter than it is


@dataclass(frozen=True)
class Surface:
    points: Floats  # (h, w, 3) float32, optical frame; NaN where invalid, flying or alone
    noise: float  # sigma of one raw reading, as a share of its range


def clean_surface(points: Floats, intrinsics: Intrinsics) -> Surface:
    inverse = np.full((points.shape[0] + 4, points.shape[1] + 4), np.nan, np.float32)
    inverse[2:-2, 2:-2] = 1 / points[..., 2]
    noise = _relative_noise(inverse)
    step = 2.5 * noise + 2.25 / intrinsics.fx  # noise, and a surface slanted by 66 degrees
    return Surface(_smooth(_drop_flying(inverse, step), points, 3.5 * noise, step), noise)


def _relative_noise(inverse: Floats) -> float:
    rows = inverse[2::4]
    bend = np.abs((rows[:, :-2:2] + rows[:, 2::2]) / rows[:, 1:-1:2] - 2)  # its sigma is sqrt(6) noise
    bend = bend[np.isfinite(bend)]
    return max(MAD_TO_SIGMA * float(np.median(bend)) / 6**0.5, LEAST_NOISE) if bend.size else LEAST_NOISE


@compiled
def _hangs(before2: float, before: float, here: float, after: float, after2: float, step: float) -> bool:
    """Whether `here` is a step from both neighbours, between them, and on no slope that carries on.

    A hole on one side counts as a far background, too faint to read but bright enough to mix in.
    """
    if np.isnan(after):
        return before - here > step * here + (1.5 * (before2 - before) if before2 > before else 0.0)
    if np.isnan(before):
        return after - here > step * here + (1.5 * (after2 - after) if after2 > after else 0.0)
    first, second = here - before, after - here
    if not (first * second > 0 and min(abs(first), abs(second)) > step * here):
        return False
    sign = 1.0 if first > 0 else -1.0
    lead_in, lead_out = sign * (before - before2), sign * (after2 - after)
    slope = min(lead_in, lead_out) if lead_in > 0 and lead_out > 0 else 0.0
    return min(abs(first), abs(second)) > step * here + 1.5 * slope


@compiled
def _drop_flying(w: Floats, step: float) -> Floats:
    kept = w.copy()
    for v in range(2, w.shape[0] - 2):
        for u in range(2, w.shape[1] - 2):
            across = _hangs(w[v, u - 2], w[v, u - 1], w[v, u], w[v, u + 1], w[v, u + 2], step)
            if across or _hangs(w[v - 2, u], w[v - 1, u], w[v, u], w[v + 1, u], w[v + 2, u], step):
                kept[v, u] = np.nan
    return kept


@compiled
def _smooth(w: Floats, points: Floats, bend: float, step: float) -> Floats:
    """Average each pixel with the opposite pairs of neighbours that are in line with it."""
    smooth = np.empty_like(points)
    for v in range(2, w.shape[0] - 2):
        for u in range(2, w.shape[1] - 2):
            here = w[v, u]
            total, count, support = here, 1, 0
            for one, other in (
                (w[v, u - 1], w[v, u + 1]),
                (w[v - 1, u], w[v + 1, u]),
                (w[v - 1, u - 1], w[v + 1, u + 1]),
                (w[v - 1, u + 1], w[v + 1, u - 1]),
            ):
                if abs(one + other - 2 * here) < 2 * bend * here:
                    total += one + other
                    count += 2
                    support += 2
                else:
                    support += int(abs(one - here) < step * here) + int(abs(other - here) < step * here)
            scale = here * count / total if support >= 2 else np.nan
            for axis in range(3):
                smooth[v - 2, u - 2, axis] = points[v - 2, u - 2, axis] * scale
    return smooth
