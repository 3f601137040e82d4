"""`make run`: the simulated graph clears one table."""

import argparse
import math
import signal
import sys
import time
from collections import deque
from dataclasses import fields
from pathlib import Path

from busser_interfaces.action import ClearTable, MoveObject
from busser_interfaces.msg import HandBelief, Outcome, Scene
from busser_interfaces.srv import Judge

from busser.errors import Failure, InputError, SkillError
from busser.sim.scenes import demo_setup
from busser.sim.verdict import Verdict
from busser_ros.convert.basics import to_seconds
from busser_ros.goals import RemoteAction
from busser_ros.graph import simulated_nodes
from busser_ros.local_graph import GraphError, LocalGraph
from busser_ros.node import NEWEST
from busser_ros.parameters import resolve

_START_TIME = 600.0  # s; a first start compiles and solves
_JOB_TIME = 3600.0  # s
_STEADY_SCENES, _FRESH = 5, 0.3  # so many scenes in a row, each at most so many seconds old


def wait_until_ready(graph: LocalGraph) -> tuple[RemoteAction, RemoteAction]:
    """The actions `clear_table` and `move_object`, once both are served and scenes arrive promptly."""
    node = graph.node
    actions = RemoteAction(node, ClearTable, "clear_table"), RemoteAction(node, MoveObject, "move_object")
    ages = deque([math.inf], maxlen=_STEADY_SCENES)

    def on_scene(scene: Scene) -> None:
        ages.append(abs(node.get_clock().now().nanoseconds / 1e9 - to_seconds(scene.header.stamp)))

    scenes = node.create_subscription(Scene, "scene", on_scene, NEWEST)
    graph.until(lambda: all(action.ready() for action in actions), _START_TIME, "the planners")
    graph.until(lambda: max(ages.copy()) < _FRESH, _START_TIME, "the camera")
    node.executor.create_task(node.destroy_subscription, scenes)
    return actions


def clear(graph: LocalGraph, picture: Path) -> bool:
    """Whether the robot says that the table is clear, and the simulator agrees."""
    started = time.monotonic()
    last_step = ""

    def say(text: str) -> None:
        print(f"{time.monotonic() - started:6.1f} s  {text}", flush=True)

    def on_hand(belief: HandBelief) -> None:
        nonlocal last_step
        if belief.step != last_step:
            last_step = belief.step
            say(f"    {belief.step}")

    say(f"Starting {', '.join(graph.processes)} in ROS domain {graph.domain}")
    graph.node.create_subscription(HandBelief, "hand/belief", on_hand, 10)
    action, _ = wait_until_ready(graph)
    say("Sending clear_table")
    goal = action.send(ClearTable.Goal(), _JOB_TIME, lambda feedback: say(feedback.decision.reason))
    try:
        graph.until(goal.done, _JOB_TIME, "clear_table")
    except KeyboardInterrupt:
        goal.stop()
        raise
    result, outcome = goal.result, goal.result.outcome
    if outcome.code == Outcome.SUCCEEDED:
        say(f"Cleared {result.glasses} glasses in {result.moves} moves")
    else:
        held = "; a glass is still held" * outcome.holding
        say(f"Failed: {Failure(outcome.code).words}: {outcome.detail}{held}")
    verdict = graph.call(Judge, "world/judge")
    say(f"The simulator's verdict: {Verdict(*(getattr(verdict, field.name) for field in fields(Verdict)))}")
    if verdict.picture_error:
        raise InputError(verdict.picture_error)
    say(f"Picture: {picture}")
    return outcome.code == Outcome.SUCCEEDED and verdict.success


def main() -> None:
    """Exit 1 when the job fails and 2 on bad input."""
    parser = argparse.ArgumentParser(prog="python -m busser_ros.run", description=__doc__)
    parser.add_argument("--seed", default="0", help="draws the scene and the camera's noise")
    parser.add_argument("--scene", type=Path, help="a scene file, instead of a drawn scene")
    parser.add_argument("--config", type=Path, help="a configuration file")
    parser.add_argument("--viewer", action="store_true", help="open MuJoCo's viewer")
    parser.add_argument("--out", type=Path, default=Path("out"), help="folder for the picture and the logs")
    options = parser.parse_args()
    picture = options.out / "run.png"
    parameters = {
        "config": str(options.config or ""),
        "simulation.seed": options.seed,
        "simulation.scene": str(options.scene or ""),
        "simulation.viewer": options.viewer,
        "simulation.picture": str(picture),
    }
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        seed = resolve(parameters).simulation.seed
        _, config = demo_setup(seed, options.scene, options.config)
        parameters["serving.enabled"] = config.serving.enabled
        with LocalGraph(options.out / "logs", {**parameters, "use_sim_time": True}) as graph:
            graph.start(simulated_nodes())
            sys.exit(0 if clear(graph, picture) else 1)
    except (InputError, OSError, GraphError, SkillError) as error:
        print("busser:", error, file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError | OSError) else 1)
    except KeyboardInterrupt:
        print("busser: stopped", file=sys.stderr)
        sys.exit(130)


if __name__ == "__main__":
    main()
