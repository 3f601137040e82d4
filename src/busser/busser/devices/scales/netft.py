"""The ATI Net F/T, through its Raw Data Transfer protocol over UDP."""

import socket
import struct
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

from busser.devices.clock import Clock
from busser.devices.scale import Weight
from busser.devices.scales.inbox import CAPACITY, Inbox
from busser.devices.scales.lines import GRAMS_PER_NEWTON
from busser.devices.scales.settings import ScaleSettings
from busser.errors import Failure, InputError, SkillError

PORT = 49152
START = struct.pack(">HHI", 0x1234, 2, 0)
STOP = struct.pack(">HHI", 0x1234, 0, 0)
RECORD = struct.Struct(">3I6i")  # sequence, sample number, status, forces, torques
SATURATED = 1 << 17 | 1 << 27 | 1 << 30  # a Net box's bit, and an Axia's two
FAILED = 1 << 31
THRESHOLD_LATCHED = 0x80010000  # sets the error bit, but the data are good
ASK_AGAIN = 0.2  # s of silence: the request was lost, or another client took the stream


@dataclass(frozen=True)
class Wrench:
    """In the sensor's own frame, not tared."""

    stamp: float  # s, on arrival
    force: tuple[float, float, float]  # N
    torque: tuple[float, float, float]  # N·m


class NetFt:
    """`read` and `wrenches` take from the same stream: use one or the other."""

    def __init__(self, link: socket.socket, settings: ScaleSettings, clock: Clock) -> None:
        self._link = link
        self._settings = settings
        self._clock = clock
        self._sequence: int | None = None
        self._heard = time.monotonic()
        self.inbox: Inbox[Wrench] = Inbox(settings.address)
        self.send(START)

    def wrenches(self) -> list[Wrench]:
        """All six axes since the last call, oldest first."""
        return self.inbox.take()

    def read(self) -> list[Weight]:
        axis = self._settings.axis
        index, scale = "xyz".index(axis[-1]), -GRAMS_PER_NEWTON if axis[0] == "-" else GRAMS_PER_NEWTON
        return [Weight(wrench.stamp, wrench.force[index] * scale) for wrench in self.wrenches()]

    def send(self, request: bytes) -> None:
        with suppress(OSError):  # an unreachable sensor shows as silence
            self._link.send(request)

    def receive(self) -> None:
        stamp = self._clock.now()
        with suppress(OSError):  # drained
            for _ in range(CAPACITY):
                datagram = self._link.recv(2048)
                if len(datagram) % RECORD.size == 0:
                    for sequence, _, status, *counts in RECORD.iter_unpack(datagram):
                        self._accept(stamp, sequence, status, counts)
        if time.monotonic() - self._heard > ASK_AGAIN:
            self._heard, self._sequence = time.monotonic(), None
            self.send(START)

    def _accept(self, stamp: float, sequence: int, status: int, counts: list[int]) -> None:
        if self._sequence is not None and not 0 < (sequence - self._sequence) % 2**32 < 2**31:
            return  # repeated, or overtaken on the way
        self._heard, self._sequence = time.monotonic(), sequence
        if status & SATURATED:
            self.inbox.fail(
                SkillError(Failure.SCALE_OVERLOADED, f"a gauge is saturated (status {status:#x})")
            )
        elif status & FAILED and status != THRESHOLD_LATCHED:
            self.inbox.fail(
                SkillError(Failure.SCALE_SILENT, f"the sensor reports an error (status {status:#x})")
            )
        else:
            fx, fy, fz, tx, ty, tz = counts
            f, t = self._settings.counts_per_force, self._settings.counts_per_torque
            self.inbox.put(Wrench(stamp, (fx / f, fy / f, fz / f), (tx / t, ty / t, tz / t)))


@contextmanager
def open_netft(settings: ScaleSettings, clock: Clock) -> Iterator[NetFt]:
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as link:
        try:
            url = urlsplit(settings.address)
            if not url.hostname:
                raise ValueError("expected udp://HOST or udp://HOST:PORT")
            link.connect((url.hostname, url.port or PORT))
        except (ValueError, OSError) as error:
            raise InputError(f"{settings.address}: {error}") from error
        link.setblocking(False)
        sensor = NetFt(link, settings, clock)
        try:
            with sensor.inbox.filled_by(sensor.receive, link.fileno()):
                if not sensor.inbox.heard.wait(settings.timeout):
                    raise SkillError(
                        Failure.SCALE_SILENT,
                        f"{settings.address}: no record in {settings.timeout:g} s; check that its RDT is on",
                    )
                yield sensor
        finally:
            sensor.send(STOP)
