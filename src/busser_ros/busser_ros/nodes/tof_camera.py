"""A depth camera: the simulated SR3000, or a recording."""

from dataclasses import replace
from functools import lru_cache
from itertools import cycle
from pathlib import Path

from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from std_msgs.msg import Header

from busser.devices.camera import DepthFrame
from busser.devices.recording import read_frame, recorded_frames
from busser.sim.scenes import load_scene
from busser.sim.sr3000 import Sr3000
from busser_ros.convert.basics import to_header, to_seconds
from busser_ros.convert.images import from_image, to_camera_info, to_image, to_points
from busser_ros.node import NEWEST, BusserNode, spin


class TofCamera(BusserNode):
    def __init__(self) -> None:
        super().__init__("tof_camera")
        self._infos = self.create_publisher(CameraInfo, "depth/camera_info", 5)
        self._images = self.create_publisher(Image, "depth/image", 5)
        self._clouds = self.create_publisher(PointCloud2, "depth/points", 1)
        self._projecting = False
        if recording := self.settings.depth.recording:
            self._files = cycle(recorded_frames(Path(recording)))
            self._read = lru_cache(maxsize=32)(read_frame)
            self.every(1 / self.settings.depth.recording_rate, self._play)
        else:
            scene, seed = self.settings.simulation.scene, self.settings.simulation.seed
            self._sensor = Sr3000(load_scene(Path(scene), self.config).seed if scene else seed)
            self.create_subscription(Image, "world/echo", self._measure, NEWEST)

    def _play(self) -> None:
        self._publish(replace(self._read(*next(self._files)), stamp=self.now()))

    def _measure(self, echo: Image) -> None:
        self._publish(self._sensor.measure(from_image(echo, "32FC2"), to_seconds(echo.header.stamp)))

    def _publish(self, frame: DepthFrame) -> None:
        header = to_header(frame.stamp, self.settings.frames.camera)
        self._infos.publish(to_camera_info(frame.intrinsics, header))
        self._images.publish(to_image(frame.depth, "32FC1", header))
        if self._clouds.get_subscription_count() and not self._projecting:
            self._projecting = True
            self.in_background(lambda: _project(frame, header), self._publish_cloud)

    def _publish_cloud(self, cloud: PointCloud2) -> None:
        self._clouds.publish(cloud)
        self._projecting = False


def _project(frame: DepthFrame, header: Header) -> PointCloud2:
    from busser.perception.cloud import make_cloud  # loads Numba, which the camera otherwise does without

    return to_points(make_cloud(frame).points, header)


def main() -> None:
    spin(TofCamera)


if __name__ == "__main__":
    main()
