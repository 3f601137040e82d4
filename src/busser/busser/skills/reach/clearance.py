"""How the hand takes a stack from above without touching its neighbours. Metres, in the table frame."""

from collections.abc import Sequence

import numpy as np

from busser.arrays import Floats
from busser.config import Glasses
from busser.devices.description import ArmDescription
from busser.glasses import GRIP_DEPTH, Contents, layers, stack_height
from busser.skills.reach.request import Obstacle

_TWISTS = np.radians(np.arange(-90, 91, 10))
_HEIGHT_ERROR = 0.008
_TOUCHING = 0.003  # clearance under which a grasp is refused
_AMPLE = 0.02  # clearance past which more is no better
_SIDE_ON = 0.012  # clearance worth giving up to close across the view, where the camera is sharpest


def grip_height(contents: Contents, glasses: Glasses, arm: ArmDescription) -> float:
    """Of the fingertips above a stack's foot: under the lowest rim, with the palm clear of the highest."""
    return layers(contents, glasses)[0].rim - min(GRIP_DEPTH, 0.55 * _spare(contents, glasses, arm))


def palm_clears(contents: Contents, glasses: Glasses, arm: ArmDescription) -> bool:
    return _spare(contents, glasses, arm) > 2 * _HEIGHT_ERROR


def _spare(contents: Contents, glasses: Glasses, arm: ArmDescription) -> float:
    """Of the fingers' length, past what a stack rises above its lowest rim."""
    return arm.gripper.length - stack_height(contents, glasses) + layers(contents, glasses)[0].rim


def best_yaw(
    tips: Floats, facing: float, camera: Floats, obstacles: Sequence[Obstacle], arm: ArmDescription
) -> float | None:
    """The yaw, within 90° of `facing`, for open fingers that come down to `tips`; None if none fits."""
    yaws = facing + _TWISTS
    gripper = arm.gripper
    parts = [gripper.finger(side, arm.max_gap) for side in (1, -1)] + list(arm.joints[-1].boxes)
    seen, unseen = np.full(len(yaws), _AMPLE), np.full(len(yaws), _AMPLE)
    for obstacle in obstacles:
        x, y = obstacle.position[:2] - tips[:2]
        across, along = np.cos(yaws) * y - np.sin(yaws) * x, np.cos(yaws) * x + np.sin(yaws) * y
        least = seen if obstacle.seen else unseen
        for centre, half in parts:  # the hand's x is down, its y across and its z along
            if tips[2] + gripper.tip - centre[0] - half[0] < obstacle.height + _HEIGHT_ERROR:
                outside = np.maximum([np.abs(across - centre[1]) - half[1], np.abs(along) - half[2]], 0)
                np.minimum(least, np.hypot(*outside) - obstacle.radius, out=least)
    view = np.arctan2(camera[1] - tips[1], camera[0] - tips[0])
    scores = np.where(seen > _TOUCHING, seen + 0.5 * unseen + _SIDE_ON * np.cos(yaws - view) ** 2, -np.inf)
    return float(yaws[np.argmax(scores)]) if np.isfinite(scores.max()) else None


def has_room(position: Floats, radius: float, obstacles: Sequence[Obstacle]) -> bool:
    """Whether a stack of that radius can come down at `position`."""
    return all(
        np.hypot(*(each.position[:2] - position[:2])) > each.radius + radius + _TOUCHING
        for each in obstacles
        if each.seen
    )
