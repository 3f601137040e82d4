"""The one-servo pouring rig in real time, behind the two ports that a driver opens."""

import math
import time
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack

from busser.devices.clock import SteadyClock
from busser.sim.emulators.dynamixel import DynamixelEmulator
from busser.sim.emulators.netft import NetFtEmulator
from busser.sim.emulators.scales import PlainScaleEmulator
from busser.sim.emulators.wire import Emulator
from busser.sim.liquid import Pouring, ScaleModel, SimulatedScale
from busser.sim.liquid.rig import RECEIVER_GRAMS

STEP = 0.004  # s


class EmulatedRig(Emulator):
    """A servo tips `pouring` over a glass on a scale. Connect to `servo.port` and `scale.port`.

    `scale` is the class of a scale emulator; `sensor` gives its rate, lag and noise. A reading waits
    up to one period more before it is sent.
    """

    def __init__(
        self,
        pouring: Pouring,
        servo: DynamixelEmulator,
        scale: Callable[..., PlainScaleEmulator | NetFtEmulator] = PlainScaleEmulator,
        sensor: ScaleModel = ScaleModel(),  # noqa: B008
        seed: int = 0,
    ) -> None:
        super().__init__()
        self.pouring = pouring
        self.servo = servo
        self.lifted = False  # the glass is off the scale
        self.missing = False  # the stream falls beside the glass
        self._sensor = SimulatedScale(sensor, SteadyClock(), self._load, seed)
        self._grams = self._load()
        self._unsent: deque[float] = deque(maxlen=math.ceil(3 * STEP * sensor.rate))
        self.scale = scale(self._reading, rate=sensor.rate)
        self._devices = ExitStack()
        self._time = time.monotonic()

    def __enter__(self) -> "EmulatedRig":
        self._devices.enter_context(self.servo)
        self._devices.enter_context(self.scale)
        return super().__enter__()

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        self._devices.close()

    def step(self) -> None:
        time.sleep(STEP)
        before, self._time = self._time, time.monotonic()
        self.pouring.step(self._time - before, self.servo.angle, not (self.lifted or self.missing))
        self._unsent.extend(weight.grams for weight in self._sensor.read())

    def _reading(self) -> float:
        if self._unsent:
            self._grams = self._unsent.popleft()
        return self._grams

    def _load(self) -> float:
        return 0.0 if self.lifted else RECEIVER_GRAMS + self.pouring.force_grams
