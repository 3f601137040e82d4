"""The whole robot in one process: skills wait, and their waiting steps the physics."""

from collections.abc import Callable

from busser.config import Config
from busser.perception.pipeline import Perception
from busser.perception.scene import Scene
from busser.sim.spec import SceneSpec
from busser.sim.sr3000 import FRAME_RATE, Sr3000
from busser.sim.world import World
from busser.skills.watch import Watch


class Lockstep:
    """The camera runs at its frame rate, but a frame is drawn only if a skill asks for it."""

    def __init__(
        self, spec: SceneSpec, config: Config, cancelled: Callable[[], bool] = lambda: False
    ) -> None:
        self.world = World(spec, config)
        self.watch = Watch(self.world, self, config.motion.stale_after, cancelled)
        self._camera, self._perception = Sr3000(spec.seed), Perception(config)
        self._scene: Scene | None = None

    def latest_stamp(self) -> float:
        return int(self.world.now() * FRAME_RATE + 1e-6) / FRAME_RATE

    def latest(self) -> Scene:
        stamp = self.latest_stamp()
        if self._scene is None or self._scene.stamp != stamp:
            frame = self._camera.measure(self.world.echo(), stamp)
            self._scene = self._perception.process(frame, self.world.arm.state())
        return self._scene
