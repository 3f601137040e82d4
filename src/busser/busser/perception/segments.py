"""The things that stand on the table, as a label image and as measurements."""

from dataclasses import dataclass

import numpy as np

from busser.arrays import Floats, Ints, Mask, compiled
from busser.perception.cloud import Cloud
from busser.perception.table import Plane, ignored

LEAST_HEIGHT = 0.004  # m
LEAST_PIXELS = 20
STRAY = 0.02  # the share of a segment's pixels that its measurements leave out at each end


@dataclass(frozen=True)
class Segment:
    """What the camera sees of one thing, in the table frame, in metres."""

    label: int
    pixels: int  # of the cloud's grid
    position: Floats  # (3,) centre of its footprint, on the table
    radius: float  # of the upright cylinder that holds it
    bottom: float
    top: float
    length: float  # of the smallest rectangle around its footprint
    width: float


def label_segments(cloud: Cloud, plane: Plane, ignore: Mask | None = None) -> Ints:
    """(h, w) int32: 0 for the table, the background and `ignore`; things are numbered from 1."""
    points = cloud.surface.points
    heights = points @ plane.normal.astype(np.float32) + np.float32(plane.offset)
    raised = (heights > max(LEAST_HEIGHT, 2.5 * plane.noise)) & ~ignored(cloud, ignore)
    labels = _components(points, raised, 2.5 * cloud.surface.noise + 3 / cloud.intrinsics.fx)
    keep = np.bincount(labels.ravel()) >= LEAST_PIXELS
    keep[0] = False
    return (np.cumsum(keep) * keep).astype(np.int32)[labels]


@compiled
def _components(points: Floats, raised: Mask, step: float) -> Ints:
    h, w = raised.shape
    labels = np.zeros((h, w), np.int32)
    stack = np.empty(h * w, np.int64)
    count = 0
    for seed in range(h * w):
        if not raised[seed // w, seed % w] or labels[seed // w, seed % w]:
            continue
        count += 1
        labels[seed // w, seed % w], stack[0], size = count, seed, 1
        while size:
            size -= 1
            v, u = stack[size] // w, stack[size] % w
            for i, j in ((v - 1, u), (v + 1, u), (v, u - 1), (v, u + 1)):
                fresh = 0 <= i < h and 0 <= j < w and raised[i, j] and not labels[i, j]
                if fresh and abs(points[i, j, 2] / points[v, u, 2] - 1) < step:
                    labels[i, j], stack[size], size = count, i * w + j, size + 1
    return labels


_TURNS = np.radians(np.arange(0, 180, 7.5))
_DIRECTIONS = np.column_stack([np.cos(_TURNS), np.sin(_TURNS)])


def describe_segments(cloud: Cloud, labels: Ints, table_from_camera: Floats) -> list[Segment]:
    """One `Segment` for each label that has points, in the order of the labels."""
    points = cloud.surface.points.reshape(-1, 3)
    where = np.flatnonzero((labels.ravel() > 0) & np.isfinite(points[:, 2]))
    where = where[np.argsort(labels.ravel()[where], kind="stable")]
    names, starts = np.unique(labels.ravel()[where], return_index=True)
    placed = points[where] @ table_from_camera[:3, :3].T + table_from_camera[:3, 3]
    pixels = np.bincount(labels.ravel())
    return [
        _describe(int(name), int(pixels[name]), own)
        for name, own in zip(names, np.split(placed, starts[1:]), strict=False)
    ]


def _describe(label: int, pixels: int, points: Floats) -> Segment:
    points = points[:: 1 + len(points) // 400]
    stray = int(STRAY * len(points))
    along = np.sort(_DIRECTIONS @ points[:, :2].T)
    low, high = along[:, stray], along[:, -1 - stray]
    half = len(_TURNS) // 2
    best = int(np.argmin((high - low)[:half] * (high - low)[half:]))
    sides = [best, best + half]
    centre = (low + high)[sides] / 2 @ _DIRECTIONS[sides]
    radius = np.sort(np.hypot(*(points[:, :2] - centre).T))[-1 - stray]
    heights = np.sort(points[:, 2])
    width, length = sorted((high - low)[sides].tolist())
    bottom, top = float(heights[stray]), float(heights[-1 - stray])
    return Segment(label, pixels, np.append(centre, 0.0), float(radius), bottom, top, length, width)
