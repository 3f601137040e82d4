"""A scene, drawn for rviz2."""

import math

import numpy as np
from geometry_msgs.msg import Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from busser.arrays import Floats
from busser.config import Config
from busser.glasses import stack_height, stack_radius
from busser.perception.scene import Kind, Scene
from busser_ros.convert.basics import to_xyz

_COLOURS = {
    "stacks": ColorRGBA(r=0.2, g=0.5, b=0.9, a=0.7),
    "counts": ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0),
    "obstacles": ColorRGBA(r=0.6, g=0.6, b=0.6, a=0.5),
    "fallen": ColorRGBA(r=0.9, g=0.2, b=0.2, a=0.7),
    "tray": ColorRGBA(r=0.6, g=0.4, b=0.2, a=0.8),
    "hand": ColorRGBA(r=1.0, g=0.7, b=0.1, a=1.0),
}


def to_markers(scene: Scene, config: Config, header: Header) -> MarkerArray:
    markers = [Marker(header=header, action=Marker.DELETEALL)]

    def add(group: str, shape: int, foot: Floats, size: tuple[float, float, float]) -> Marker:
        marker = Marker(header=header, ns=group, id=len(markers), type=shape, color=_COLOURS[group])
        marker.pose.position = to_xyz(np.add(foot, (0, 0, size[2] / 2)))
        marker.scale = to_xyz(np.array(size), Vector3)
        markers.append(marker)
        return marker

    for stack in scene.stacks:
        width = 2 * stack_radius(stack.contents, config.glasses)
        height = stack_height(stack.contents, config.glasses)
        add("stacks", Marker.CYLINDER, stack.position, (width, width, height))
        label = add("counts", Marker.TEXT_VIEW_FACING, np.add(stack.position, (0, 0, height)), (0, 0, 0.03))
        label.text = f"{stack.contents}:{stack.likelihood.max():.0%}"
    for thing in scene.things:
        group = "fallen" if thing.kind is Kind.FALLEN_GLASS else "obstacles"
        add(group, Marker.CYLINDER, thing.position, (2 * thing.radius, 2 * thing.radius, thing.height))
    if scene.tray is not None:
        tray = config.tray
        under = np.subtract(scene.tray.position, (0, 0, tray.floor))
        turn = add("tray", Marker.CUBE, under, (tray.length, tray.width, tray.floor)).pose.orientation
        turn.z, turn.w = math.sin(scene.tray.yaw / 2), math.cos(scene.tray.yaw / 2)
    if scene.hand is not None:
        add("hand", Marker.SPHERE, np.subtract(scene.hand.position, (0, 0, 0.01)), (0.02, 0.02, 0.02))
    return MarkerArray(markers=markers)
