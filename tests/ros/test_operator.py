"""`symbolic_planner` alone, shown a stack that no look can count."""

import numpy as np
import pytest
from busser_interfaces import msg
from busser_interfaces.action import ClearTable, MoveObject
from busser_interfaces.srv import AskOperator
from rclpy.action import ActionServer

from busser.config import Config
from busser.geometry import base_from_camera
from busser.glasses import CONTENTS
from busser.perception.scene import FREE, Hand, Occupancy, Scene, Stack, TrayPose
from busser_ros.convert.scenes import to_scene
from busser_ros.goals import RemoteAction

PLACES = np.array([[0.23, 0.11, 0.01], [0.23, 0.23, 0.01]])


def stack(position, *either):
    likelihood = np.array([1.0 if str(contents) in either else 1e-9 for contents in CONTENTS])
    return Stack(np.array(position), likelihood / likelihood.sum())


def scene(stamp):
    """One big glass would fit on the tray, and two would make an illegal stack."""
    return Scene(
        stamp,
        table_from_camera=base_from_camera(Config().camera),
        base_from_table=np.eye(4),
        stacks=(stack(PLACES[0], "BBB"), stack(PLACES[1], "SSSS"), stack([0.36, -0.14, 0], "B", "BB")),
        tray=TrayPose(PLACES.mean(axis=0), np.pi / 2, PLACES),
        hand=Hand(np.array([0.22, 0, 0.22]), None),
        occupancy=Occupancy(np.array([0.0, -0.4]), 0.01, np.full((80, 70), FREE, np.int8)),
    )


class Planner:
    """The test plays the camera and the hand, which gives up at the first glass."""

    def __init__(self, graph):
        self.graph, self.moves = graph, []
        scenes = graph.node.create_publisher(msg.Scene, "scene", 1)
        graph.node.create_timer(0.04, lambda: scenes.publish(to_scene(scene(graph.now()), "table")))
        ActionServer(graph.node, MoveObject, "move_object", self.move)
        self.action = RemoteAction(graph.node, ClearTable, "clear_table")
        graph.start(["symbolic_planner"])
        graph.wait(self.action.ready)

    def move(self, handle):
        if handle.request.show_hand:
            handle.succeed()
            return MoveObject.Result()
        self.moves.append(handle.request)
        handle.abort()
        return MoveObject.Result(outcome=msg.Outcome(code=msg.Outcome.ARM_FAULT, detail="as the test wishes"))

    def clear(self):
        kinds = []
        goal = self.action.send(ClearTable.Goal(), 300, lambda feedback: kinds.append(feedback.decision.kind))
        self.graph.wait(goal.done)
        return goal.result.outcome, kinds


@pytest.fixture(scope="module")
def planner(make_graph):
    with make_graph({"motion.stale_after": 5.0}) as graph:
        yield Planner(graph)


def test_nobody_is_asked_when_nobody_listens(planner):
    _, kinds = planner.clear()
    assert kinds
    assert msg.Decision.ASK not in kinds


@pytest.mark.parametrize(("big", "code"), [(1, msg.Outcome.ARM_FAULT), (2, msg.Outcome.TRAY_FULL)])
def test_the_operators_answer_decides_the_move(planner, big, code):
    questions = []

    def answer(question, _):
        questions.append(question)
        return AskOperator.Response(big=big)

    node = planner.graph.node
    service = node.create_service(AskOperator, "ask_operator", answer)
    planner.graph.let_pass(1.0)  # for discovery
    planner.moves.clear()
    outcome, _ = planner.clear()
    node.executor.create_task(node.destroy_service, service)
    assert [question.belief.stack.position.x for question in questions] == pytest.approx([0.36])
    assert outcome.code == code
    assert [(move.source.big, move.destination.big) for move in planner.moves] == [(1, 3)] * (big == 1)
