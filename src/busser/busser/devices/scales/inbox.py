"""Receiving on a thread, so that readings carry their true time of arrival however late they are read."""

import select
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

from busser.devices.ports import PORT_ERRORS
from busser.errors import Failure, SkillError

CAPACITY = 4096  # readings; beyond it the oldest go
GATHER = 0.002  # s between wake-ups, so that a fast sensor leaves the control loop alone
IDLE = 0.05  # s

_Reading = TypeVar("_Reading")


class Inbox(Generic[_Reading]):
    def __init__(self, address: str) -> None:
        self._address = address
        self._readings: deque[_Reading] = deque(maxlen=CAPACITY)
        self._faults: deque[SkillError] = deque(maxlen=1)
        self._gone = False
        self.heard = threading.Event()

    def put(self, reading: _Reading) -> None:
        self._readings.append(reading)
        self.heard.set()

    def fail(self, fault: SkillError) -> None:
        self._faults.append(fault)
        self.heard.set()

    def take(self) -> list[_Reading]:
        """Everything since the last call. A fault among it is raised first, once."""
        if self._faults:
            fault = self._faults.pop()
            raise SkillError(fault.failure, f"{self._address}: {fault.detail}")
        if self._gone and not self._readings:
            raise SkillError(Failure.SCALE_SILENT, f"{self._address} is gone, as if unplugged")
        return [self._readings.popleft() for _ in range(len(self._readings))]

    @contextmanager
    def filled_by(self, receive: Callable[[], None], descriptor: int) -> Iterator[None]:
        """Call `receive` whenever `descriptor` has data, and every `IDLE` while it has none."""
        closing = threading.Event()

        def run() -> None:
            try:
                while not closing.wait(GATHER):
                    select.select([descriptor], [], [], IDLE)
                    receive()
            except PORT_ERRORS:
                self._gone = True

        thread = threading.Thread(target=run, name=f"scale {self._address}", daemon=True)
        thread.start()
        try:
            yield
        finally:
            closing.set()
            thread.join()
