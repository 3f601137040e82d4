"""The one-servo pouring rig, on real ports. Launching moves nothing: send it a `pour` goal."""

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node

from busser_ros.graph import RIG, WIND_DOWN, namespace_of, parameter_arguments


def start_nodes(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    arguments = ["--params-file", given["params_file"]] if given["params_file"] else []
    ports = {"servo.port": given["servo"], "scale.address": given["scale"]}
    arguments += [*parameter_arguments(ports), "--log-level", given["log_level"]]
    return [
        Node(
            package="busser_ros",
            executable=name,
            namespace=namespace_of(name, given["namespace"]),
            ros_arguments=arguments,
            output="screen",
            sigterm_timeout=str(WIND_DOWN),
        )
        for name in RIG
    ]


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            DeclareLaunchArgument("servo", description="The Dynamixel's serial port"),
            DeclareLaunchArgument("scale", description="The scale's serial port, or udp://HOST"),
            DeclareLaunchArgument("namespace", default_value="", description="Namespace of the rig"),
            DeclareLaunchArgument("params_file", default_value="", description="As config/pour_rig.yaml"),
            DeclareLaunchArgument("log_level", default_value="info", description="Of both nodes"),
            OpaqueFunction(function=start_nodes),
        ]
    )
