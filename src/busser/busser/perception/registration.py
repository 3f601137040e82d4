"""Where the arm stands in the table frame, learnt from where its hand is seen."""

import numpy as np

from busser.arrays import Floats
from busser.geometry import about_z, apply, pose

_VOXEL = 0.05  # m; one sighting is kept for each, so that a long wait outweighs nothing
_YAW_PRIOR = (0.005 / np.radians(4)) ** 2  # m²: (error of a sighting / error of the configured heading)²
_BUMPED = 0.06  # m of surprise that means the camera or the arm has been moved


class Registration:
    """A turn about z and a shift. The table already fixes the other two angles."""

    def __init__(self) -> None:
        self._sightings: dict[tuple[int, ...], tuple[Floats, Floats]] = {}
        self.table_from_base: Floats = np.eye(4)

    @property
    def learnt(self) -> bool:
        return bool(self._sightings)

    def add(self, in_base: Floats, in_table: Floats) -> None:
        if np.linalg.norm(apply(self.table_from_base, in_base) - in_table) > _BUMPED:
            self._sightings.clear()
        self._sightings[tuple(np.floor(in_base / _VOXEL).astype(int))] = in_base, in_table
        pairs = np.array(list(self._sightings.values()))
        means = pairs.mean(axis=0)
        spread = (pairs[:, 0] - means[0]).T @ (pairs[:, 1] - means[1])
        turn = about_z(np.arctan2(spread[0, 1] - spread[1, 0], spread[0, 0] + spread[1, 1] + _YAW_PRIOR))
        self.table_from_base = pose(turn, means[1] - turn @ means[0])
