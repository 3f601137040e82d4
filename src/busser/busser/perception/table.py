"""The support surface: finding it among a frame's planes, following it, and the frame that it defines.

A plane is fitted as inverse depth, 1/z = c . (x/z, y/z, 1). Range noise then falls on the left side
alone, so least squares is unbiased. Fits use the means of small tiles, in which a tray that hides in
the noise of single pixels stands out.
"""

from dataclasses import dataclass

import numpy as np

from busser.arrays import Floats, Mask, compiled
from busser.perception.cloud import Cloud
from busser.perception.surface import MAD_TO_SIGMA

TILE = 4  # pixels a side
LEAST_TILES = 12
MOST_PLANES = 5
TRIALS = 48  # hypotheses for each plane
ON_PLANE = 0.012  # range error, as a share of the range, within which a tile supports a hypothesis
CAPTURE = 0.02  # the same, for the tiles from which a fit starts
PARALLEL = np.cos(np.radians(20))
TABLE_OVER_FLOOR = 0.3  # m; a level plane that is nearer than this to the one below is an object's top
LEAST_NOISE = 3e-4  # m


@dataclass(frozen=True)
class Plane:
    """Height above it is `points @ normal + offset`, in the optical frame."""

    normal: Floats  # (3,) unit, towards the camera's side
    offset: float  # m, the camera's height
    noise: float  # m, robust sigma of the heights of the pixels on it


def find_table(cloud: Cloud, up: Floats | None = None) -> Plane | None:
    """The surface on which things stand, or None. `up` is a rough up direction in the optical frame."""
    tiles = _tiles(cloud.points, ignored(cloud, None))
    fits, counts = _planes(tiles)
    if not len(fits):
        return None
    offsets = 1 / np.linalg.norm(fits, axis=1)
    normals = -fits * offsets[:, None]
    if up is None:  # of the large planes, the one that faces the top of the image most is no wall
        large = counts >= 0.2 * counts.max()
        up = normals[np.argmax(np.where(large, -normals[:, 1] + 0.5 * counts / counts.max(), -np.inf))]
    level = np.flatnonzero(normals @ up > PARALLEL * np.linalg.norm(up))
    if not level.size:
        return None
    best = level[np.argmax(counts[level])]
    for other in level[np.argsort(-counts[level], kind="stable")]:
        if offsets[best] - offsets[other] > TABLE_OVER_FLOOR and counts[other] >= 0.06 * len(tiles):
            best = other  # the larger one was the floor
    for other in level:
        if 0.01 < offsets[other] - offsets[best] < TABLE_OVER_FLOOR and counts[other] >= 0.4 * counts[best]:
            best = other  # the larger one was the top of a box or a tray
    return _settle(cloud, tiles, fits[best])


def refine_table(cloud: Cloud, plane: Plane, ignore: Mask | None = None) -> Plane | None:
    """`plane` fitted again to this cloud, or None if the cloud no longer shows it."""
    return _settle(cloud, _tiles(cloud.points, ignored(cloud, ignore)), -plane.normal / plane.offset)


def table_frame(plane: Plane, base_from_camera: Floats | None = None) -> Floats:
    """`table_from_camera` (4, 4), with z up and z = 0 on the plane.

    A rough `base_from_camera` is levelled by the least rotation about the camera's centre, keeping its x,
    y and heading. Without it, the origin is under the camera and x points ahead.
    """
    pose = np.eye(4)
    if base_from_camera is None:
        ahead = np.cross(plane.normal, [1.0, 0.0, 0.0])  # square to the image's rows
        if abs(plane.normal[0]) > 0.7:  # the camera lies on its side
            ahead = np.array([0.0, 0.0, 1.0]) - plane.normal[2] * plane.normal
        ahead /= np.linalg.norm(ahead)
        pose[:3, :3] = ahead, np.cross(plane.normal, ahead), plane.normal
    else:
        x, y, z = base_from_camera[:3, :3] @ plane.normal
        turn = np.array([[0, 0, -x], [0, 0, -y], [x, y, 0]])  # Rodrigues, from the normal to +z
        pose[:3, :3] = (np.eye(3) + turn + turn @ turn / (1 + z)) @ base_from_camera[:3, :3]
        pose[:2, 3] = base_from_camera[:2, 3]
    pose[2, 3] = plane.offset
    return pose


def ignored(cloud: Cloud, ignore: Mask | None) -> Mask:
    """An optional mask as compiled code takes it."""
    if ignore is None:
        return np.zeros(cloud.points.shape[:2], bool)
    return np.ascontiguousarray(ignore, bool).reshape(cloud.points.shape[:2])


def _settle(cloud: Cloud, tiles: Floats, start: Floats) -> Plane | None:
    fit, on_plane = _fit(tiles, np.asarray(start, float), 8)
    if np.count_nonzero(on_plane) < max(LEAST_TILES, 0.03 * len(tiles)):
        return None
    offset = 1 / float(np.linalg.norm(fit))
    rows, columns = tiles[on_plane, 3:].astype(int).T
    heights = offset * (1 - cloud.points[rows + 1, columns + 1] @ fit)
    heights = np.abs(heights[np.isfinite(heights)])
    if not heights.size:
        return None
    return Plane(-fit * offset, offset, max(MAD_TO_SIGMA * float(np.median(heights)), LEAST_NOISE))


