"""Joint states and trajectories."""

import numpy as np
from builtin_interfaces.msg import Duration
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from busser.devices.arm import ArmState, Trajectory
from busser.devices.description import ArmDescription
from busser.errors import InputError
from busser_ros.convert.basics import to_header, to_seconds, to_time

_LIMIT_SLACK = 0.01  # rad; an encoder can read a little past a limit


def to_joint_state(state: ArmState, arm: ArmDescription) -> JointState:
    return JointState(
        header=to_header(state.stamp, ""),
        name=[*arm.joint_names, arm.finger_joint],
        position=[*state.joints.tolist(), float(arm.gap_to_finger(state.gap))],
    )


def from_joint_state(message: JointState, arm: ArmDescription) -> ArmState:
    known = dict(zip(message.name, message.position, strict=False))
    names = (*arm.joint_names, arm.finger_joint)
    positions = np.array([known.get(name, np.nan) for name in names])
    if not np.isfinite(positions).all():
        raise InputError(f"no position for {', '.join(np.array(names)[~np.isfinite(positions)])}")
    return ArmState(to_seconds(message.header.stamp), positions[:-1], arm.finger_to_gap(positions[-1]))


def to_trajectory(trajectory: Trajectory, arm: ArmDescription) -> JointTrajectory:
    points = [
        JointTrajectoryPoint(positions=joints, time_from_start=to_time(time, Duration))
        for time, joints in zip(trajectory.times.tolist(), trajectory.joints.tolist(), strict=True)
    ]
    return JointTrajectory(joint_names=list(arm.joint_names), points=points)


def from_trajectory(message: JointTrajectory, arm: ArmDescription) -> Trajectory:
    names = list(message.joint_names)
    if sorted(names) != sorted(arm.joint_names):
        raise InputError(f"expected the joints {', '.join(arm.joint_names)}")
    if {len(point.positions) for point in message.points} != {len(names)}:
        raise InputError("expected one or more points, each with a position for every joint")
    times = np.array([to_seconds(point.time_from_start) for point in message.points])
    joints = np.array([point.positions for point in message.points])[
        :, list(map(names.index, arm.joint_names))
    ]
    if times[0] < 0 or (np.diff(times) <= 0).any():
        raise InputError("time_from_start must rise from point to point")
    within = ((joints >= arm.lower - _LIMIT_SLACK) & (joints <= arm.upper + _LIMIT_SLACK)).all(axis=0)
    if not within.all():
        raise InputError(f"{arm.joint_names[np.argmin(within)]} would leave its limits")
    return Trajectory(times, joints)
