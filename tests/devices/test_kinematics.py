import mujoco
import numpy as np
import pytest

from busser.devices.kinematics import Kinematics, hand_pose
from busser.devices.vx300s import VX300S

KINEMATICS = Kinematics(VX300S)


def test_the_makers_home_pose_and_finger_gap():
    tips_past_tool_frame = 0.029
    assert KINEMATICS.hand(np.zeros(6))[:3, 3] == pytest.approx([0.536494 + tips_past_tool_frame, 0, 0.42705])
    assert (VX300S.min_gap, VX300S.max_gap) == pytest.approx((0.015, 0.087))


def test_forward_kinematics_agrees_with_mujoco(table):
    world = table().world
    for joints in np.random.default_rng(0).uniform(VX300S.lower, VX300S.upper, (50, 6)):
        world.data.qpos[:6] = joints
        mujoco.mj_kinematics(world.model, world.data)
        link, frame = world.data.body("wrist_rotate"), KINEMATICS.frames(joints)[-2]
        assert frame[:3, 3] == pytest.approx(link.xpos)
        assert frame[:3, :3].ravel() == pytest.approx(link.xmat)


def test_inverse_kinematics_round_trips_within_the_limits():
    for radius, azimuth, height, twist in np.random.default_rng(1).uniform(
        (0.2, -1, 0.04, -1.2), (0.48, 1, 0.25, 1.2), (100, 4)
    ):
        goal = hand_pose(
            np.array([radius * np.cos(azimuth), radius * np.sin(azimuth), height]), azimuth + twist
        )
        [joints] = KINEMATICS.track(goal[None], np.array(VX300S.ready))
        assert KINEMATICS.hand(joints) == pytest.approx(goal, abs=1e-4)
        assert np.all((joints >= VX300S.lower) & (joints <= VX300S.upper))


def test_a_pose_out_of_reach_has_no_solution():
    assert KINEMATICS.track(hand_pose(np.array([0.62, 0, 0.1]), 0)[None], np.array(VX300S.ready)) is None
