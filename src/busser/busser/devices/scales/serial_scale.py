"""Scales on a serial port: plain numbers, OpenScale and MT-SICS."""

import itertools
import select
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import serial

from busser.devices.clock import Clock
from busser.devices.ports import PORT_ERRORS, open_port
from busser.devices.scale import Weight
from busser.devices.scales.inbox import Inbox
from busser.devices.scales.lines import Lines, Reading, parse
from busser.devices.scales.settings import ScaleSettings
from busser.errors import Failure, SkillError

BAUDS = (9600, 115200, 57600, 19200, 38400, 4800, 2400)
FRAMINGS = ("8N1", "7E1", "7O1")
PAUSE = 0.27  # s of silence, after which a balance is asked to stream
GARBLED = 12  # bad bytes that show the baud to be wrong
ASK_AGAIN = 1.0  # s of silence from a balance, which a power cut has made forget the request


class SerialScale:
    """Accepts only lines shaped like the first ones, so that no banner or fragment passes for a weight."""

    def __init__(self, port: serial.Serial, settings: ScaleSettings, clock: Clock) -> None:
        self._port = port
        self._settings = settings
        self._clock = clock
        self._sample = b""
        self.inbox: Inbox[Weight] = Inbox(settings.address)
        self._lines, self._first = self._find()
        self._heard = time.monotonic()
        self.inbox.put(Weight(clock.now(), self._first.grams))

    @property
    def kind(self) -> str:
        return self._first.kind

    def read(self) -> list[Weight]:
        return self.inbox.take()

    def receive(self) -> None:
        data = self._port.read(1 << 16)
        stamp = self._clock.now()
        for line in self._lines.feed(data):
            self._heard = time.monotonic()
            try:
                reading = parse(line, self._settings.unit)
            except SkillError as fault:
                self.inbox.fail(fault)
            else:
                if reading and reading[:2] == self._first[:2]:
                    self.inbox.put(Weight(stamp, reading.grams))
        if self.kind == "mt-sics" and time.monotonic() - self._heard > ASK_AGAIN:
            self._heard = time.monotonic()
            self._port.write(self._lines.encode("SIR"))

    def close(self) -> None:
        if self.kind == "mt-sics":
            with suppress(*PORT_ERRORS):
                self._port.write(self._lines.encode("SI"))  # ends the stream, and keeps the tare

    def _find(self) -> tuple[Lines, Reading]:
        settings = self._settings
        deadline = time.monotonic() + settings.timeout
        bauds = itertools.cycle((settings.baud,) if settings.baud else BAUDS)
        while time.monotonic() < deadline:
            self._port.baudrate = next(bauds)
            if found := self._listen(deadline):
                return found
        received = f"received {self._sample!r}" if self._sample else "nothing was received"
        raise SkillError(
            Failure.SCALE_SILENT,
            f"no weight in {settings.timeout:g} s, {received}; check its baud, framing and format",
        )

    def _listen(self, deadline: float) -> tuple[Lines, Reading] | None:
        """Two like lines in a row at the port's present baud, unless it stays silent or garbled."""
        settings = self._settings
        readers = [Lines(framing) for framing in FRAMINGS if settings.framing in (framing, "auto")]
        previous: dict[Lines, Reading | None] = dict.fromkeys(readers)
        askers = list(readers) if settings.kind in ("auto", "mt-sics") else []
        pauses = 0
        self._port.reset_input_buffer()
        while time.monotonic() < deadline and pauses <= len(FRAMINGS):
            if not select.select([self._port], [], [], PAUSE)[0]:
                pauses += 1
                if askers and not any(previous.values()):
                    asker = askers.pop(0)
                    self._port.write(asker.encode("") + asker.encode("SIR"))
                continue
            data = self._port.read(1 << 16)
            for reader in readers:
                found = None
                for line in reader.feed(data):
                    reading, before = parse(line, settings.unit), previous[reader]
                    if reading and settings.kind in (reading.kind, "auto"):
                        found = reading if before and before[:2] == reading[:2] else found
                        previous[reader], pauses = reading, min(pauses, 1)
                    else:
                        previous[reader] = None
                if found:
                    return reader, found
            garbled = min(reader.bad_bytes for reader in readers) > GARBLED
            if not garbled or not self._sample:
                self._sample = (self._sample + data)[-48:]
            if garbled:
                break
        return None


@contextmanager
def open_serial_scale(settings: ScaleSettings, clock: Clock) -> Iterator[SerialScale]:
    with open_port(settings.address, settings.baud or BAUDS[0]) as port:
        try:
            scale = SerialScale(port, settings, clock)
        except SkillError as error:
            raise SkillError(error.failure, f"{settings.address}: {error.detail}") from error
        except PORT_ERRORS as error:
            raise SkillError(Failure.SCALE_SILENT, f"{settings.address} is gone, as if unplugged") from error
        try:
            with scale.inbox.filled_by(scale.receive, port.fileno()):
                yield scale
        finally:
            scale.close()
