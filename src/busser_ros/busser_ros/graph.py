"""Which nodes make a graph. The launch files and `busser_ros.run` both read this."""

import json
from collections.abc import Mapping

from busser.errors import InputError

SIMULATOR = ("world", "tof_camera")
SKILLS = {"clear": ("scene_perception", "symbolic_planner", "hand_planner")}


def simulated_nodes(skill: str = "clear") -> tuple[str, ...]:
    if skill not in SKILLS:
        raise InputError(f"skill: expected {' or '.join(SKILLS)}, found {skill!r}")
    return SIMULATOR + SKILLS[skill]


def parameter_arguments(parameters: Mapping[str, object]) -> list[str]:
    """Arguments for after `--ros-args`. ROS reads each value as YAML, so text is quoted to stay text."""
    pairs = (f"{name}:={json.dumps(value, ensure_ascii=False)}" for name, value in parameters.items())
    return [word for pair in pairs for word in ("-p", pair)]
