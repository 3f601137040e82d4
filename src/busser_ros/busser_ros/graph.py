"""Which nodes make a graph. The launch files and `busser_ros.run` both read this."""

import json
from collections.abc import Mapping

from busser.errors import InputError

SIMULATOR = ("world", "tof_camera")
SKILLS = {
    "serve": ("scene_perception", "symbolic_planner", "hand_planner", "pour_controller"),
    "clear": ("scene_perception", "symbolic_planner", "hand_planner"),
    "pour": ("scene_perception", "hand_planner", "pour_controller"),
}
RIG = ("force_sensor", "pour_controller")
WIND_DOWN = 25.0  # s that a node may take after a signal: a pour returns its cup and lets the scale settle


def simulated_nodes(skill: str = "serve") -> tuple[str, ...]:
    if skill not in SKILLS:
        raise InputError(f"skill: expected {' or '.join(SKILLS)}, found {skill!r}")
    return SIMULATOR + SKILLS[skill]


def namespace_of(node: str, namespace: str) -> str:
    """The absolute namespace of `node`, in a graph that runs in `namespace`."""
    parts = (namespace.strip("/"), "scale" if node == "force_sensor" else "")
    return "/" + "/".join(filter(None, parts))


def parameter_arguments(parameters: Mapping[str, object]) -> list[str]:
    """Arguments for after `--ros-args`. ROS reads each value as YAML, so text is quoted to stay text."""
    pairs = (f"{name}:={json.dumps(value, ensure_ascii=False)}" for name, value in parameters.items())
    return [word for pair in pairs for word in ("-p", pair)]
