"""One Dynamixel on a pseudo-terminal, with the timing and the faults of a real bus."""

import math
import threading
import time
from collections import deque
from collections.abc import Collection
from typing import Literal

from busser.sim.emulators import packets
from busser.sim.emulators.firmware import LOW_VOLTAGE, Firmware, Mx64, XSeries
from busser.sim.emulators.packets import Refusal, Request
from busser.sim.emulators.wire import SerialEmulator

PING, READ, WRITE, REBOOT = 1, 2, 3, 8
BROADCAST = 254
RETURN_DELAY = 0.0005  # s
LATE = 0.08  # s
PACKET_GAP = 0.01  # s of silence that discards half a packet

Fault = Literal["silence", "late", "split", "noise", "bad_check", "short", "error", "other_id", "misheard"]


class DynamixelEmulator(SerialEmulator):
    """Model 310 is the MX-64 on Protocol 1.0; 311 and the X series default to 2.0.

    Each entry of `faults` spoils one reply. `known` makes it a minimal servo, which refuses other addresses.
    """

    def __init__(
        self,
        model: int = 310,
        *,
        protocol: int | None = None,
        id: int = 1,
        baud: int = 57600,
        position: float = 2048,
        known: Collection[int] | None = None,
    ) -> None:
        super().__init__(baud)
        self.firmware: Firmware = (Mx64 if model == 310 else XSeries)(model, position)
        self.protocol = protocol or (1 if model == 310 else 2)
        self.id = id
        self.faults: deque[Fault] = deque()
        self.silent = False
        self.latency = 0.0  # s that the adapter keeps each reply
        self.busy = 0.0  # s for which the bus has been taken
        self.writes: list[tuple[float, int, bytes]] = []  # time, address, data
        self._known = known
        self._start = position
        self._lock = threading.Lock()
        self._buffer = bytearray()
        self._outbox: deque[tuple[float, bytes]] = deque()  # when due, what

    @property
    def angle(self) -> float:
        """Radians from where the shaft stood at first."""
        with self._lock:
            self.firmware.advance()
            return (self.firmware.position - self._start) * 2 * math.pi / 4096

    def dip_power(self) -> None:
        with self._lock:
            self.firmware.power_up()

    def overload(self) -> None:
        with self._lock:
            self.firmware.overload()

    def lower_voltage(self) -> None:
        """An alarm that leaves torque on."""
        self.firmware.alarms |= LOW_VOLTAGE

    def step(self) -> None:
        data = self.receive(self._outbox[0][0] - time.monotonic() if self._outbox else PACKET_GAP)
        now = time.monotonic()
        if not data and not self._outbox:
            self._buffer.clear()
        self._buffer += b"" if self.silent else data
        while request := packets.take_request(self.protocol, self._buffer):
            with self._lock:
                self.firmware.note_packet()
                if request.id == self.id:
                    self._answer(request, now, len(data))
                elif request.id == BROADCAST:
                    self._obey(request)
        while self._outbox and self._outbox[0][0] <= time.monotonic():
            self.send(self._outbox.popleft()[1])

    def _obey(self, request: Request) -> tuple[Refusal, bytes]:
        firmware, width = self.firmware, self.protocol
        if not request.intact:
            return Refusal.CHECK, b""
        if request.instruction == PING:
            return Refusal.NONE, bytes(firmware.memory[:2] + firmware.memory[6:7]) if width == 2 else b""
        if request.instruction == REBOOT and width == 2:
            firmware.power_up()
            return Refusal.NONE, b""
        if request.instruction not in (READ, WRITE):
            return Refusal.INSTRUCTION, b""
        address, rest = int.from_bytes(request.parameters[:width], "little"), request.parameters[width:]
        end = address + (int.from_bytes(rest, "little") if request.instruction == READ else len(rest))
        if end > firmware.size or (self._known is not None and address not in self._known):
            return Refusal.ACCESS, b""
        if request.instruction == READ:
            return Refusal.NONE, bytes(firmware.memory[address:end])
        self.writes.append((time.monotonic(), address, rest))
        return firmware.write(address, rest), b""

    def _answer(self, request: Request, began: float, request_size: int) -> None:
        fault = self.faults.popleft() if self.faults else None
        if fault in ("error", "misheard"):
            refusal, data = Refusal.ACCESS if fault == "error" else Refusal.CHECK, b""
        else:
            refusal, data = self._obey(request)
        alarms = self.firmware.alarms
        error = refusal.value[self.protocol - 1] | (alarms if self.protocol == 1 else 0x80 * bool(alarms))
        packet = packets.reply(self.protocol, self.id, error, data[:-1] if fault == "short" else data)
        free = self._outbox[-1][0] if self._outbox else 0.0  # replies keep their order
        duration = RETURN_DELAY + 10 * (request_size + len(packet)) / self.baud
        self.busy += duration
        due = max(began + self.latency, free) + duration
        pieces = [(due, packet)]
        match fault:
            case "silence":
                pieces = []
            case "late":
                pieces = [(due + LATE, packet)]
            case "split":
                pieces = [(due, packet[:5]), (due + 0.016, packet[5:])]
            case "noise":
                pieces = [(due, b"\x00\xff\x55\xfd" + packet)]
            case "bad_check":
                pieces = [(due, packet[:-2] + bytes([packet[-2] ^ 0x04]) + packet[-1:])]
            case "other_id":
                pieces = [(due, packets.reply(self.protocol, self.id + 1, 0, bytes(len(data))) + packet)]
        self._outbox.extend(pieces)
