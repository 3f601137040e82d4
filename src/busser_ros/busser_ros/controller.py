"""Serving an arm as ros2_control's trajectory and gripper controllers do."""

from collections.abc import Callable
from typing import Any, Protocol

from control_msgs.action import FollowJointTrajectory, GripperCommand
from rclpy.action import CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Empty
from trajectory_msgs.msg import JointTrajectory

from busser.devices.arm import Arm, ArmState
from busser.devices.description import ArmDescription
from busser.errors import InputError, SkillError
from busser_ros.convert.arm import from_trajectory, to_joint_state
from busser_ros.node import BusserNode
from busser_ros.remote_arm import GRIPPER_ACTION, STREAM_TOPIC, TRAJECTORY_ACTION
from busser_ros.server import GoalServer

_GAP_TOLERANCE = 0.002  # m
_KEEP_RESULTS = 10  # s; every change of status republishes all the goals that are kept
_Result = FollowJointTrajectory.Result


class ServedArm(Arm, Protocol):
    def state(self) -> ArmState: ...

    def moving(self) -> bool:
        """`busy`, for the arm alone."""

    def gripping(self) -> bool:
        """`busy`, for the fingers alone."""


class _Server(GoalServer):
    def __init__(self, node: Node, kind: Any, name: str, start: Callable[[ServerGoalHandle], None]) -> None:
        options = {"cancel_callback": lambda _: CancelResponse.ACCEPT, "result_timeout": _KEEP_RESULTS}
        super().__init__(node, kind, name, start, **options)
        self.goal: ServerGoalHandle | None = None  # the one that is running

    def end(self, handle: ServerGoalHandle, result: Any, succeeded: bool = False) -> None:
        if handle is self.goal:
            self.goal = None
        super().end(handle, result, succeeded)


class ArmController:
    """A new goal replaces the running one. Call `update` whenever the arm has moved on."""

    def __init__(self, node: BusserNode, arm: ServedArm, description: ArmDescription) -> None:
        self._node, self._arm, self._description = node, arm, description
        self._states = node.create_publisher(JointState, "joint_states", 10)
        self._motion = _Server(node, FollowJointTrajectory, TRAJECTORY_ACTION, self._follow)
        self._fingers = _Server(node, GripperCommand, GRIPPER_ACTION, self._grip)
        node.create_subscription(JointTrajectory, STREAM_TOPIC, self._stream, 1)
        node.create_subscription(Empty, "stopped", lambda _: self.halt("stopped on request"), 1)

    def update(self) -> None:
        self._states.publish(to_joint_state(self._arm.state(), self._description))
        if motion := self._motion.goal:
            try:
                if motion.is_cancel_requested:
                    self.halt("cancelled")
                elif not self._arm.moving():
                    self._motion.end(motion, _Result(), succeeded=True)
            except SkillError as error:
                self.halt(error.detail)
        if (grip := self._fingers.goal) and (grip.is_cancel_requested or not self._arm.gripping()):
            self._end_grip(grip, at_rest=not grip.is_cancel_requested)

    def halt(self, cause: str) -> None:
        self._arm.halt()
        self._abandon_motion(cause)

    def _abandon_motion(self, cause: str) -> None:
        if motion := self._motion.goal:
            self._motion.end(motion, _Result(error_code=_Result.PATH_TOLERANCE_VIOLATED, error_string=cause))

    def _follow(self, handle: ServerGoalHandle) -> None:
        try:
            trajectory = from_trajectory(handle.request.trajectory, self._description)
        except InputError as error:
            self._motion.end(handle, _Result(error_code=_Result.INVALID_GOAL, error_string=str(error)))
            return
        self._abandon_motion("replaced by a new trajectory")
        self._motion.goal = handle
        self._arm.follow(trajectory)

    def _stream(self, message: JointTrajectory) -> None:
        try:
            self._arm.stream(from_trajectory(message, self._description))
        except InputError as error:
            self._node.complain(STREAM_TOPIC, error)
        else:
            self._abandon_motion("replaced by streamed setpoints")

    def _grip(self, handle: ServerGoalHandle) -> None:
        gap = handle.request.command.position
        if not 0 <= gap <= self._description.max_gap + _GAP_TOLERANCE:
            self._end_grip(handle, at_rest=False)
            return
        if self._fingers.goal:
            self._end_grip(self._fingers.goal, at_rest=False)
        self._fingers.goal = handle
        self._arm.grip(gap)

    def _end_grip(self, handle: ServerGoalHandle, at_rest: bool) -> None:
        gap = float(self._arm.state().gap)
        reached = abs(gap - handle.request.command.position) < _GAP_TOLERANCE
        result = GripperCommand.Result(position=gap, reached_goal=reached, stalled=at_rest and not reached)
        self._fingers.end(handle, result, succeeded=at_rest)