@compiled
def _tiles(points: Floats, ignore: Mask) -> Floats:
    """(n, 5): mean x/z, y/z and 1/z, then first row and column, of each tile that is mostly valid."""
    h, w = ignore.shape
    tiles = np.empty(((h // TILE) * (w // TILE), 5))
    n = 0
    for row in range(0, h - TILE + 1, TILE):
        for column in range(0, w - TILE + 1, TILE):
            x = y = inverse = 0.0
            count = 0
            for v in range(row, row + TILE):
                for u in range(column, column + TILE):
                    if points[v, u, 2] > 0 and not ignore[v, u]:
                        each = 1 / points[v, u, 2]
                        x += points[v, u, 0] * each
                        y += points[v, u, 1] * each
                        inverse += each
                        count += 1
            if 2 * count >= TILE * TILE:
                tiles[n, 0], tiles[n, 1], tiles[n, 2] = x / count, y / count, inverse / count
                tiles[n, 3], tiles[n, 4] = row, column
                n += 1
    return tiles[:n]


@compiled
def _errors(tiles: Floats, fit: Floats) -> Floats:
    """How far each tile is from the plane along its ray, as a share of its range."""
    errors = np.empty(len(tiles))
    for i in range(len(tiles)):
        errors[i] = abs(1 - (fit[0] * tiles[i, 0] + fit[1] * tiles[i, 1] + fit[2]) / tiles[i, 2])
    return errors


@compiled
def _least_squares(tiles: Floats, weights: Floats) -> Floats:
    """Not finite where the tiles lie on one line of the image."""
    total = x = y = w = xx = xy = yy = xw = yw = 0.0
    for i in range(len(tiles)):
        a, b, c, weight = tiles[i, 0], tiles[i, 1], tiles[i, 2], weights[i]
        total, x, y, w = total + weight, x + weight * a, y + weight * b, w + weight * c
        xx, xy, yy = xx + weight * a * a, xy + weight * a * b, yy + weight * b * b
        xw, yw = xw + weight * a * c, yw + weight * b * c
    xx, xy, yy = xx - x * x / total, xy - x * y / total, yy - y * y / total
    xw, yw = xw - x * w / total, yw - y * w / total
    determinant = xx * yy - xy * xy
    if not determinant > 1e-6 * (xx + yy) ** 2:
        determinant = np.nan
    along_x, along_y = (xw * yy - yw * xy) / determinant, (yw * xx - xw * xy) / determinant
    return np.array([along_x, along_y, (w - along_x * x - along_y * y) / total])


@compiled
def _fit(tiles: Floats, fit: Floats, rounds: int) -> tuple[Floats, Mask]:
    """Tukey's reweighting, with a scale that follows the tiles on the plane."""
    reach = CAPTURE
    weights = np.zeros(len(tiles))
    for _ in range(rounds):
        errors = _errors(tiles, fit)
        total, count = 0.0, 0
        for i in range(len(tiles)):
            weights[i] = 0.0
            if errors[i] < reach:
                weights[i] = ((1 - (errors[i] / reach) ** 2) / tiles[i, 2]) ** 2
                total, count = total + errors[i], count + 1
        fit = _least_squares(tiles, weights)
        reach = min(max(4.5 * total / max(count, 1), 0.002), 2 * CAPTURE)  # 3.6 sigma
    return fit, _errors(tiles, fit) < reach


@compiled
def _planes(tiles: Floats) -> tuple[Floats, Floats]:
    """The largest planes in turn, (n, 3), and the tiles on each. Triples come from a fixed sequence."""
    fits, counts = np.empty((MOST_PLANES, 3)), np.empty(MOST_PLANES)
    least = max(LEAST_TILES, 0.03 * len(tiles))
    found = 0
    triple, ones = np.empty((3, 5)), np.ones(3)
    while found < MOST_PLANES and len(tiles) >= least:
        jury = tiles[:: 1 + len(tiles) // 300].copy()
        best, best_score = np.full(3, np.nan), 0.0
        for trial in range(1, TRIALS + 1):
            first = int(trial * 0.6180339887 % 1 * len(tiles))
            for corner in range(3):  # beside the first tile, then about 6 rows of tiles from it
                row = tiles[first, 3] + (corner == 2) * TILE * (trial % 2 * 2 - 1) * (2 + trial % 7)
                column = tiles[first, 4] + (corner == 1) * TILE * (trial // 2 % 2 * 2 - 1) * (2 + trial % 11)
                nearest, gap = first, np.inf
                for i in range(len(jury)):
                    if abs(jury[i, 3] - row) + abs(jury[i, 4] - column) < gap:
                        nearest, gap = i, abs(jury[i, 3] - row) + abs(jury[i, 4] - column)
                for axis in range(3):
                    triple[corner, axis] = jury[nearest, axis]
            fit = _least_squares(triple, ones)
            score = 0.0
            for error in _errors(jury, fit):
                if error < ON_PLANE:
                    score += 1 - error / ON_PLANE
            if score > best_score:
                best, best_score = fit, score
        fit = _fit(jury, best, 4)[0]
        rest = np.flatnonzero(~(_errors(tiles, fit) < ON_PLANE))
        if len(tiles) - len(rest) < least:
            break
        fits[found, 0], fits[found, 1], fits[found, 2] = fit[0], fit[1], fit[2]
        counts[found] = len(tiles) - len(rest)
        found += 1
        tiles = tiles[rest]
    return fits[:found], counts[:found]
