"""What a 60 Hz loop needs to keep time: a clock without steps, and the processor."""

import math
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from time import monotonic, sleep

_PRIORITY = 10  # below ros2_control's 50
_EASING = 0.2  # s; also the most that it runs ahead of a paused simulator


@contextmanager
def real_time_priority() -> Iterator[None]:
    """For this thread and the main one, which shares the interpreter with it, if `ulimit -r` allows."""
    with ExitStack() as undo:
        with suppress(PermissionError):
            for thread in (0, os.getpid()):
                before = os.sched_getscheduler(thread), os.sched_getparam(thread)
                os.sched_setscheduler(thread, os.SCHED_RR, os.sched_param(_PRIORITY))
                undo.callback(os.sched_setscheduler, thread, *before)
        yield


class PacingClock:
    """The time of `source`, with sleeps that no interrupt cuts short. One thread may use it.

    While `smooth` is set, it glides through the steps of `/clock`: dt/ds = 1 + (source - t) / easing,
    where s is steady time.
    """

    def __init__(self, source: Callable[[], float]) -> None:
        self.smooth = False
        self._source = source
        self._time, self._read_at = source(), monotonic()

    def now(self) -> float:
        source, before, self._read_at = self._source(), self._read_at, monotonic()
        if not self.smooth:
            self._time = source
            return source
        self._time -= max(source + _EASING - self._time, 0.0) * math.expm1((before - self._read_at) / _EASING)
        return round(self._time, 4)  # so that it comes to a stand, which is how a pour knows of a pause

    def sleep(self, seconds: float) -> None:
        sleep(max(seconds, 0.0))
