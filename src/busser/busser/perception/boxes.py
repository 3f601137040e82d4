"""The arm as boxes, cast along the camera's rays and compared with its ranges.

Boxes are `frames` (k, 4, 4), each at its box's centre in the table frame, and `halves` (k, 3).
"""

import numpy as np

from busser.arrays import Floats, Mask, compiled
from busser.perception.view import View, project

_SEEN_THROUGH = 0.6  # what a sample that the camera sees past costs, where one that it sees earns 1
_HALO = 0.015  # m


@compiled
def inside_boxes(view: View, frames: Floats, halves: Floats, lowest: float) -> Mask:
    inside = np.zeros(view.ranges.shape, np.bool_)
    for v in range(view.ranges.shape[0]):
        for u in range(view.ranges.shape[1]):
            if not view.points[v, u, 2] > lowest:
                continue
            for k in range(len(frames)):
                x, y = view.points[v, u, 0] - frames[k, 0, 3], view.points[v, u, 1] - frames[k, 1, 3]
                z = view.points[v, u, 2] - frames[k, 2, 3]
                for axis in range(3):
                    local = frames[k, 0, axis] * x + frames[k, 1, axis] * y + frames[k, 2, axis] * z
                    if abs(local) > halves[k, axis]:
                        break
                else:
                    inside[v, u] = True
                    break
    return inside


@compiled
def _enter(starts: Floats, frames: Floats, halves: Floats, margin: float, ray: Floats) -> float:
    """Where a ray first meets the boxes, grown by `margin`; `starts` is its origin in each box's frame."""
    nearest = np.inf
    for k in range(len(frames)):
        enter, leave = 0.0, nearest
        for axis in range(3):
            rate = 1 / (
                frames[k, 0, axis] * ray[0] + frames[k, 1, axis] * ray[1] + frames[k, 2, axis] * ray[2]
            )
            middle, half = -starts[k, axis] * rate, (halves[k, axis] + margin) * abs(rate)
            enter, leave = max(enter, middle - half), min(leave, middle + half)
        if enter < leave:
            nearest = enter
    return nearest


@compiled
def visible_samples(eye: Floats, frames: Floats, halves: Floats, count: int) -> tuple[Floats, Floats]:
    """(n, 3) points on the boxes and (m, 3) just outside their outline, spread evenly as seen from `eye`."""
    centre, radius = np.zeros(3), 0.0
    for k in range(len(frames)):
        centre += frames[k, :3, 3] / len(frames)
    starts = np.empty((len(frames), 3))
    for k in range(len(frames)):
        radius = max(radius, float(np.linalg.norm(frames[k, :3, 3] - centre) + np.linalg.norm(halves[k])))
        for axis in range(3):
            starts[k, axis] = (frames[k, :3, axis] * (eye - frames[k, :3, 3])).sum()
    ahead = centre - eye
    right = np.cross(ahead, np.array([0.1, 0.0, 1.0]))
    down = np.cross(ahead, right)
    right, down = right * radius / np.linalg.norm(right), down * radius / np.linalg.norm(down)
    surface, halo, ray = np.empty((count, 3)), np.empty((count, 3)), np.empty(3)
    on = beside = 0
    for i in range(count):  # the R2 sequence, which has no grid to beat against the pixels
        a, b = 2 * (i * 0.7548776662 % 1) - 1, 2 * (i * 0.5698402910 % 1) - 1
        for axis in range(3):
            ray[axis] = ahead[axis] + a * right[axis] + b * down[axis]
        near = _enter(starts, frames, halves, _HALO, ray)
        if near < np.inf:
            hit = _enter(starts, frames, halves, 0.0, ray)
            for axis in range(3):
                surface[on, axis] = eye[axis] + hit * ray[axis]
                halo[beside, axis] = eye[axis] + near * ray[axis] + _HALO * ray[axis] / np.linalg.norm(ahead)
            on, beside = on + (hit < np.inf), beside + (hit == np.inf)
    return surface[:on], halo[:beside]


@compiled
def match(view: View, samples: Floats, x: float, y: float, z: float) -> float:
    """How well the ranges show `samples` shifted by (x, y, z): up to 1 where they are, else 0 or less."""
    h, w = view.ranges.shape
    total = 0.0
    for i in range(len(samples)):
        px, py, pz = samples[i, 0] + x, samples[i, 1] + y, samples[i, 2] + z
        u, v, depth = project(view, px, py, pz)
        if depth > 0 and -0.5 < u < w - 0.5 and -0.5 < v < h - 0.5:
            expected = np.sqrt(
                (px - view.pose[0, 3]) ** 2 + (py - view.pose[1, 3]) ** 2 + (pz - view.pose[2, 3]) ** 2
            )
            error = (view.ranges[int(v + 0.5), int(u + 0.5)] - expected) / (4 * view.noise * expected)
            if abs(error) < 1:
                total += 1 - error * error
            elif error > 0:
                total -= _SEEN_THROUGH * min(error - 1, 1.0)
    return total / max(len(samples), 1)


@compiled
def contrast(view: View, surface: Floats, halo: Floats, x: float, y: float, z: float) -> float:
    """The match, less that of the halo: a wall matches any flat shape, but matches beside it too."""
    return match(view, surface, x, y, z) - 0.7 * max(match(view, halo, x, y, z), 0.0)


@compiled
def search(view: View, surface: Floats, halo: Floats, reach: float, step: float) -> Floats:
    """The best shift on a grid within `reach`."""
    best, shift = -np.inf, np.zeros(3)
    offsets = np.arange(-int(reach / step), int(reach / step) + 1) * step
    for x in offsets:
        for y in offsets:
            for z in offsets:
                if x * x + y * y + z * z <= reach * reach:
                    score = match(view, surface, x, y, z)
                    if score > best:
                        score = contrast(view, surface, halo, x, y, z)
                    if score > best:
                        best, shift[0], shift[1], shift[2] = score, x, y, z
    return shift


@compiled
def climb(view: View, samples: Floats, shift: Floats) -> float:
    """Move `shift` to the nearest peak of the match, along the camera's own axes, and return that."""
    best = match(view, samples, shift[0], shift[1], shift[2])
    step = 0.004
    while step > 0.0004:
        improved = False
        for move in range(6):
            moved = shift + (move % 2 * 2 - 1) * step * view.pose[:3, move // 2]
            score = match(view, samples, moved[0], moved[1], moved[2])
            if score > best:
                best, improved = score, True
                for axis in range(3):
                    shift[axis] = moved[axis]
        if not improved:
            step /= 2
    return best
