"""The things that stand on the table, as a label image and as measurements."""

from dataclasses import dataclass

import numpy as np

from busser.arrays import Floats, Ints, Mask, compiled
from busser.devices.camera import DepthFrame
from busser.perception.cloud import Cloud, enlarge_labels, make_cloud, place
from busser.perception.joins import join_pieces
from busser.perception.patches import convex_pieces
from busser.perception.table import AROUND, Plane, find_table, ignored, table_frame, table_outline

LOW, HIGH = 0.003, 0.008  # m above a quiet table: where a thing's foot starts, and what it must reach
LEAST_PIXELS = 20
EDGE = 0.1  # m past the table that is seen, within which a thing may still stand on it
BELOW_VIEW = 0.2  # m of table that is assumed on the camera's side, for things whose foot is out of view
WOBBLE = 0.6  # of the table's noise: stereo's errors come in waves, which neighbouring pixels share
WALL = 0.35  # m, the least length of one
BORDER = 0.08  # of the image's width: rectified frames are empty that far in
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


@dataclass(frozen=True)
class Segmentation:
    cloud: Cloud
    plane: Plane | None
    grid_labels: Ints  # at the size of the cloud
    labels: Ints  # at the size of the frame


def segment_frame(frame: DepthFrame) -> Segmentation:
    """Everything from a depth image to labels, with nothing known beforehand."""
    cloud = make_cloud(frame)
    plane = find_table(cloud)
    labels = np.zeros(cloud.points.shape[:2], np.int32) if plane is None else label_segments(cloud, plane)
    return Segmentation(cloud, plane, labels, enlarge_labels(labels, cloud, frame))


def label_segments(cloud: Cloud, plane: Plane, ignore: Mask | None = None) -> Ints:
    """(h, w) int32: 0 for the table, the background and `ignore`; things are numbered from 1."""
    placed = place(cloud.surface.points, table_frame(plane))
    high = max(HIGH, 4.5 * plane.noise)
    raised = _raised(placed, ignored(cloud, ignore), max(LOW, 2 * plane.noise), high)
    labels = np.zeros(raised.shape, np.int32)
    rows, columns = np.flatnonzero(raised.any(axis=1)), np.flatnonzero(raised.any(axis=0))
    if not rows.size:
        return labels
    window = np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    inverse, focal = 1 / cloud.surface.points[window][..., 2], float(cloud.intrinsics.fx)
    noise = max(cloud.surface.noise, WOBBLE * plane.noise / plane.offset)
    obliquity = float(np.hypot(*plane.normal[:2]))
    pieces = convex_pieces(
        inverse, raised[window].copy(), focal, noise, obliquity / max(-plane.normal[2], 1e-3)
    )
    labels[window] = join_pieces(pieces, inverse, placed[window].copy(), focal, noise)
    outline = table_outline(cloud, placed, plane.noise) + BELOW_VIEW * obliquity * np.maximum(
        -AROUND[:, 0], 0
    )
    keep = _on_table(labels, placed, outline, max(HIGH, 6 * plane.noise))
    return (np.cumsum(keep) * keep).astype(np.int32).take(labels)


@compiled
def _raised(placed: Floats, ignore: Mask, low: float, high: float) -> Mask:
    """Pixels above `high`, and those above `low` beside them: a thing's foot, but no warp in the table."""
    h, w = ignore.shape
    raised = np.zeros((h, w), np.bool_)
    for v in range(h):
        for u in range(w):
            if placed[v, u, 2] > low and not ignore[v, u]:
                raised[v, u] = placed[v, u, 2] > high
                if not raised[v, u]:
                    for i in range(max(v - 1, 0), min(v + 2, h)):
                        for j in range(max(u - 1, 0), min(u + 2, w)):
                            raised[v, u] |= placed[i, j, 2] > high and not ignore[i, j]
    return raised


@compiled
def _on_table(things: Ints, placed: Floats, outline: Floats, least_top: float) -> Mask:
    """Which numbers are things on the table, and no specks, walls or furniture beyond it.

    A thing may hide the table's edge, so it may lie a little outside `outline`. What lies along that
    edge, is long and runs out of the image is a wall.
    """
    h, w = things.shape
    count = things.max() + 1
    sizes, inside, beside, cut = np.zeros(count), np.zeros(count), np.zeros(count), np.zeros(count, np.bool_)
    least, most = np.full((count, 3), np.inf), np.full((count, 3), -np.inf)
    for v in range(h):
        for u in range(w):
            thing = things[v, u]
            if not thing:
                continue
            sizes[thing] += 1
            if sizes[thing] % 3 == 1:
                outside = -np.inf
                for k in range(len(AROUND)):
                    along = placed[v, u, 0] * AROUND[k, 0] + placed[v, u, 1] * AROUND[k, 1]
                    outside = max(outside, along - outline[k])
                inside[thing] += 3 * (outside < -EDGE / 2)
                beside[thing] += 3 * (outside < EDGE)
                cut[thing] |= min(v, u, w - 1 - u) < BORDER * w
                for axis in range(3):
                    least[thing, axis] = min(least[thing, axis], placed[v, u, axis])
                    most[thing, axis] = max(most[thing, axis], placed[v, u, axis])
    long = np.hypot(most[:, 0] - least[:, 0], most[:, 1] - least[:, 1]) > WALL
    over = np.where(cut & long, inside, beside) > 0.3 * sizes
    return (sizes >= LEAST_PIXELS) & (most[:, 2] > least_top) & over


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
