"""The graph against MuJoCo. Launching moves nothing: send it a `clear_table` or `pour` goal."""

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node

from busser_ros.graph import SKILLS, parameter_arguments, simulated_nodes

# Launch arguments that are short for a parameter, and leave it alone when empty.
SHORTHANDS = {
    "config": "config",
    "scene": "simulation.scene",
    "seed": "simulation.seed",
    "viewer": "simulation.viewer",
}


def start_nodes(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    parameters = {name: given[short] for short, name in SHORTHANDS.items() if given[short]}
    parameters["use_sim_time"] = given["use_sim_time"].lower() == "true"
    # A drawn table suits the skill. This comes first, so that a parameter file overrides it.
    table = {"simulation.glasses": given["skill"] != "pour"}
    if not given["config"]:
        table["serving.enabled"] = given["skill"] != "clear"
    arguments = parameter_arguments({} if given["scene"] else table)
    arguments += ["--params-file", given["params_file"]] if given["params_file"] else []
    arguments += [*parameter_arguments(parameters), "--log-level", given["log_level"]]
    return [
        Node(
            package="busser_ros",
            executable=name,
            namespace=given["namespace"] or None,
            ros_arguments=arguments,
            output="screen",
        )
        for name in simulated_nodes(given["skill"])
    ]


def generate_launch_description() -> LaunchDescription:
    def argument(name: str, default: str, description: str, *choices: str) -> DeclareLaunchArgument:
        return DeclareLaunchArgument(
            name, default_value=default, description=description, choices=list(choices) or None
        )

    return LaunchDescription(
        [
            argument("skill", "serve", "Whose nodes start: serve is clear and pour.", *SKILLS),
            argument("namespace", "", "Namespace of every node"),
            argument("params_file", "", "A ROS parameter file"),
            argument(
                "use_sim_time", "true", "Follow the simulator's clock.", "true", "false", "True", "False"
            ),
            argument("log_level", "info", "Of every node.", "debug", "info", "warn", "error", "fatal"),
            *(argument(short, "", f"Sets the parameter {name}") for short, name in SHORTHANDS.items()),
            OpaqueFunction(function=start_nodes),
        ]
    )
