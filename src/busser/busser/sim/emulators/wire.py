"""What every emulator has: a thread, and for most a pseudo-terminal."""

import os
import select
import termios
import threading
import tty
from contextlib import suppress
from typing import TypeVar

_Self = TypeVar("_Self", bound="Emulator")


class Emulator:
    """Runs `step` over and over on a thread of its own, inside a `with` block."""

    def __init__(self) -> None:
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name=type(self).__name__, daemon=True)

    def step(self) -> None:
        """Wait a few milliseconds at most, and do what has fallen due."""
        raise NotImplementedError

    def unplug(self) -> None:
        self._stopping.set()
        self._thread.join()

    def __enter__(self: _Self) -> _Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.unplug()

    def _run(self) -> None:
        while not self._stopping.is_set():
            self.step()


class SerialEmulator(Emulator):
    """The far end of a serial cable. A driver opens `port`."""

    def __init__(self, baud: int) -> None:
        super().__init__()
        self.baud = baud
        self._device, self._host = os.openpty()
        self._plugged = True
        tty.setraw(self._host)
        os.set_blocking(self._device, False)
        self.port = os.ttyname(self._host)

    @property
    def in_tune(self) -> bool:
        """Whether the host has set the device's baud. A pseudo-terminal would carry any."""
        return bool(termios.tcgetattr(self._host)[5] == getattr(termios, f"B{self.baud}"))

    def receive(self, patience: float) -> bytes:
        if not select.select([self._device], [], [], max(patience, 0.0))[0]:
            return b""
        data = os.read(self._device, 4096)
        return data if self.in_tune else b""

    def send(self, data: bytes) -> None:
        with suppress(BlockingIOError):  # nobody is reading
            os.write(self._device, data if self.in_tune else bytes(0xF8 * (byte & 1) for byte in data))

    def unplug(self) -> None:
        super().unplug()
        if self._plugged:
            self._plugged = False
            os.close(self._device)
            os.close(self._host)
