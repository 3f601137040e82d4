"""A serial scale or an ATI Net F/T, as the topic `wrench`. It runs in the namespace `scale`."""

import math
import threading
import time

from busser.devices.clock import SteadyClock
from busser.devices.scale import Scale
from busser.devices.scales import NetFt, open_scale
from busser.errors import Failure, InputError, SkillError
from busser_ros.convert.pouring import to_load
from busser_ros.node import BusserNode, spin
from busser_ros.served_scale import ServedScale

_POLL = 0.01  # s
_SILENT_AFTER = 2.0  # s, after which the scale is looked for afresh
_RETRY = 0.5  # s
_LINGER = 4.0  # s after a signal, so that a pour that the same Ctrl-C ended can weigh what it poured


class ForceSensor(BusserNode):
    def __init__(self) -> None:
        super().__init__("force_sensor")
        if not self.settings.scale.address:
            raise InputError("parameter scale.address: give a serial port, or udp://HOST for a Net F/T")
        self._served = ServedScale(self)
        self._closing = threading.Event()
        self._open, self._leave_at = False, math.inf
        # A daemon, so that a search for a missing scale does not hold up the exit.
        self._reader = threading.Thread(target=self._keep_reading, daemon=True)
        self._reader.start()
        self.every(1.0, self._check_reader)

    def wind_down(self) -> bool:
        self._leave_at = min(self._leave_at, time.monotonic() + _LINGER)
        if self._open and self._served.has_listeners() and time.monotonic() < self._leave_at:
            return False
        self._closing.set()
        return not self._open

    def _check_reader(self) -> None:
        if not (self._reader.is_alive() or self._closing.is_set()):
            raise RuntimeError("the thread that reads the scale has died")

    def _keep_reading(self) -> None:
        while not self._closing.is_set():
            try:
                with open_scale(clock=SteadyClock(), **self.settings.scale.model_dump()) as scale:
                    self._open = True
                    self._relay(scale)
            except InputError as error:
                self._name(SkillError(Failure.SCALE_SILENT, str(error)))
            except SkillError as error:
                self._name(error)
            finally:
                self._open = False
            self._closing.wait(_RETRY)

    def _relay(self, scale: Scale) -> None:
        address, heard = self.settings.scale.address, time.monotonic()
        self._served.forget_tare()  # a scale that has restarted has a new zero of its own
        self.get_logger().info(f"Reading {address}")
        while not self._closing.wait(_POLL):
            try:
                if loads := self._loads(scale):
                    heard = time.monotonic()
                    self._served.publish(loads, self.now())
            except SkillError as error:
                if error.failure is not Failure.SCALE_OVERLOADED:
                    raise
                heard = time.monotonic()
                self._name(error)
            if time.monotonic() - heard > _SILENT_AFTER:
                raise SkillError(Failure.SCALE_SILENT, f"{address}: no reading for {_SILENT_AFTER:g} s")

    def _loads(self, scale: Scale) -> list[list[float]]:
        if isinstance(scale, NetFt):
            return [[*wrench.force, *wrench.torque] for wrench in scale.wrenches()]
        return [to_load(weight.grams, self.settings.scale.axis) for weight in scale.read()]

    def _name(self, error: SkillError) -> None:
        if not self._closing.is_set():
            self._served.fail(error)
            self.complain("wrench", error)


def main() -> None:
    spin(ForceSensor)


if __name__ == "__main__":
    main()
