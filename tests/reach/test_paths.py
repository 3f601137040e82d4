import numpy as np
import pytest

from busser.config import Config
from busser.devices.kinematics import Kinematics
from busser.devices.vx300s import VX300S
from busser.glasses import CONTENTS, MAX_STACK, layers, stack_height
from busser.skills.reach.clearance import best_yaw, grip_height
from busser.skills.reach.paths import Waypoint, joint_path, sample_path, timed
from busser.skills.reach.request import Obstacle
from busser.skills.reach.transfer import Geometry

CONFIG, KINEMATICS, CAMERA = Config(), Kinematics(VX300S), np.array([1.2, 0.0, 0.5])
GEOMETRY = Geometry(VX300S, CONFIG.glasses, CAMERA, np.eye(4))


def ends(rng):
    return [Waypoint(*rng.uniform((0.22, -0.9, 0.1, -1.5), (0.46, 0.9, 0.18, 1.5))) for _ in range(2)]


def test_timing_keeps_within_every_limit():
    rng, limits = np.random.default_rng(0), CONFIG.motion
    for _ in range(20):
        start, end = ends(rng)
        joints = joint_path(
            [start, start.raised_to(0.25), end.raised_to(0.25), end], np.array(VX300S.ready), KINEMATICS
        )
        trajectory = timed(joints, KINEMATICS, limits)
        times = np.append(0, trajectory.times)
        velocities = np.diff([KINEMATICS.hand(q)[:3, 3] for q in joints], axis=0) / np.diff(times)[:, None]
        assert np.linalg.norm(velocities, axis=1).max() <= limits.speed * 1.001
        assert np.abs(np.diff(joints, axis=0) / np.diff(times)[:, None]).max() <= limits.joint_speed * 1.001
        accelerations = np.linalg.norm(np.diff(velocities, axis=0), axis=1) / ((times[2:] - times[:-2]) / 2)
        assert accelerations.max() <= limits.acceleration


def test_a_carried_glass_passes_over_everything_in_its_way():
    rng = np.random.default_rng(1)
    for _ in range(100):
        start, end = ends(rng)
        spots = [
            at
            for at in rng.uniform((0.15, -0.35), (0.5, 0.35), (6, 2))
            if min(np.hypot(*(at - each.position[:2])) for each in (start, end)) > 0.1
        ]
        obstacles = [Obstacle(at, 0.037, rng.uniform(0.08, 0.16)) for at in spots]
        for at in sample_path([start, *GEOMETRY.route(start, end, 0.077, obstacles)]):
            for obstacle in obstacles:
                beside = np.hypot(*(at.position[:2] - obstacle.position)) > 0.037 + obstacle.radius + 0.015
                assert beside or at.height - 0.077 > obstacle.height + 0.02


def test_the_fingers_turn_to_pass_a_neighbour_and_refuse_when_boxed_in():
    tips = np.array([0.35, 0.0, 0.07])
    assert best_yaw(tips, 0.0, CAMERA, [], VX300S) == pytest.approx(0)
    beside = Obstacle(np.array([0.35, 0.08]), 0.037, 0.095)
    assert abs(best_yaw(tips, 0.0, CAMERA, [beside], VX300S)) > np.radians(35)
    ring = [
        Obstacle(tips[:2] + 0.08 * np.array([np.cos(a), np.sin(a)]), 0.037, 0.095)
        for a in np.arange(6) * np.pi / 3
    ]
    assert best_yaw(tips, 0.0, CAMERA, ring, VX300S) is None


@pytest.mark.parametrize("contents", [c for c in CONTENTS if c.total <= MAX_STACK], ids=str)
def test_the_grip_is_under_the_lowest_rim_with_the_palm_over_the_highest(contents):
    tips = grip_height(contents, CONFIG.glasses, VX300S)
    assert tips < layers(contents, CONFIG.glasses)[0].rim - 0.01
    assert tips + VX300S.gripper.length > stack_height(contents, CONFIG.glasses) + 0.008
