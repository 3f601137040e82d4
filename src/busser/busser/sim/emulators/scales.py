"""Serial scales on a pseudo-terminal."""

import time
from collections import deque
from collections.abc import Callable

from busser.sim.emulators.wire import SerialEmulator

POUND = 453.59237  # g
OPENSCALE_BANNER = (
    "",
    "Serial Load Cell Converter version 1.2",
    "By SparkFun Electronics",
    "No remote sensor found",
    "Minimum time between reports: 412",
    "Press x to bring up settings",
    "Readings:",
)


class PlainScaleEmulator(SerialEmulator):
    """Prints `grams()` through `template`, `rate` times a second. Each line of `instead` replaces one."""

    def __init__(
        self,
        grams: Callable[[], float],
        *,
        rate: float = 80.0,
        baud: int = 9600,
        framing: str = "8N1",
        template: str = "{:.2f}",
        ending: str = "\r\n",
    ) -> None:
        super().__init__(baud)
        self.grams = grams
        self.streaming = True
        self.overloaded = False
        self.instead: deque[str] = deque()
        self.received = b""
        self._period = 1 / rate
        self._framing = framing
        self._template = template
        self._ending = ending
        self._started = self._due = time.monotonic()

    def line(self) -> str:
        return "OL" if self.overloaded else self._template.format(self.grams())

    def hear(self, data: bytes) -> None:
        self.received += data

    def framed(self, data: bytes) -> bytes:
        """As a receiver at 8N1 sees it: the parity bit, if there is one, on top."""
        if self._framing == "8N1":
            return data
        wanted = "EO".index(self._framing[1])
        return bytes(code if f"{code:b}".count("1") % 2 == wanted else code ^ 0x80 for code in data)

    def print(self, line: str) -> None:
        self.send(self.framed((line + self._ending).encode("latin-1")))

    def step(self) -> None:
        if data := self.receive(min(self._due - time.monotonic(), 0.01)):
            self.hear(data)
        if (now := time.monotonic()) >= self._due:
            self._due = max(self._due + self._period, now - self._period)
            if self.streaming:
                self.print(self.instead.popleft() if self.instead else self.line())


class OpenScaleEmulator(PlainScaleEmulator):
    """SparkFun's OpenScale, set to kilograms with four decimals or left at `factory` pounds with two."""

    factory = False

    def reboot(self) -> None:
        self._started = time.monotonic()
        self.instead.extend(OPENSCALE_BANNER)

    def line(self) -> str:
        weight = f"{self.grams() / POUND:.2f},lbs" if self.factory else f"{self.grams() / 1000:.4f},kg"
        return f"{1000 * (time.monotonic() - self._started):.0f},{weight},23.50,"

    def hear(self, data: bytes) -> None:
        super().hear(data)
        if b"x" in data:  # opens or closes the menu
            self.streaming = not self.streaming
            self.print(">")


class SicsEmulator(PlainScaleEmulator):
    """A Mettler-Toledo balance, which says nothing until it is asked."""

    def __init__(
        self, grams: Callable[[], float], *, rate: float = 10.0, baud: int = 9600, framing: str = "8N1"
    ) -> None:
        super().__init__(grams, rate=rate, baud=baud, framing=framing)
        self.streaming = False
        self._command = b""
        self._previous = grams()

    def line(self) -> str:
        grams, previous = self.grams(), self._previous
        self._previous = grams
        return (
            "S +" if self.overloaded else f"S {'S' if abs(grams - previous) < 0.01 else 'D'} {grams:10.2f} g"
        )

    def hear(self, data: bytes) -> None:
        super().hear(data)
        for byte in data:
            self._command += bytes([byte])
            if byte & 0x7F == ord("\n"):
                self._obey(self._command)
                self._command = b""

    def _obey(self, command: bytes) -> None:
        text = bytes(byte & 0x7F for byte in command)
        if self.framed(text) != command:
            self.print("ET")
        elif text == b"SIR\r\n":
            self.streaming = True
        elif text in (b"S\r\n", b"SI\r\n", b"@\r\n"):
            self.streaming = False
            self.print('I4 A "0123456789"' if text == b"@\r\n" else self.line())
        else:
            self.print("ES")
